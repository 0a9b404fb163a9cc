"""Drawing traces for people to label, with a record of how."""

import secrets
from itertools import count, product
from string import ascii_lowercase

from judgeflow.clock import now
from judgeflow.engine.selection import Selection, moment, select
from judgeflow.errors import JudgeflowError, counted, suggest
from judgeflow.graders.load import load_grader
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import SampleOptions
from judgeflow.schemas.results import Sampled
from judgeflow.schemas.rows import Drawn, SampleRow
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.verdicts import verdicts_of


@retried
def draw_sample(workspace: Workspace, options: SampleOptions) -> Sampled:
    """From traces that have no label and are in no earlier sample."""
    window = Selection(dataset=options.dataset, since=moment(options.since), until=moment(options.until))
    size, by_verdict = options.size, options.by_verdict
    grader = load_grader(workspace, by_verdict) if by_verdict else None
    criterion = options.criterion or (grader.config.criterion if grader else DEFAULT_CRITERION)
    if workspace.criterion(criterion).pairwise and grader:
        raise JudgeflowError("Pairs have no pass or fail to draw by. Leave out --by-verdict.")
    seed = secrets.randbelow(2**31) if options.seed is None else options.seed
    with workspace.editing(SampleRow) as snapshot:
        snapshot.register("selected", select(snapshot, window, criterion))
        stratum = "coalesce(outcome, status)" if grader else "'all'"
        verdicts = f"LEFT JOIN {verdicts_of(grader)} USING (trace_id, content_hash)" if grader else ""
        snapshot.connection.execute(
            f"""
            CREATE TEMP TABLE free AS SELECT trace_id, {stratum} AS stratum FROM selected {verdicts}
            WHERE {stratum} IS DISTINCT FROM 'not_applicable' AND trace_id NOT IN (
                SELECT trace_id FROM labels WHERE criterion = $name
                UNION SELECT trace_id FROM samples WHERE criterion = $name
            )
            """,
            {"name": criterion},
        )
        strata = {
            row["stratum"]: row["n"] for row in snapshot.rows("SELECT stratum, count(*) AS n FROM free GROUP BY 1")
        }
        if not strata:
            raise JudgeflowError(f"No trace of {window.dataset} in that window is unlabelled and undrawn. Ingest more.")
        if None in strata:
            raise JudgeflowError(
                f"{counted(strata[None], 'trace has', 'traces have')} no verdict to draw by. "
                f"First run `judgeflow grade {by_verdict} --dataset {window.dataset}`."
            )
        if size > (population := sum(strata.values())):
            warn(f"only {counted(population, 'trace')} could be drawn.")
        sizes = _sizes(strata, min(size, population))
        drawn = [
            Drawn(**row, probability=wanted / strata[name])
            for name, wanted in sizes.items()
            for row in snapshot.rows(
                f"FROM free WHERE stratum = $name ORDER BY md5($seed || ':' || trace_id) LIMIT {wanted}",
                name=name,
                seed=str(seed),
            )
        ]
        result = Sampled(
            sample=_free_name(snapshot),
            trace_ids=sorted(one.trace_id for one in drawn),
            **window.model_dump(include={"dataset", "since", "until"}),
            criterion=criterion,
            method="by-verdict" if grader else "random",
            seed=seed,
            population=population,
            probabilities={name: wanted / strata[name] for name, wanted in sizes.items()},
        )
        row = SampleRow(
            **result.model_dump(exclude={"trace_ids", "probabilities"}),
            grader=grader.name if grader else None,
            version=grader.version if grader else None,
            traces=drawn,
        )
        snapshot.add([row])
    return result


def _sizes(strata: dict[str, int], size: int) -> dict[str, int]:
    """Errors in proportion, and the rest in equal parts as far as each stratum allows."""
    sizes = {"error": max(1, size * strata["error"] // sum(strata.values()))} if "error" in strata else {}
    waiting = sorted(strata.keys() - sizes.keys(), key=lambda name: (strata[name], name))
    if size < len(strata):
        raise JudgeflowError(f"A sample by verdict needs a size of {len(strata)} or more.")
    for place, name in enumerate(waiting):
        sizes[name] = min(strata[name], max(1, (size - sum(sizes.values())) // (len(waiting) - place)))
    return sizes


def _free_name(snapshot: Snapshot) -> str:
    taken = set(snapshot.column('SELECT DISTINCT "sample" FROM samples'))
    names = (f"{now():%Y-%m-%d}-{''.join(letters)}" for n in count(1) for letters in product(ascii_lowercase, repeat=n))
    return next(name for name in names if name not in taken)


def find_sample(snapshot: Snapshot, name: str) -> SampleRow:
    samples = {one.sample: one for one in snapshot.read(SampleRow)}
    if name not in samples:
        raise JudgeflowError(f'There is no sample "{name}". {suggest(name, samples)}')
    return samples[name]
