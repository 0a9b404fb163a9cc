"""Combining several answers into one. An error decides only when the outcome depends on it."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from judgeflow.schemas.config import exactly
from judgeflow.schemas.stacks import PassRule


@dataclass(frozen=True)
class Said:
    """`state` is pass, fail, error, not_applicable or skipped. `score` is from 0 to 1."""

    state: str
    score: float | None = None


def decide(rule: PassRule, said: Mapping[str, Said]) -> str:
    applying = {name: one for name, one in said.items() if one.state != "not_applicable"}
    if not applying:
        return "not_applicable"
    if _passes(rule, applying, errors_pass=False):
        return "pass"
    return "error" if _passes(rule, applying, errors_pass=True) else "fail"


def credit(rule: PassRule, said: Mapping[str, Said], errors_pass: bool = False) -> Fraction:
    """Partial credit: the weighted mean of the scores if the rule has a threshold, else the share passed."""
    total = earned = Fraction(0)
    for name, one in said.items():
        if one.state != "not_applicable":
            weight = exactly(rule.weights.get(name, 1))
            scored = rule.threshold is not None and one.score is not None
            earned += weight * (exactly(one.score or 0) if scored else _counts(one, errors_pass))
            total += weight
    return earned / total if total else Fraction(1)


def _passes(rule: PassRule, said: Mapping[str, Said], errors_pass: bool) -> bool:
    passed = {name: _counts(one, errors_pass) for name, one in said.items()}
    if not all(passed.get(name, True) for name in rule.must_have):
        return False
    if rule.threshold is not None:
        return credit(rule, said, errors_pass) >= exactly(rule.threshold)
    rest = [ok for name, ok in passed.items() if name not in rule.must_have]
    return sum(rest) >= (len(rest) if rule.at_least is None else min(rule.at_least, len(rest)))


def _counts(one: Said, errors_pass: bool) -> bool:
    return one.state == "pass" or (errors_pass and one.state == "error")
