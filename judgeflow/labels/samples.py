"""Drawing traces for people to label, with a record of how."""

import secrets
from itertools import count, product
from string import ascii_lowercase

from judgeflow.clock import now
from judgeflow.engine.columns import column_sql
from judgeflow.engine.selection import Selection, moment, select
from judgeflow.errors import JudgeflowError, counted, suggest
from judgeflow.graders.load import load_grader
from judgeflow.labels.choices import in_order
from judgeflow.labels.evidence import BY_VERDICT, RANDOM
from judgeflow.labels.exploring import OPEN_TO_VIEW, keep_out_of_test, too_late_for
from judgeflow.labels.undrawn import UNDRAWN
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import words
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import SampleOptions
from judgeflow.schemas.results import Sampled
from judgeflow.schemas.rows import Drawn, SampleRow
from judgeflow.sql import literal
from judgeflow.store.snapshot import Snapshot
from judgeflow.store.store import retried
from judgeflow.store.verdicts import verdicts_of

USUAL_SIZE = 100


@retried
def draw_sample(workspace: Workspace, options: SampleOptions) -> Sampled:
    """From traces that have no label and are in no earlier sample."""
    window = Selection(dataset=options.dataset, since=moment(options.since), until=moment(options.until))
    size, by_verdict = options.size or USUAL_SIZE, options.by_verdict
    grader = load_grader(workspace, by_verdict) if by_verdict else None
    criterion = options.criterion or (grader.config.criterion if grader else DEFAULT_CRITERION)
    if workspace.criterion(criterion).pairwise and grader:
        raise JudgeflowError("Pairs have no pass or fail to draw by. Leave out --by-verdict.")
    seed = seed_of(options)
    column, _, value = (part.strip() for part in (options.only or "").partition("="))
    with workspace.editing(SampleRow) as snapshot:
        where = f"{column_sql(snapshot, column)} = {literal(value)}" if options.only else None
        snapshot.register("selected", select(snapshot, window.model_copy(update={"where": where}), criterion))
        stratum = "coalesce(outcome, status)" if grader else "'all'"
        verdicts = f"LEFT JOIN {verdicts_of(grader)} USING (trace_id, content_hash)" if grader else ""
        snapshot.connection.execute(
            f"""
            CREATE TEMP TABLE free AS SELECT trace_id, {stratum} AS stratum FROM selected {verdicts}
            WHERE {stratum} IS DISTINCT FROM 'not_applicable' AND {UNDRAWN}
                AND {OPEN_TO_VIEW if options.explore else "true"}
            """,
            {"criterion": criterion},
        )
        strata = {
            row["stratum"]: row["n"] for row in snapshot.rows("SELECT stratum, count(*) AS n FROM free GROUP BY 1")
        }
        if not strata:
            which = f"with {options.only} " if options.only else ""
            raise JudgeflowError(
                f"No trace of {window.dataset} {which}in that window is unlabelled and undrawn. Ingest more."
            )
        if None in strata:
            raise JudgeflowError(
                f"{counted(strata[None], 'trace has', 'traces have')} no verdict to draw by. "
                f"First run `judgeflow grade {by_verdict} --dataset {window.dataset}`."
            )
        if size > (population := sum(strata.values())):
            warn(f"only {counted(population, 'trace')} could be drawn.")
        sizes = sizes_by_verdict(strata, min(size, population))
        drawn = [
            Drawn(**row, probability=wanted / strata[name])
            for name, wanted in sizes.items()
            for row in snapshot.rows(
                f"FROM free WHERE stratum = $name ORDER BY md5($seed || ':' || trace_id) LIMIT {wanted}",
                name=name,
                seed=str(seed),
            )
        ]
        row = SampleRow(
            sample=free_name(snapshot),
            **window.model_dump(include={"dataset", "since", "until"}),
            criterion=criterion,
            method=BY_VERDICT if grader else RANDOM,
            seed=seed,
            population=population,
            grader=grader.name if grader else None,
            version=grader.version if grader else None,
            traces=drawn,
            for_certificate=options.for_certificate,
            only_column=column or None,
            only_value=value if column else None,
        )
        snapshot.add([row])
    sampled = as_sampled(row, [one.trace_id for one in in_order(row)])
    if options.explore:
        for note in too_late_for(keep_out_of_test(workspace, sampled.trace_ids)):
            warn(words(note))
    return sampled.model_copy(update={"explore": options.explore})


def seed_of(options: SampleOptions) -> int:
    return secrets.randbelow(2**31) if options.seed is None else options.seed


def as_sampled(row: SampleRow, trace_ids: list[str]) -> Sampled:
    shared = {name: value for name, value in vars(row).items() if name in Sampled.model_fields}
    return Sampled(**shared, trace_ids=trace_ids, probabilities={one.stratum: one.probability for one in row.traces})


def to_label(snapshot: Snapshot, sample: SampleRow) -> list[str]:
    """Its traces in order, without those of a comparison that had a label when it was drawn."""
    query = 'SELECT trace_id FROM label_history WHERE criterion = $name AND "time" < $at'
    known = set(snapshot.column(query, name=sample.criterion, at=sample.drawn_at)) if sample.compares else set()
    return [one.trace_id for one in in_order(sample) if one.trace_id not in known]


def sizes_by_verdict(strata: dict[str, int], size: int) -> dict[str, int]:
    """Errors in proportion, and the rest in equal parts as far as each stratum allows."""
    sizes = {}
    if "error" in strata:
        in_proportion = max(1, size * strata["error"] // sum(strata.values()))
        sizes["error"] = min(in_proportion, size - len(strata) + 1)  # each other stratum gets one at least
    waiting = sorted(strata.keys() - sizes.keys(), key=lambda name: (strata[name], name))
    if size < len(strata):
        raise JudgeflowError(f"A sample by verdict needs a size of {len(strata)} or more.")
    for place, name in enumerate(waiting):
        sizes[name] = min(strata[name], max(1, (size - sum(sizes.values())) // (len(waiting) - place)))
    return sizes


def free_name(snapshot: Snapshot) -> str:
    taken = set(snapshot.column('SELECT DISTINCT "sample" FROM samples'))
    names = (f"{now():%Y-%m-%d}-{''.join(letters)}" for n in count(1) for letters in product(ascii_lowercase, repeat=n))
    return next(name for name in names if name not in taken)


def find_sample(snapshot: Snapshot, name: str) -> SampleRow:
    samples = {one.sample: one for one in snapshot.read(SampleRow)}
    if name not in samples:
        raise JudgeflowError(f'There is no sample "{name}". {suggest(name, samples)}')
    return samples[name]
