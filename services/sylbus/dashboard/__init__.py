"""The web dashboard: a client of the other services, with a JSON API and an event stream."""
