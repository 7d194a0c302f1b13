"""The archive: every call in SQLite, searchable by sound."""
