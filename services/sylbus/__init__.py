"""Live topic monitoring and search by sound for call audio."""
