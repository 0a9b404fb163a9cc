"""Ways to put cheaper graders before a judge, and what each would have said and cost. It works on plain values."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from math import sqrt
from statistics import fmean

from judgeflow.graders.pass_rule import Said
from judgeflow.graders.stacks import rule_on
from judgeflow.labels.items import is_right
from judgeflow.schemas.config import Outcome
from judgeflow.schemas.rows import Item
from judgeflow.schemas.stacks import Stage

_MOST_EARLY_STAGES, _MOST_COMBINED, _MOST_OF_A_SORT = 3, 8, 3
_WORTH_SAVING = 0.05
_OUTCOMES: tuple[Outcome, ...] = ("fail", "pass")

Step = tuple[str, Outcome]  # a grader, and the outcome that ends the stack there
Arrangement = tuple[Step, ...]


@dataclass(frozen=True)
class StoredAnswers:
    """What each grader said of each trace, and which paid graders it asked there.

    `prices` are of the paid graders. Those that are not `in_dollars` are assumed, and serve only to rank stacks.
    """

    judge: str
    said: Mapping[str, Mapping[str, str]]
    asked: Mapping[str, Mapping[str, frozenset[str]]]
    prices: Mapping[str, float]
    in_dollars: frozenset[str]

    def replay(self, arrangement: Arrangement, items: Sequence[Item]) -> tuple[list[Item], list[frozenset[str]]]:
        """The items with the stack's outcomes, and the paid graders that it would have asked about each."""
        outcomes, paid = [], []
        for item in items:
            states = tuple(self.said[name][item.trace_id] for name, _ in arrangement)
            state, reached = _ruled(arrangement, states)
            outcomes.append(replace(item, outcome=state if state in _OUTCOMES else None))
            paid.append(frozenset().union(*(self.asked[name][item.trace_id] for name, _ in arrangement[:reached])))
        return outcomes, paid

    def cost(self, arrangement: Arrangement, items: Sequence[Item], prices: Mapping[str, float] | None = None) -> float:
        """For one trace."""
        prices, paid = self.prices if prices is None else prices, self.replay(arrangement, items)[1]
        return fmean([sum(prices.get(name, 0) for name in names) for names in paid], [item.weight for item in items])

    def alone(self, name: str) -> Arrangement:
        return ((name, "fail"),)


def _as_stages(arrangement: Arrangement) -> list[Stage]:
    return [Stage(name=name, checks=[name], decides=decides) for name, decides in arrangement]


def loss(before: Sequence[Item], after: Sequence[Item]) -> float:
    """The fall in accuracy or, if that is greater, in the mean of TPR and TNR, which a rare class cannot hide in."""
    return max(_fall(before, after, _OUTCOMES), fmean(_fall(before, after, [label]) for label in _OUTCOMES))


def loss_in_a_class(before: Sequence[Item], after: Sequence[Item]) -> float:
    """A gain in TPR does not make up for bad runs that are let through, nor the reverse."""
    return max(_fall(before, after, [label]) for label in _OUTCOMES)


def _fall(before: Sequence[Item], after: Sequence[Item], labels: Sequence[str]) -> float:
    own = [(old, new) for old, new in zip(before, after, strict=True) if old.label_outcome in labels]
    return fmean([is_right(old) - is_right(new) for old, new in own], [old.weight for old, _ in own]) if own else 0


def cheapest_first(record: StoredAnswers, items: Sequence[Item], margin: float) -> list[Arrangement]:
    """A few that are well within the margin on these labels, and save something. `items` have the judge's outcomes."""
    if not items or not (whole := record.cost(record.alone(record.judge), items)):
        return []

    @cache
    def measured(arrangement: Arrangement) -> tuple[float, float]:
        after = record.replay(arrangement, items)[0]
        return record.cost(arrangement, items) / whole, _loss_with_room(items, after)

    def is_good(arrangement: Arrangement, saving: float) -> bool:
        share, lost = measured(arrangement)
        return share < 1 - saving and lost <= margin

    cheaper = sorted(record.said.keys() - {record.judge})
    last = record.alone(record.judge)
    early = [(name, outcome) for name in cheaper for outcome in _OUTCOMES if is_good(((name, outcome), *last), 0)]
    early = sorted(early, key=lambda step: measured((step, *last)))[:_MOST_COMBINED]
    early.sort(key=lambda step: (measured(record.alone(step[0]))[0], step[1]))
    found = [one for one in _every(early, [record.judge, *cheaper]) if is_good(one, _WORTH_SAVING)]
    # A hundredth of the cost is not worth more errors, or another stage.
    found.sort(key=lambda one: (round(measured(one)[0], 2), measured(one)[1], len(one)))
    return list(_first_of_each_sort(record, found))


def _loss_with_room(before: Sequence[Item], after: Sequence[Item]) -> float:
    """With room for its interval: about two standard errors, and at most the loss again."""
    lost = loss(before, after)
    changed = sum(is_right(old) != is_right(new) for old, new in zip(before, after, strict=True))
    return max(lost + min(lost, 2 * sqrt(changed) / len(before)), loss_in_a_class(before, after))


def _first_of_each_sort(record: StoredAnswers, arrangements: Sequence[Arrangement]) -> Iterator[Arrangement]:
    """By the paid graders in it, so that stacks with a doubtful cheap model do not crowd out those without."""
    paid = {name for name, asked in record.asked.items() if any(asked.values())}
    taken = Counter[frozenset[str]]()
    for arrangement in arrangements:
        sort = frozenset(name for name, _ in arrangement if name in paid)
        taken[sort] += 1
        if taken[sort] <= _MOST_OF_A_SORT:
            yield arrangement


def _every(early: Sequence[Step], last: Sequence[str]) -> Iterator[Arrangement]:
    """A stack names each grader once."""
    for size in range(_MOST_EARLY_STAGES + 1):
        for steps in combinations(early, size):
            for name in last:
                if len({name, *(one for one, _ in steps)}) == size + 1:
                    yield (*steps, (name, "fail"))


@cache
def _ruled(arrangement: Arrangement, states: tuple[str, ...]) -> tuple[str, int]:
    """The stack's state, and how many of its stages were reached."""
    stages, said = _as_stages(arrangement), dict[str, Said]()
    for (name, _), state in zip(arrangement, states, strict=True):
        said[name] = Said(state)
        if (ruling := rule_on(stages, said)).is_final:
            break
    return ruling.state, len(said)
