"""`sylbus bench`: calls in real time through the public stream, and what they cost."""
