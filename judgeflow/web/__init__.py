"""What a browser shows: the review app, and the report."""
