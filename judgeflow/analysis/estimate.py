"""The pass rate corrected for a grader's errors."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace

from judgeflow.analysis.correcting import Corrected, Population, corrected
from judgeflow.analysis.runs import Counts, count_by_task, distinct, distrust, load_run, stated
from judgeflow.engine.columns import column_sql
from judgeflow.engine.selection import Selection
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.evidence import Choice
from judgeflow.labels.reading import Census, task_sql
from judgeflow.labels.undrawn import undrawn
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import command, sentences, words
from judgeflow.schemas.decisions import Action, Draw, NextStep, Reason, Why
from judgeflow.schemas.results import Estimated, PassRate
from judgeflow.sql import literal
from judgeflow.stats.intervals import Interval, Z, wilson
from judgeflow.stats.pass_rate import Unanswerable, check_better_than_chance, widened
from judgeflow.stats.planning import in_tens
from judgeflow.stats.tasks import clustered
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.traces import among
from judgeflow.trust.advice import sample_from
from judgeflow.trust.status import status_of
from judgeflow.trust.vouching import Vouchers

_MOST_SLICES = 200
_PRECISION, _WIDEST = 0.05, 0.9
_FEWEST_TO_ASK_FOR = 60


def estimate(
    workspace: Workspace, grader: AnyGrader, selection: Selection, by: str | None, task: str | None
) -> Estimated:
    with workspace.snapshot() as snapshot:
        part = column_sql(snapshot, by) if by else "NULL"
        notes = load_run(snapshot, "run", grader, selection, task_sql(snapshot, task), part)
        values = distinct(snapshot, "run", "part") if by else []
        if len(values) > _MOST_SLICES:
            raise JudgeflowError(
                f"--by {by} has {len(values):,} values, and the limit is {_MOST_SLICES}. Choose another."
            )
        estimator, status = Estimator(snapshot, workspace, grader, task), status_of(snapshot, workspace, grader)
        (whole, found), warning = estimator.pass_rate("run"), distrust(status)
        parts = {value: f"part IS NOT DISTINCT FROM {'NULL' if value is None else literal(value)}" for value in values}
        draw = to_sharpen(found, by_verdict=estimator.can_draw_by_verdict("run")) if found else Draw()
        step = estimator.sample_of("run", selection, draw) if draw else None
        return Estimated(
            **dict(whole) | {"notes": [*whole.notes, *sentences(notes)]},
            grader=grader.name,
            version=grader.version,
            dataset=selection.dataset or "",
            trust=status.trust,
            warning=warning,
            by=by,
            slices=[
                estimator.pass_rate("run", sql)[0].model_copy(update={"value": value}) for value, sql in parts.items()
            ],
            trials=count_by_task(snapshot, "run").trials(),
            next=status.next if warning else command(step or NextStep(Action.STATUS)),
        )


class Estimator:
    """Its methods take the name of a table from `load_run`, and a condition on it."""

    def __init__(self, snapshot: Snapshot, workspace: Workspace, grader: AnyGrader, task: str | None) -> None:
        self._snapshot, self._grader = snapshot, grader
        self.vouchers = Vouchers(snapshot, workspace, grader, task)
        self._census = Census(snapshot, self.vouchers.choices)

    def pass_rate(self, run: str, where: str = "true", *, as_a_gate: bool = False) -> tuple[PassRate, Corrected | None]:
        """A gate takes a check that needs no trust at its word, and can use labels however poor the grader is."""
        counts = count_by_task(self._snapshot, f"(FROM {run} WHERE {where})")
        seen = PassRate(traces=counts.traces, errors=int(counts.errors.sum()), observed=counts.observed)
        notes = _cautions(counts)
        if counts.observed is None:
            return seen.model_copy(update={"notes": [words(Reason(Why.ANSWERED_NONE))]}), None
        if not self._grader.needs_trust and (as_a_gate or not self.vouchers.has_labels):
            update = {"pass_rate": stated(_as_observed(counts)), "method": "observed", "notes": sentences(notes)}
            return seen.model_copy(update=update), None
        found = self.corrected(self.population(run, where))
        if not as_a_gate:
            found = unless_useless(found)
        if self.vouchers.left_out:
            notes.append(Reason(Why.TUNED_ON, labels=self.vouchers.left_out))
        draw = _to_precision(found, by_verdict=self.can_draw_by_verdict(run))
        described = {
            "pass_rate": stated(found.interval),
            "method": found.method,
            "labels": found.labels,
            "assumptions_unchecked": found.is_assumed,
            "labels_wanted": 0 if _is_precise(found) else found.interval and draw and draw.size,
            "notes": sentences([*filter(None, [found.refusal]), *found.notes, *notes]),
        }
        return seen.model_copy(update=described), found

    def against_its_word(self, run: str, name: str) -> list[Reason]:
        """For a check that needs no trust, if the labels drawn from the run give another pass rate."""
        if self._grader.needs_trust or not self.vouchers.items:
            return []
        observed, found = count_by_task(self._snapshot, run).observed, self.corrected(self.population(run))
        if observed is None or found.is_assumed or not found.interval:
            return []
        is_within = found.interval.low <= observed <= found.interval.high
        return [] if is_within else [Reason(Why.AT_ITS_WORD, run=name, observed=observed, found=found.interval)]

    def population(self, run: str, where: str = "true", *, by_task: bool = False) -> Population:
        """With `by_task`, every task weighs the same, however many trials it has."""
        counts_for = "1 / count(*) OVER (PARTITION BY task)" if by_task else "1"
        source = f"(SELECT *, {counts_for} AS counts_for FROM {run}_whole WHERE {where})"
        with among(self._snapshot, f"{run}_whole"):
            traffic, choices = self._census.of(source)
        counts = count_by_task(self._snapshot, f"(FROM {run} WHERE {where})")
        if (scale := self._snapshot.count(source) / counts.traces) > 1:
            traffic = Counter({place: round(scale * count) for place, count in traffic.items()})
        independent = clustered(counts.hits, counts.answered + counts.errors).total
        return Population(
            traffic, with_tuned_as_picked(choices, self.vouchers.tuned_on), independent, self.vouchers.tasks
        )

    def corrected(self, population: Population, without: Collection[str] = ()) -> Corrected:
        """Error rates come from no label in `without`."""
        found = corrected(population, self.vouchers.rates({place.dataset for place in population.traffic}, without))
        if found.refusal and self.vouchers.lock_lacks_rates:
            return replace(found, refusal=Reason(Why.LOCK_LACKS_RATES))
        return found

    def can_draw_by_verdict(self, run: str) -> bool:
        return not self._snapshot.count(f"{run}_whole WHERE ungraded")

    def sample_of(
        self, run: str, selection: Selection, draw: Draw, only: tuple[str, str] | None = None
    ) -> NextStep | None:
        """None if no trace is left to draw. `only` says the same as the selection's condition."""
        snapshot, criterion = self._snapshot, self._grader.config.criterion
        dataset = selection.dataset or snapshot.column(f"SELECT mode(dataset) FROM {run}")[0]
        draw = replace(draw, since=draw.since or selection.since, until=selection.until, only=only)
        if selection.where and not only:  # the sample is of the whole dataset, and only a part of it will be of these
            traces = snapshot.count("traces WHERE dataset = $name", name=dataset)
            draw = replace(draw, size=in_tens(draw.size * traces / snapshot.count(f"{run}_whole")), by_verdict=False)
        room = undrawn(snapshot, criterion, draw.since, only, dataset).get(dataset, 0)
        step = sample_from(
            snapshot, dataset, criterion, replace(draw, size=min(draw.size, room)), self._grader.reference
        )
        return step if room or step.action is Action.REVIEW else None


