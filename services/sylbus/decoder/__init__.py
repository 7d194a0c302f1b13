"""Utterances in, transcripts out. It keeps no state, so run as many as the load needs."""
