"""Counting and naming what was not understood in the staged traces' messages."""

from judgeflow.errors import shorten
from judgeflow.schemas.results import NotUnderstood
from judgeflow.sql import Connection, rows
from judgeflow.traces.messages.columns import UNREAD_NAME

_MOST_NAMED = 20


def not_understood(connection: Connection) -> tuple[list[NotUnderstood], int]:
    """The commonest first, and the number of other names."""
    found = rows(
        connection,
        f"""
        SELECT {UNREAD_NAME.format(content="step.content")} AS name, count(DISTINCT trace_id) AS traces,
            arg_min(trace_id, (file, row)) AS trace_id, arg_min(left(step.content, 400), (file, row)) AS example,
            count(*) OVER () AS names
        FROM (SELECT file, row, trace_id, unnest(steps) AS step FROM staged WHERE is_partly_unread)
        WHERE step.kind = 'unread' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_NAMED}
        """,
    )
    named = [
        NotUnderstood(
            name=shorten(row["name"]),
            traces=row["traces"],
            trace_id=row["trace_id"],
            example=shorten(row["example"], 200),
        )
        for row in found
    ]
    return named, found[0]["names"] - len(found)
