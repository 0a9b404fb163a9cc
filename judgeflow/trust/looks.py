"""Counting looks at each test label. Try enough versions on the same labels and one passes by luck."""

from collections import defaultdict

from judgeflow.sql import Connection, rows


class Looks:
    """A look is a version's certificate, or its `--split all`. Repeating one shows nothing new."""

    def __init__(self, connection: Connection, criterion: str, version: str, split: str) -> None:
        self._this = (version, split)
        self._earlier: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for look in rows(
            connection,
            """
            SELECT item.trace_id, version, split
            FROM (SELECT version, split, criterion, created_at, unnest(used) AS item FROM stored.calibrations)
            WHERE criterion = $criterion AND item.split = 'test' GROUP BY ALL ORDER BY min(created_at)
            """,
            criterion=criterion,
        ):
            self._earlier[look["trace_id"]].append((look["version"], look["split"]))

    def place(self, trace_id: str) -> int:
        """Which look at this trace's label the present one is, from 1."""
        return [*self._earlier[trace_id], self._this].index(self._this) + 1

    def total(self, trace_id: str) -> int:
        return len({*self._earlier[trace_id], self._this})
