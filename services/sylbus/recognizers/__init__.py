"""Speech recognizers: the interface, the built-in engines and the way to plug in others."""