def with_tuned_as_picked(choices: Mapping[str, Choice], tuned_on: Collection[str]) -> dict[str, Choice]:
    """A label is true of its own trace even where its verdict, being tuned on it or missing, says nothing of others."""
    return {
        trace_id: choice.for_itself() if choice.label and (trace_id in tuned_on or not choice.place.verdict) else choice
        for trace_id, choice in choices.items()
    }


def to_sharpen(found: Corrected, *, by_verdict: bool) -> Draw | None:
    """The sample that an estimate calls for. None if it is precise, and rests on no assumption."""
    if _is_precise(found) and not found.is_assumed:
        return None
    return _to_precision(found, by_verdict=by_verdict) or Draw()


def _is_precise(found: Corrected) -> bool:
    return found.interval is not None and found.interval.width <= 2 * _PRECISION


def _to_precision(found: Corrected, *, by_verdict: bool) -> Draw | None:
    draw = found.outlook.cheapest(_PRECISION / Z, by_verdict=by_verdict)
    return draw and replace(draw, size=min(max(draw.size, _FEWEST_TO_ASK_FOR), found.outlook.room))


def _as_observed(counts: Counts) -> Interval:
    verdicts = clustered(counts.hits, counts.answered)
    errors = clustered(counts.errors, counts.answered + counts.errors)
    return widened(Interval(counts.observed or 0, *wilson(verdicts.hits, verdicts.total)), errors)


def unless_useless(found: Corrected) -> Corrected:
    try:
        check_better_than_chance(found.drawn)
    except Unanswerable as refusal:
        return replace(found, interval=None, refusal=Reason(Why.AS_SAID, reason=str(refusal)))
    if found.interval and found.interval.width > _WIDEST:
        return replace(found, interval=None, refusal=Reason(Why.ALMOST_ANYTHING))
    return found


def _cautions(counts: Counts) -> list[Reason]:
    notes = []
    if len(counts.tasks) < counts.traces:
        notes.append(Reason(Why.TASKS_REPEAT, tasks=len(counts.tasks)))
    if counts.errors.any():
        notes.append(Reason(Why.WIDENED_FOR_ERRORS, errors=int(counts.errors.sum())))
    return notes
