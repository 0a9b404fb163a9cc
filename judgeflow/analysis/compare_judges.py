"""Two graders on the same dev labels."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from statistics import fmean
from typing import Literal

from judgeflow.analysis.costs import cost_per_trace
from judgeflow.analysis.runs import stated
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.items import gather, is_right
from judgeflow.labels.reading import any_by_verdict
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import ClassChange, JudgesCompared
from judgeflow.schemas.rows import Item
from judgeflow.sql import AMONG_IDS
from judgeflow.stats.intervals import Interval
from judgeflow.stats.paired import holm, mean_change, mid_p

# Normal quantiles for a test at 2.5%, which is 5% over two classes, and for 80% power.
_DETECTABLE = 2.24 + 0.84


def check_comparable(a: AnyGrader, b: AnyGrader) -> None:
    if a.config.criterion != b.config.criterion:
        raise JudgeflowError(
            f"{a.name} answers {a.config.criterion} and {b.name} {b.config.criterion}, so they share no labels."
        )


def compare_judges(workspace: Workspace, a: AnyGrader, b: AnyGrader) -> JudgesCompared:
    with workspace.snapshot() as snapshot:
        first, second = (
            {item.trace_id: item for item in gather(snapshot, one, a.config.criterion, ["dev"])} for one in (a, b)
        )
        pairs = [(first[trace_id], second[trace_id]) for trace_id in sorted(first.keys() & second.keys())]
        ids = [item.trace_id for item, _ in pairs]
        groups = f'SELECT trace_id, "group" FROM traces WHERE "group" NOT NULL AND {AMONG_IDS}'
        group_of = {row["trace_id"]: row["group"] for row in snapshot.rows(groups, ids=ids)}
        costs = [cost_per_trace(snapshot, grader, ids) for grader in (a, b)]
        is_skewed = any_by_verdict(snapshot, a.config.criterion, ids)
    labels = sorted({item.label_outcome for item, _ in pairs}, reverse=True)
    classes = [_class(label, [p for p in pairs if p[0].label_outcome == label], group_of) for label in labels]
    corrected = holm([one.mid_p for one in classes])
    classes = [one.model_copy(update={"p_value": p}) for one, p in zip(classes, corrected, strict=True)]
    moves = {one.b > one.a for one in classes if one.p_value <= 0.05}
    notes = [] if pairs else [Reason(Why.NO_DEV_LABELS)]
    if is_skewed:
        notes.append(Reason(Why.DRAW_FAVOURS_ONE))
    if errors := sum(item.outcome is None for pair in pairs for item in pair):
        notes.append(Reason(Why.ERRORS_COUNTED_WRONG, errors=errors))
    needed = [
        len(pairs) * (_DETECTABLE**2 * (len(one.fixed) + len(one.broken)) / gap**2 - 1)
        for one in classes
        if (gap := len(one.fixed) - len(one.broken))
    ]
    return JudgesCompared(
        a=a.address,
        b=b.address,
        n=len(pairs),
        classes=classes,
        conclusion=_conclusion(moves),
        cost_a_usd=costs[0],
        cost_b_usd=costs[1],
        labels_wanted=ceil(min(needed)) if needed and not moves and min(needed) > 0 else None,
        notes=sentences(notes),
    )


def _conclusion(is_better: set[bool]) -> Literal["b_better", "a_better", "mixed", "inconclusive"]:
    """From whether B is better, on each class where the two surely differ."""
    if not is_better:
        return "inconclusive"
    if len(is_better) > 1:
        return "mixed"
    return "b_better" if True in is_better else "a_better"


def _class(label: str, pairs: Sequence[tuple[Item, Item]], group_of: dict[str, str]) -> ClassChange:
    changes = {a.trace_id: is_right(b) - is_right(a) for a, b in pairs}
    fixed, broken = ([name for name, change in changes.items() if change == sign] for sign in (1, -1))
    by_group: Counter[str] = Counter()
    for name, change in changes.items():
        by_group[group_of.get(name, f"trace {name}")] += change
    # Traces of one group that change together are worth fewer than their number.
    effect = max(1, sum(total**2 for total in by_group.values()) / (len(fixed) + len(broken) or 1))
    value, low, high = mean_change(list(changes.values()))
    p_value = mid_p(round(len(fixed) / effect), round(len(broken) / effect))
    return ClassChange(
        label=label,
        n=len(pairs),
        a=fmean(is_right(a) for a, _ in pairs),
        b=fmean(is_right(b) for _, b in pairs),
        difference=stated(
            Interval(value, max(-1, value - (value - low) * effect**0.5), min(1, value + (high - value) * effect**0.5))
        ),
        fixed=fixed,
        broken=broken,
        mid_p=p_value,
        p_value=p_value,
    )
