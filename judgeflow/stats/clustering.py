"""Grouping rows of numbers by their direction."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]

_MOST_GROUPS, _FEWEST_IN_A_GROUP, _AXES = 12, 3, 10
_SHUFFLES, _BY_CHANCE = 400, 0.05
# Traits weigh most once their likeness has this correlation with that of the rows.
_MOST_WEIGHT, _STRONG_CORRELATION = 2.5, 0.2
_CLEAR_SILHOUETTE = 0.65


def main_axes(rows: Rows) -> Rows:
    """Each row, at length 1, along the few axes on which they differ most. The other axes are mostly noise."""
    from sklearn.preprocessing import normalize

    centred = normalize(rows) - normalize(rows).mean(axis=0)
    left, sizes, _ = np.linalg.svd(centred @ centred.T, hermitian=True)
    return np.asarray(normalize(left[:, :_AXES] * np.sqrt(sizes[:_AXES].round(9))))


def with_telling_traits(
    rows: Rows, traits: NDArray[np.bool_], of_others: NDArray[np.bool_], *, are_crude: bool
) -> Rows | None:
    """The rows, with more columns for their traits. None if the rows do better alone.

    Traits are used as far as they go with the rows, or in full if the rows `are_crude` and form no clear groups.
    Each counts by how alike the rows that have it are, and by how much rarer it is in the others.
    """
    is_shared = (traits.sum(axis=0) > 1) & ~traits.all(axis=0)
    apart, likeness = ~np.eye(len(rows), dtype=bool), rows @ rows.T
    if not is_shared.any() or likeness[apart].std() < 1e-6:
        return None
    likeness = (likeness - likeness[apart].mean()) / likeness[apart].std() * apart
    shared = traits[:, is_shared].astype(float)
    # Traits that nearly always come together, such as the words of one task, count as one.
    copies = (np.atleast_2d(np.corrcoef(shared.T, dtype=np.float32)).clip(min=0) ** 4).sum(axis=1)
    centred, having = (shared - shared.mean(axis=0)) / np.sqrt(copies), shared.sum(axis=0)
    has_no_groups = are_crude and len(of_others) >= len(rows) / 2 and _best_cut(rows, None)[1] < _CLEAR_SILHOUETTE
    trust = 1 if has_no_groups else min(1, _sure_correlation(likeness, centred) / _STRONG_CORRELATION)
    if not trust:
        return None
    alike = ((likeness @ shared) * shared).sum(axis=0) / np.sqrt(2 * having * (having - 1))
    usual = (of_others[:, is_shared].sum(axis=0) + 0.5) / (len(of_others) + 1) if len(of_others) else 1
    weights = (1 + alike.clip(min=0), np.log(having / len(rows) / usual).clip(min=0))
    telling = _at_usual_length(np.hstack([_at_usual_length(centred * weight) for weight in weights]))
    return np.hstack([rows, _MOST_WEIGHT * trust * telling])


def _sure_correlation(likeness: Rows, rows: Rows) -> float:
    """Of a standardised likeness with that of the rows, or 0 if Mantel's test says that it could be chance."""
    from sklearn.preprocessing import normalize

    apart, own = ~np.eye(len(rows), dtype=bool), normalize(rows) @ normalize(rows).T
    own = (own - own[apart].mean()) / (own[apart].std() or 1) / apart.sum()
    chance = np.random.default_rng(0)
    orders = (chance.permutation(len(rows)) for _ in range(_SHUFFLES))
    by_chance = [(likeness[np.ix_(order, order)] * own).sum() for order in orders]
    correlation = float((likeness * own).sum())
    return max(0, correlation) if correlation > np.quantile(by_chance, 1 - _BY_CHANCE) else 0


def _at_usual_length(rows: Rows) -> Rows:
    return np.asarray(rows / (np.sqrt((rows**2).sum(axis=1).mean()) or 1))


def cluster(rows: Rows, count: int | None) -> list[list[int]]:
    """The rows of each group, largest group first and its most central row first."""
    cut, groups = _best_cut(rows, count)[0], []
    for members in (np.flatnonzero(cut == number) for number in np.unique(cut)):
        closeness = rows[members] @ rows[members].mean(axis=0)
        groups.append([int(row) for row in members[np.argsort(-closeness.round(9), kind="stable")]])
    return sorted(groups, key=lambda members: (-len(members), min(members)))


def _best_cut(rows: Rows, count: int | None) -> tuple[NDArray[np.int32], float]:
    """Each row's group by Ward's method, and the silhouette. With no `count`, it takes that which has the highest."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist
    from sklearn.metrics import silhouette_score
    from sklearn.preprocessing import normalize

    points = normalize(rows).round(9)
    tree = linkage(pdist(points), "ward")
    most = min(_MOST_GROUPS, max(len(points) // _FEWEST_IN_A_GROUP, min(4, len(points) // 2)))
    cuts = [fcluster(tree, wanted, "maxclust") for wanted in ([count] if count else range(2, most + 1))]

    def silhouette(cut: NDArray[np.int32]) -> float:
        return float(silhouette_score(points, cut, metric="cosine")) if 1 < len(set(cut)) < len(points) else -1

    return max(((cut, silhouette(cut)) for cut in cuts), key=lambda scored: scored[1])
