"""Takes calls from every source, cuts them into utterances, and queues those for decoding."""
