"""A grader's error rates, from labels. It works on plain values."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from judgeflow.labels.evidence import Choice, draw_weights
from judgeflow.labels.items import Tasks, effective_rate, weighted
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Rate
from judgeflow.stats.pass_rate import NOTHING

FEWEST_OWN_LABELS = 10


@dataclass(frozen=True)
class ErrorRates:
    """A grader's, on labels from anywhere, for the traces that no label stands for."""

    tpr: Rate = NOTHING
    tnr: Rate = NOTHING
    labels: int = 0
    are_picked: bool = False

    @classmethod
    def of(cls, items: Iterable[Item], choices: Mapping[str, Choice], tasks: Tasks) -> "ErrorRates":
        """From the labels that were drawn, if there are enough of each class."""
        answered = [item for item in items if item.outcome]
        drawn = [item for item in answered if choices[item.trace_id].shows_error_rates]
        classes = Counter(item.label_outcome for item in drawn)
        used = drawn if min(classes["pass"], classes["fail"]) >= FEWEST_OWN_LABELS else answered
        used = weighted(used, draw_weights(choices[item.trace_id] for item in used))
        return replace(cls.as_weighed(used, tasks), are_picked=len(used) > len(drawn))

    @classmethod
    def as_weighed(cls, items: Iterable[Item], tasks: Tasks) -> "ErrorRates":
        answered = [item for item in items if item.outcome]
        return cls(effective_rate(answered, "pass", tasks), effective_rate(answered, "fail", tasks), len(answered))

    @classmethod
    def within(cls, choices: Mapping[str, Choice], items: Iterable[Item], tasks: Tasks) -> "ErrorRates | None":
        """On the labels that were drawn among these choices, if there are more than a few."""
        own = [item for item in items if item.trace_id in choices and choices[item.trace_id].is_drawn]
        return cls.of(own, choices, tasks) if len(own) >= FEWEST_OWN_LABELS else None
