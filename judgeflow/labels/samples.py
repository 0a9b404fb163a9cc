"""Drawing traces for people to label, with a record of how."""

import secrets
from itertools import count, product
from string import ascii_lowercase

from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.load import load_grader
from judgeflow.engine.plan import verdicts_of
from judgeflow.engine.selection import Selection, select
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import DEFAULT_CRITERION
from judgeflow.schemas.results import Sampled
from judgeflow.sql import Connection, rows
from judgeflow.store.tables import now


def draw_sample(
    workspace: Workspace, window: Selection, size: int, criterion: str | None, by_verdict: str | None, seed: int | None
) -> Sampled:
    """From traces that have no label and are in no earlier sample."""
    grader = load_grader(workspace, by_verdict) if by_verdict else None
    criterion = criterion or (grader.config.criterion if grader else DEFAULT_CRITERION)
    if workspace.criterion(criterion).pairwise and grader:
        raise JudgeflowError("Pairs have no pass or fail to draw by. Leave out --by-verdict.")
    seed = secrets.randbelow(2**31) if seed is None else seed
    with workspace.store.lock("samples"), workspace.connect() as connection:
        connection.register("selected", select(connection, window, criterion))
        stratum = "coalesce(outcome, status)" if grader else "'all'"
        verdicts = f"LEFT JOIN {verdicts_of(grader)} USING (trace_id, content_hash)" if grader else ""
        connection.execute(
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
            row["stratum"]: row["n"] for row in rows(connection, "SELECT stratum, count(*) AS n FROM free GROUP BY 1")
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
            {**row, "probability": wanted / strata[name]}
            for name, wanted in sizes.items()
            for row in rows(
                connection,
                f"FROM free WHERE stratum = $name ORDER BY md5($seed || ':' || trace_id) LIMIT {wanted}",
                name=name,
                seed=str(seed),
            )
        ]
        result = Sampled(
            sample=_free_name(connection),
            trace_ids=sorted(row["trace_id"] for row in drawn),
            **window.model_dump(include={"dataset", "since", "until"}),
            criterion=criterion,
            method="by-verdict" if grader else "random",
            seed=seed,
            population=population,
            probabilities={name: wanted / strata[name] for name, wanted in sizes.items()},
        )
        whose = {"grader": grader.name, "version": grader.version} if grader else {}
        workspace.store.append("samples", [{**dict(result), **whose, "traces": drawn, "drawn_at": now()}])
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


def _free_name(connection: Connection) -> str:
    taken = {row["sample"] for row in rows(connection, 'SELECT "sample" FROM stored.samples')}
    names = (f"{now():%Y-%m-%d}-{''.join(letters)}" for n in count(1) for letters in product(ascii_lowercase, repeat=n))
    return next(name for name in names if name not in taken)
