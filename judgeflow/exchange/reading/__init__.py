"""A user's file, whatever its container, as records or as a DuckDB table."""
