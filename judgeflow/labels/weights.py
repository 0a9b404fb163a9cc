"""Undoing a draw by verdict. Left as they are, oversampled fails flatter TNR and slight TPR."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from judgeflow.graders.base import AnyGrader
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.rows import Item
from judgeflow.sql import Row
from judgeflow.store.snapshot import Snapshot


@dataclass(frozen=True)
class Weighed:
    """With a `problem`, the items keep a weight of 1 and their rates are not those of the traffic."""

    items: list[Item]
    problem: Reason | None = None


def weigh(snapshot: Snapshot, grader: AnyGrader, items: Sequence[Item]) -> Weighed:
    """Each dataset's labels are post-stratified on the verdicts that they were drawn by."""
    criterion = grader.config.criterion
    if not snapshot.count("label_history WHERE sampling = 'by-verdict' AND criterion = $name", name=criterion):
        return Weighed(list(items))
    labels = snapshot.rows(
        """
        SELECT trace_id, t.dataset, l.sampling, l."sample", s.version, l.labelled_at
        FROM labels l JOIN traces t USING (trace_id)
        LEFT JOIN (SELECT DISTINCT "sample", version FROM samples) s USING ("sample")
        WHERE l.criterion = $name AND l.sampling IN ('random', 'by-verdict')
            AND trace_id IN (SELECT unnest($ids::VARCHAR[]))
        """,
        name=criterion,
        ids=[item.trace_id for item in items],
    )
    pools: dict[tuple[str, str | None], list[Row]] = defaultdict(list)
    for label in labels:
        if label["sampling"] == "by-verdict":
            pools[label["dataset"], label["version"]].append(label)
    weights: dict[str, float] = {}
    for (dataset, recorded), pool in pools.items():
        version = recorded or _drawn_by(snapshot, grader, dataset, pool)
        if version is None:
            return Weighed(list(items), Reason(Why.NO_VERDICTS_TO_WEIGH_BY, dataset=dataset, grader=grader.name))
        # Labels drawn at random are random within each verdict too.
        pool += [one for one in labels if (one["dataset"], one["sampling"]) == (dataset, "random")]
        population, strata = _strata(snapshot, dataset, version, pool)
        seen = Counter(strata.values())
        if missing := [name for name in ("pass", "fail") if population[name] and not seen[name]]:
            return Weighed(list(items), Reason(Why.VERDICT_UNLABELLED, verdict=missing[0]))
        scale = seen.total() / sum(population[name] or seen[name] for name in seen)
        weights |= {trace: scale * (population[name] or seen[name]) / seen[name] for trace, name in strata.items()}
    return Weighed([replace(item, weight=weights.get(item.trace_id, 1.0)) for item in items])


def _drawn_by(snapshot: Snapshot, grader: AnyGrader, dataset: str, pool: list[Row]) -> str | None:
    """An imported sheet does not say. Take a version that had graded them and others by then, or else the first to."""
    found = snapshot.rows(
        """
        SELECT version FROM (SELECT *, trace_id IN (SELECT unnest($ids)) AS is_labelled FROM verdicts)
        SEMI JOIN (FROM traces WHERE dataset = $dataset) USING (trace_id)
        SEMI JOIN (FROM graders WHERE criterion = $criterion) USING (grader, version)
        GROUP BY grader, version
        HAVING count(*) FILTER (is_labelled) >= 0.9 * len($ids)
            AND bool_or(trace_id NOT IN (SELECT trace_id FROM label_history WHERE criterion = $criterion))
        ORDER BY min(graded_at) > $labelled_at, grader <> $name, abs(epoch(min(graded_at) - $labelled_at)) LIMIT 1
        """,
        ids=[label["trace_id"] for label in pool],
        dataset=dataset,
        criterion=grader.config.criterion,
        name=grader.name,
        labelled_at=min(label["labelled_at"] for label in pool),
    )
    return found[0]["version"] if found else None


def _strata(snapshot: Snapshot, dataset: str, version: str, pool: list[Row]) -> tuple[Counter[str], dict[str, str]]:
    """How many traces had each verdict, and the verdict of each labelled one."""
    verdicts = """(
        SELECT trace_id, arg_min(coalesce(outcome, status), (status = 'error', graded_at)) AS stratum
        FROM verdict_history
        SEMI JOIN (FROM traces WHERE dataset = $dataset) USING (trace_id, content_hash)
        WHERE version = $version GROUP BY 1
    )"""
    keys = {"dataset": dataset, "version": version}
    drawn = [label["sample"] for label in pool if label["sampling"] == "by-verdict"]
    if all(drawn):
        sizes = (
            'SELECT stratum, sum(1 / probability) AS n FROM samples WHERE "sample" IN (SELECT unnest($names)) '
            "GROUP BY 1"
        )
        population = snapshot.rows(sizes, names=drawn)
    else:
        population = snapshot.rows(f"SELECT stratum, count(*) AS n FROM {verdicts} GROUP BY 1", **keys)
    own = f"FROM {verdicts} WHERE trace_id IN (SELECT unnest($ids))"
    labelled = snapshot.rows(own, ids=[label["trace_id"] for label in pool], **keys)
    sizes_by_verdict = Counter({row["stratum"]: row["n"] for row in population})
    return sizes_by_verdict, {row["trace_id"]: row["stratum"] for row in labelled}
