"""Names that everything agrees on."""

from collections.abc import Iterator
from itertools import chain, count

DEFAULT_CRITERION = "overall"
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"
DEFAULT_PUBLISHED = "main"
REVIEW_PORT = 4210


def numbered(name: str) -> Iterator[str]:
    """Names to try in turn, until one is free."""
    return chain([name], (f"{name}-{number}" for number in count(2)))


LIVE_DATASET = "production"
