"""What a browser shows: the app for labelling and settling, and the report."""
