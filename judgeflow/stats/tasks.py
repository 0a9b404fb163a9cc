"""Traces that repeat a task or a conversation. Each array has one number for each task."""

from collections import Counter
from collections.abc import Hashable, Iterable
from math import comb

import numpy as np
from numpy.typing import ArrayLike

from judgeflow.stats.agreement import Rate

_TASKS_THAT_SHOW_A_CORRELATION = 10


def design_effect(hits: ArrayLike, sizes: ArrayLike) -> float:
    """How many of these traces are worth one independent trace. Where that cannot be seen, a whole task is."""
    y, n = np.asarray(hits, float), np.asarray(sizes, float)
    y, n = y[n > 0], n[n > 0]
    if not len(n):
        return 1.0
    share, most = y.sum() / n.sum(), float((n**2).sum() / n.sum())
    if share in (0, 1) or len(n) < _TASKS_THAT_SHOW_A_CORRELATION:
        return most
    spread = len(n) / (len(n) - 1) * ((y - share * n) ** 2).sum() / n.sum()
    return float(np.clip(spread / (share * (1 - share)), 1, most))


def effect_of_repeats(results: Iterable[tuple[Hashable, bool]]) -> float:
    """The design effect, from each trace's task and whether it was a hit."""
    seen = Counter(results)
    tasks = list(dict.fromkeys(task for task, _ in seen))
    if len(tasks) == seen.total():
        return 1.0
    return design_effect([seen[task, True] for task in tasks], [seen[task, True] + seen[task, False] for task in tasks])


def deflated(rate: Rate, effect: float) -> Rate:
    return rate if effect == 1 else Rate(rate.hits / effect, rate.total / effect, rate.odds)


def clustered(hits: ArrayLike, sizes: ArrayLike) -> Rate:
    return deflated(Rate(float(np.sum(hits)), float(np.sum(sizes))), design_effect(hits, sizes))


def any_and_all_of(k: int, passes: ArrayLike, trials: ArrayLike) -> tuple[float, float]:
    """Unbiased pass@k (Chen et al. 2021) and pass^k (Yao et al. 2024). Every task needs k trials."""
    kinds, counts = np.unique(np.stack([passes, trials], axis=1).astype(int), axis=0, return_counts=True)
    chances = [(1 - comb(n - c, k) / comb(n, k), comb(c, k) / comb(n, k)) for c, n in kinds.tolist()]
    at_k, hat_k = np.average(chances, axis=0, weights=counts)
    return float(at_k), float(hat_k)
