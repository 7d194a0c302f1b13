"""Evidence in, updates out: the only way from a monitored call to a user."""
