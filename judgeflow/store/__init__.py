"""Delta Lake tables on disk, and the DuckDB views over them."""
