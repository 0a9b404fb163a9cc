"""One spelling for each person, so that nobody gets a second vote by typing their name another way."""

import unicodedata
from collections.abc import Iterable


def person(name: str) -> str:
    """What "Ann Lee" and "ann  lee" have in common."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Names:
    def __init__(self, in_use: Iterable[str]) -> None:
        self._in_use = list(in_use)
        self._first = {person(name): name for name in reversed(self._in_use)}

    def of(self, name: str) -> str:
        """As it was first typed. Where a store has two spellings already, each keeps its own labels."""
        return name if name in self._in_use else self._first.setdefault(person(name), name)
