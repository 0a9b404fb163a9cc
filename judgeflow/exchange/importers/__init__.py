"""Other tools' logs, as traces and scores. Each importer is one file, and one line in `registry.py`."""
