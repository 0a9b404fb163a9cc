"""Two texts, line against line."""

from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

_CONTEXT = 3


class LinePair(NamedTuple):
    """A side with no line is None. With neither, it stands for unchanged lines that are left out."""

    before: str | None
    after: str | None


def side_by_side(before: str, after: str) -> list[LinePair]:
    old, new = before.splitlines(), after.splitlines()
    pairs: list[LinePair] = []
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(_CONTEXT):
        pairs += [LinePair(None, None)] if group[0][1] else []
        for _, old_start, old_end, new_start, new_end in group:
            pairs += [LinePair(*both) for both in zip_longest(old[old_start:old_end], new[new_start:new_end])]
    return pairs
