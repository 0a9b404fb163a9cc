"""What a benchmark cannot run without."""

import os


def needed(variable):
    """Without it the script ends as a success, so that `make bench` goes on to the next."""
    if not (value := os.environ.get(variable)):
        print(f"Skipped: {variable} is not set. See docs/architecture.md.")
        raise SystemExit
    return value
