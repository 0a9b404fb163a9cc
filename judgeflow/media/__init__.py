"""Recordings of sound and of screens: bytes in, samples and frames out."""
