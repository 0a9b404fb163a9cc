"""`kind: numeric`."""
