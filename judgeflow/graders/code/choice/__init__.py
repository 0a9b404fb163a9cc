"""`kind: choice`."""
