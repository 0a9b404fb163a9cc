"""Transcribing a trace's recordings, and checking the timing of a call."""
