"""The traces that one person is working through, in an order that gives nothing away."""

from dataclasses import dataclass

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.engine.selection import Selection, select
from judgeflow.sql import Connection, Row, rows

MOST_TRACES = 2000


@dataclass(frozen=True)
class Wanted:
    """A drawn sample, or else the traces of a dataset, or of a condition, that nobody else has labelled."""

    criterion: str
    sample: str | None = None
    dataset: str | None = None
    where: str | None = None

    @property
    def title(self) -> str:
        return (
            f"sample {self.sample}" if self.sample else "your selection" if self.where else self.dataset or "all traces"
        )


def queue(connection: Connection, wanted: Wanted, annotator: str) -> list[Row]:
    """Each has its trace_id and content_hash, and the sampling and sample that its label is to record."""
    keys = {"criterion": wanted.criterion}
    if wanted.sample:
        names = [row["sample"] for row in rows(connection, 'SELECT "sample" FROM stored.samples')]
        if wanted.sample not in names:
            raise JudgeflowError(f'There is no sample "{wanted.sample}". {suggest(wanted.sample, names)}')
        chosen = 'traces SEMI JOIN (FROM samples WHERE "sample" = $name) USING (trace_id)'
        keys["name"] = wanted.sample
    else:
        connection.register("selected", select(connection, Selection(dataset=wanted.dataset, where=wanted.where), ""))
        chosen = """selected ANTI JOIN (
            SELECT trace_id FROM resolved.votes JOIN files.rules USING (criterion, rule_hash)
            WHERE criterion = $criterion
            GROUP BY 1 HAVING NOT bool_or(annotator = $name)
        ) USING (trace_id)"""
        keys["name"] = annotator
    # Hash order is a random order, so however far someone gets through a whole dataset is a random sample of it.
    return rows(
        connection,
        f"""
        SELECT trace_id, content_hash, coalesce(method, $sampling) AS sampling, "sample"
        FROM (SELECT trace_id, content_hash FROM {chosen}
        ORDER BY md5(trace_id) LIMIT {10**9 if wanted.sample else MOST_TRACES})
        LEFT JOIN (
            SELECT DISTINCT ON (trace_id) * FROM samples
            WHERE (criterion = $criterion OR "sample" = $name) ORDER BY drawn_at DESC
        ) USING (trace_id)
        ORDER BY md5(trace_id)
        """,
        sampling="handpicked" if wanted.where else "random",
        **keys,
    )


def own_labels(connection: Connection, criterion: str, annotator: str) -> dict[str, Row]:
    query = """
        FROM resolved.votes JOIN files.rules USING (criterion, rule_hash)
        WHERE criterion = $criterion AND annotator = $annotator
    """
    return {row["trace_id"]: row for row in rows(connection, query, criterion=criterion, annotator=annotator)}
