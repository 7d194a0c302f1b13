"""A package, so that its stack and browser end with its last test."""
