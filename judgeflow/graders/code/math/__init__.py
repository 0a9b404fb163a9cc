"""`kind: math`."""
