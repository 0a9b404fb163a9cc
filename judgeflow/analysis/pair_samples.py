"""Reading the pairs of two runs, and drawing those that would settle their comparison."""

from collections import Counter
from collections.abc import Mapping, Sequence

from judgeflow.analysis.pairs import Pair, Paired, paired_difference, shuffled, undrawn_pairs
from judgeflow.analysis.questions import OpenQuestion, keep_question
from judgeflow.analysis.runs import Runs, load_run
from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.labels.choices import Seen
from judgeflow.labels.evidence import COMPARED
from judgeflow.labels.reading import read_seen, task_sql
from judgeflow.labels.samples import as_sampled, free_name, seed_of
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import SampleOptions
from judgeflow.schemas.results import Sampled
from judgeflow.schemas.rows import Drawn, SampleRow
from judgeflow.stats.intervals import Z
from judgeflow.stats.planning import in_tens
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.traces import RUN_HASH, WHOLE_TRACES, among

_USUAL_PRECISION, _MOST_OF_THE_WAY = 0.05, 0.6
_FIRST_SIZE, _SMALLEST_SIZE = 120, 20
_CHANGES = {-1: "worse", 0: "same", 1: "better"}
_WHAT_WAS_DONE = f"""(
    SELECT trace_id, CASE WHEN coalesce(output, messages::VARCHAR, state::VARCHAR) NOT NULL THEN {RUN_HASH} END AS done
    FROM {WHOLE_TRACES}
)"""


def read_pairs(snapshot: Snapshot) -> list[Pair]:
    """Of the tables `a` and `b` from `load_run`. A task's trials are paired in the order that they came in.

    Two that read the same and got different verdicts are not taken as identical: something else tells them apart.
    """
    a, b = (
        f"""(
            SELECT *, row_number() OVER (PARTITION BY task ORDER BY arrived_at, md5(trace_id)) AS trial
            FROM {table} JOIN {_WHAT_WAS_DONE} USING (trace_id)
        )"""
        for table in "ab"
    )
    with among(snapshot, "a", "b"):
        found = snapshot.rows(
            f"""
            SELECT a.trace_id AS a, b.trace_id AS b, task,
                if('error' IN (a.state, b.state), 0, (b.state = 'pass')::INT - (a.state = 'pass')::INT) AS change,
                coalesce(a.done = b.done AND a.state = b.state, false) AS is_identical,
                greatest(a.arrived_at, b.arrived_at) AS arrived, 1 / count(*) OVER (PARTITION BY task) AS counts_for
            FROM {a} a JOIN {b} b USING (task, trial) ORDER BY 1
            """
        )
    return [Pair(**row) for row in found]


@retried
def draw_pairs(workspace: Workspace, grader: AnyGrader, runs: Runs, options: SampleOptions) -> Sampled:
    criterion, seed = grader.config.criterion, seed_of(options)
    if options.criterion not in (None, criterion):
        raise JudgeflowError(f"{grader.name} answers {criterion}, so its sample does too. Leave out --criterion.")
    with workspace.editing(SampleRow) as snapshot:
        runs = runs.with_tasks(snapshot)
        for table, selection in zip("ab", runs.selections(snapshot), strict=True):
            load_run(snapshot, table, grader, selection, task_sql(snapshot, runs.task))
        pairs, seen, key = read_pairs(snapshot), read_seen(snapshot, criterion), runs.key(snapshot)
        earlier = snapshot.read(SampleRow, criterion=criterion, compares=key)
        free = shuffled(undrawn_pairs(pairs, earlier), seed)
        _check_some_are_left(runs, pairs, free, seen)
        size = options.size or usual_size(paired_difference(pairs, earlier, seen))
        drawn, wanted = first_pairs(free, size, seen)
        if options.size and len(drawn) == len(free) and len(wanted) < size:
            warn(f"only {counted(len(wanted), 'trace')} could be drawn.")
        row = SampleRow(
            sample=free_name(snapshot),
            criterion=criterion,
            dataset=snapshot.column("SELECT mode(dataset) FROM b")[0],
            method=COMPARED,
            grader=grader.name,
            version=grader.version,
            seed=seed,
            population=len(free),
            traces=as_drawn(drawn, free, seed),
            for_certificate=options.for_certificate,
            compares=key,
        )
        snapshot.add([row])
    keep_question(
        workspace,
        OpenQuestion(grader=grader.reference, criterion=criterion, runs=runs, sample=row.sample, is_implied=True),
    )
    in_order = [one.trace_id for one in row.traces if one.trace_id in wanted]
    identical = sum(pair.is_identical for pair in pairs)
    return as_sampled(row, in_order).model_copy(update={"compare": list(runs.names), "identical": identical})


def usual_size(so_far: Paired) -> int:
    """Most of the way to a difference within 0.05. The labels so far show only roughly how many that takes."""
    enough = so_far.outlook.cheapest(_USUAL_PRECISION / Z)
    if not (so_far.interval and enough):
        return _FIRST_SIZE
    return max(in_tens(_MOST_OF_THE_WAY * enough.size), _SMALLEST_SIZE)


def first_pairs(free: Sequence[Pair], size: int, seen: Mapping[str, Seen]) -> tuple[list[Pair], set[str]]:
    """As many as `size` new labels pay for, and the traces that need them. Labels that exist already are used."""
    drawn, wanted = [], set[str]()
    for pair in free:
        lacking = {one for one in (pair.a, pair.b) if one not in seen or not seen[one].first_at}
        if wanted and len(wanted) + len(lacking) > size:
            break
        drawn.append(pair)
        wanted |= lacking
    return drawn, wanted


def as_drawn(drawn: Sequence[Pair], free: Sequence[Pair], seed: int) -> list[Drawn]:
    """Each pair is either way round, so that people cannot tell the candidate by its place."""
    have, had = Counter(pair.change for pair in drawn), Counter(pair.change for pair in free)
    return [
        Drawn(trace_id=one, stratum=_CHANGES[pair.change], probability=have[pair.change] / had[pair.change])
        for pair in drawn
        for one in sorted((pair.a, pair.b), key=lambda trace_id: digest([seed, trace_id]))
    ]


def _check_some_are_left(runs: Runs, pairs: Sequence[Pair], free: Sequence[Pair], seen: Mapping[str, Seen]) -> None:
    both = " and ".join(runs.names)
    if not pairs:
        raise JudgeflowError(
            f"{both} share no task. If a column names the task, pass it as --task. Otherwise sample each on its own."
        )
    if not first_pairs(free, 1, seen)[1]:
        raise JudgeflowError(
            f"Every task of {both} is identical on both sides, or drawn or labelled already. Nothing is left to draw."
        )
