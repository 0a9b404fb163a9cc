"""Results into sentences, tables and Markdown. Nothing here reads the store."""
