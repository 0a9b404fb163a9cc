"""Grouping vectors by their direction."""

import numpy as np
from numpy.typing import NDArray

_MOST_GROUPS = 12


def cluster(vectors: NDArray[np.float64], count: int | None) -> list[list[int]]:
    """The rows of each group, largest group first and its most central row first.

    It is Ward's method, cut into `count` groups or else where the silhouette is highest.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.metrics import silhouette_score
    from sklearn.preprocessing import normalize

    points = normalize(vectors)
    tree = linkage(points, "ward")
    counts = [count] if count else range(2, min(_MOST_GROUPS, len(points) // 2) + 1)
    cuts = [fcluster(tree, wanted, "maxclust") for wanted in counts]

    def silhouette(cut: NDArray[np.int32]) -> float:
        return float(silhouette_score(points, cut, metric="cosine")) if 1 < len(set(cut)) < len(points) else -1

    best = max(cuts, key=silhouette, default=np.ones(len(points)))
    groups = []
    for rows in (np.flatnonzero(best == number) for number in np.unique(best)):
        closeness = points[rows] @ points[rows].mean(axis=0)
        groups.append([int(row) for row in rows[np.argsort(-closeness.round(9), kind="stable")]])
    return sorted(groups, key=lambda rows: (-len(rows), min(rows)))
