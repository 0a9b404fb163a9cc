"""Agreement under many reweightings of the same labels: Rubin's Bayesian bootstrap, by group.

Each array has a row for each reweighting and a column for each label.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Weights = NDArray[np.float64]

_REWEIGHTINGS = 2000


def reweightings(groups: Sequence[Hashable], imagined: int) -> Weights:
    """The labels of a group move together. After them come columns for `imagined` labels, each worth a half.

    Imagined labels keep an interval from having no width where nothing differed. The same input gives the same rows.
    """
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    chance = np.random.default_rng(0)
    of_groups = chance.exponential(size=(_REWEIGHTINGS, len(numbers)))
    real = of_groups[:, [numbers[group] for group in groups]]
    return np.hstack([real, chance.gamma(0.5, size=(_REWEIGHTINGS, imagined))])


def shares(weights: Weights, hits: ArrayLike, sizes: ArrayLike) -> Weights:
    """`sizes` are the labels' own weights, and 0 for those that do not count."""
    own = np.asarray(sizes, float)
    return np.asarray(weights @ (own * np.asarray(hits)) / (weights @ own))


def kappas(weights: Weights, pairs: Sequence[tuple[Hashable, Hashable]], sizes: ArrayLike) -> Weights:
    agreed = shares(weights, [a == b for a, b in pairs], sizes)
    chance = sum(
        shares(weights, [a == name for a, _ in pairs], sizes) * shares(weights, [b == name for _, b in pairs], sizes)
        for name in dict.fromkeys(a for a, _ in pairs)
    )
    return np.asarray((agreed - chance) / (1 - chance))
