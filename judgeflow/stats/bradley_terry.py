"""Bradley-Terry strengths by maximum likelihood, with sandwich errors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from judgeflow.stats.intervals import Interval, Z
from judgeflow.stats.pass_rate import Unanswerable

_STEPS, _LARGEST_WEIGHT = 100, 30
# So many prompts might have gone the other way unseen: the rule of three.
_PROMPTS_UNSEEN = 3


@dataclass(frozen=True)
class Strengths:
    """Natural logs with mean zero, and the weight of each feature."""

    systems: dict[str, Interval]
    features: list[Interval]


def fit(
    pairs: Sequence[tuple[str, str]], scores: ArrayLike, prompts: ArrayLike, features: ArrayLike | None = None
) -> Strengths:
    """`scores` are 1 where the first won, 0 where it lost and 0.5 for a tie. `features` has a row for each pair."""
    from scipy.special import expit

    names, sides = np.unique(pairs, return_inverse=True)
    sides, won, systems = sides.reshape(-1, 2), np.asarray(scores, float), len(names)
    _check_comparable(names.tolist(), sides, won)
    contrasts = (np.eye(systems)[sides[:, 0]] - np.eye(systems)[sides[:, 1]])[:, 1:]
    design = contrasts if features is None else np.column_stack([contrasts, features])
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise Unanswerable("Style and system always go together here, so their effects cannot be told apart.")
    weights = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        chance = expit(design @ weights)
        inverse = np.linalg.pinv((design.T * (chance * (1 - chance))) @ design)
        step = inverse @ design.T @ (won - chance)
        weights += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-10:
            break
    if np.abs(step).max() > 1e-6 or np.abs(design @ weights).max() > _LARGEST_WEIGHT:
        raise Unanswerable("Some of these pairs are decided without exception, so there is no finite fit.")

    # From the fitted weights, with the first system at zero, to strengths with mean zero.
    centring = np.eye(len(weights) + 1)
    centring[:systems, :systems] -= 1 / systems
    centring = centring[:, 1:]
    pull = design @ inverse @ centring.T
    influence = pull * (won - chance)[:, None]
    _, prompt = np.unique(prompts, return_inverse=True)
    by_prompt = np.zeros((prompt.max() + 1, influence.shape[1]))
    np.add.at(by_prompt, prompt, influence)
    # A gap that rests on a few pairs is fitted to them exactly, so the sandwich sees no doubt in it.
    spread = chance * (1 - chance)
    leverage = np.bincount(prompt, spread * ((design @ inverse) * design).sum(1))[prompt]
    least = (spread * np.minimum(1, _PROMPTS_UNSEEN * leverage)) @ pull**2
    variance = np.max([(by_prompt**2).sum(0), (influence**2).sum(0), least], axis=0)
    found = [
        Interval(value, value - Z * error, value + Z * error)
        for value, error in zip((centring @ weights).tolist(), np.sqrt(variance).tolist(), strict=True)
    ]
    return Strengths(dict(zip(names.tolist(), found, strict=False)), found[systems:])


def _check_comparable(names: list[str], sides: NDArray[np.intp], won: NDArray[np.float64]) -> None:
    from scipy.sparse.csgraph import connected_components

    beat = np.zeros((len(names), len(names)), bool)
    beat[sides[won > 0, 0], sides[won > 0, 1]] = beat[sides[won < 1, 1], sides[won < 1, 0]] = True

    def groups(connection: str) -> list[NDArray[np.bool_]]:
        count, group = connected_components(beat, connection=connection)
        return [group == number for number in range(count)]

    def listed(members: NDArray[np.bool_]) -> str:
        return ", ".join(name for name, is_member in zip(names, members, strict=True) if is_member)

    if len(apart := groups("weak")) > 1:
        raise Unanswerable(f"These groups never meet: {'; '.join(map(listed, apart))}. Add pairs between them.")
    if len(tiers := groups("strong")) > 1:
        top = next(tier for tier in tiers if not beat[~tier][:, tier].any())
        raise Unanswerable(
            f"Undefeated by the rest: {listed(top)}. The gap has no finite size until there are more pairs."
        )
