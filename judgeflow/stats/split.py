"""A stratified split that can grow without moving anything."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction


def assign_groups(
    groups: Mapping[str, Counter[str]],
    assigned: Counter[tuple[str, str]],
    shares: Mapping[str, Fraction],
    salt: str,
) -> dict[str, str]:
    """Give each new group, whole, to the split that is furthest short of its outcomes.

    `groups` counts each group's labels by outcome, and `assigned` counts the labels
    already placed by (outcome, split). The result is in order of assignment. A tie goes to the later of `shares`.
    """
    placed = assigned.copy()

    def shortfall(labels: Counter[str], split: str) -> Fraction | int:
        return sum(
            count * (shares[split] * (sum(placed[outcome, s] for s in shares) + count) - placed[outcome, split])
            for outcome, count in labels.items()
        )

    result = {}
    for group in sorted(groups, key=lambda name: hashlib.sha256(f"{salt}:{name}".encode()).hexdigest()):
        shortfalls = {split: shortfall(groups[group], split) for split in reversed(list(shares))}
        result[group] = max(shortfalls, key=shortfalls.__getitem__)
        placed.update({(outcome, result[group]): count for outcome, count in groups[group].items()})
    return result
