"""The labels that `improve` may use: train and half of dev to search on, and the rest of dev to measure on."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.evidence import draw_weights
from judgeflow.labels.items import gather, weighted
from judgeflow.labels.reading import read_choices
from judgeflow.labels.splits import OPEN_SPLITS, linked_groups
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.rows import Item, TuningRow
from judgeflow.sql import Row, ids_table
from judgeflow.stats.split import assign_groups
from judgeflow.trust.advice import retryable_errors

SEARCHED, HELD_OUT = "searched", "held_out"
_HALVES = {SEARCHED: Fraction(1, 2), HELD_OUT: Fraction(1, 2)}


@dataclass(frozen=True)
class TuningSet:
    """`labels` are rows of the labels view, by trace. It holds nothing of the test split."""

    workspace: Workspace
    criterion: str
    labels: Mapping[str, Row]
    searched: Sequence[str]
    held_out: Sequence[str]
    groups: Mapping[str, str]
    weights: Mapping[str, float]

    @property
    def trace_ids(self) -> list[str]:
        return [*self.searched, *self.held_out]

    def record(self) -> None:
        """So that no later search holds out what this one saw, and `estimate` knows what was tuned on."""
        parts = {**dict.fromkeys(self.searched, SEARCHED), **dict.fromkeys(self.held_out, HELD_OUT)}
        moment = now()
        rows = [
            TuningRow(trace_id=one, criterion=self.criterion, part=part, tuned_at=moment) for one, part in parts.items()
        ]
        self.workspace.store.add(rows)

    def items(self, grader: AnyGrader, trace_ids: Collection[str]) -> list[Item]:
        """Its stored verdicts beside these labels, less the traces that it does not apply to."""
        with self.workspace.snapshot() as snapshot:
            found = gather(snapshot, grader, self.criterion, OPEN_SPLITS)
        wanted = set(trace_ids)
        return weighted((item for item in found if item.trace_id in wanted), self.weights)

    def without_failed_calls(self, grader: AnyGrader, items: Sequence[Item]) -> list[Item]:
        """For the grader to beat. An outage of its API would otherwise count as the other's merit."""
        with self.workspace.snapshot() as snapshot:
            failed = set(retryable_errors(snapshot, grader, items))
        return [item for item in items if item.trace_id not in failed]


def tuning_set_for(workspace: Workspace, grader: AnyGrader, most_searched: int, most_held_out: int) -> TuningSet:
    name = grader.config.criterion
    with workspace.snapshot() as snapshot:
        query = "FROM labels WHERE criterion = $name AND rule_is_current AND split IN (SELECT unnest($splits))"
        labels = {row["trace_id"]: row for row in snapshot.rows(query, name=name, splits=list(OPEN_SPLITS))}
        if not labels:
            raise JudgeflowError(f"Criterion {name} has no train or dev labels to learn from. Run `judgeflow status`.")
        members = linked_groups(snapshot, ids_table(labels))
        recorded = [row for row in snapshot.read(TuningRow, criterion=name) if row.part in _HALVES]
        parts = _parts(members, labels, recorded, workspace.config.split.salt)
        groups = {trace_id: group for group, own in members.items() for trace_id in own}
        in_order = sorted(groups, key=digest)
        searched, held_out = ([one for one in in_order if parts[groups[one]] == part] for part in (SEARCHED, HELD_OUT))
        choices = read_choices(snapshot, name, grader.name)
        weights = draw_weights(choices[trace_id] for trace_id in groups)
    return TuningSet(workspace, name, labels, searched[:most_searched], held_out[:most_held_out], groups, weights)


def _parts(
    members: Mapping[str, Sequence[str]], labels: Mapping[str, Row], recorded: Sequence[TuningRow], salt: str
) -> dict[str, str]:
    """The part of each group. New groups of dev are dealt so that each half has as many of each outcome."""
    earlier = defaultdict(set)
    for row in recorded:
        earlier[row.trace_id].add(row.part)
    parts, waiting, placed = {}, {}, Counter[tuple[str, str]]()
    for group, own in members.items():
        had = {part for trace_id in own for part in earlier[trace_id]}
        if any(labels[trace_id]["split"] == "train" for trace_id in own):
            parts[group] = SEARCHED
        elif had:
            parts[group] = SEARCHED if SEARCHED in had else HELD_OUT
            placed.update((labels[trace_id]["outcome"], parts[group]) for trace_id in own)
        else:
            waiting[group] = Counter(labels[trace_id]["outcome"] for trace_id in own)
    return parts | assign_groups(waiting, placed, _HALVES, f"{salt}:held out")
