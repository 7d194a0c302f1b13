"""Transcripts in, evidence for each topic out. It keeps no state."""
