"""Redis: the queues between the services, and the state that their copies share."""
