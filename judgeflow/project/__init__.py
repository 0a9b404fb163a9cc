"""A user's project folder: its configuration files and its store."""
