"""A team that asks again each time labels arrive, and stops at the first answer that it likes."""

import random

from judgeflow.schemas.decisions import Draw
from support.team.answers import Trace
from support.team.history import OTHER, START
from support.team.values_desk import ValuesDesk


def _add(desk, chance, dataset, size, rate, tpr, tnr):
    truth = {f"{dataset}{n}": "pass" if chance.random() < rate else "fail" for n in range(size)}
    desk.ingest([Trace(one, dataset, START, one, one) for one in truth])
    is_right = {one: chance.random() < (tpr if truth[one] == "pass" else tnr) for one in truth}
    desk.give_verdicts(1, {one: truth[one] if is_right[one] else OTHER[truth[one]] for one in truth})
    return truth


def _label(desk, chance, truth, dataset, draw):
    desk.label({one: truth[one] for one in desk.sample(dataset, draw, chance.randrange(10**6))}, "first", None)


def ever_passes(seed):
    """A gate on a run whose true rate is its limit, asked after every 25 of 500 labels."""
    chance, desk = random.Random(seed), ValuesDesk()
    _label(desk, chance, _add(desk, chance, "known", 60, 0.5, 1, 1), "known", Draw(60, for_certificate=True))
    desk.certify()
    truth = _add(desk, chance, "new", 3000, 0.8, 0.93, 0.9)
    drawn = desk.sample("new", Draw(500), seed)
    for start in range(0, len(drawn), 25):
        desk.label({one: truth[one] for one in drawn[start : start + 25]}, "first", None)
        if (outcome := desk.gate_minimum("new", 0.8).gate) != "inconclusive":
            return outcome == "pass"
    return False


def certificates(seed):
    """Those that decide, of a judge whose true TNR is 0.80, certified after every 50 of 500 labels."""
    chance, desk, found = random.Random(seed), ValuesDesk(), []
    truth = _add(desk, chance, "prod", 2000, 0.6, 0.97, 0.8)
    for _ in range(10):
        _label(desk, chance, truth, "prod", Draw(50))
        found.append(desk.certify())
    return [one for one in found if one.gate != "insufficient"]
