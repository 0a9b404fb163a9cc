"""Counting looks at each test label. Try enough versions on the same labels and one passes by luck."""

from collections import defaultdict
from collections.abc import Iterable

from judgeflow.store.snapshot import Snapshot


class Looks:
    """A look is a version's certificate, or its `--split all`. Repeating one shows nothing new."""

    def __init__(self, earlier: Iterable[tuple[str, str, str]], version: str, split: str) -> None:
        """`earlier` has the trace, version and split of each look, oldest first."""
        self._this = (version, split)
        self._earlier: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for trace_id, its_version, its_split in earlier:
            self._earlier[trace_id].append((its_version, its_split))

    def place(self, trace_id: str) -> int:
        """Which look at this trace's label the present one is, from 1."""
        return [*self._earlier[trace_id], self._this].index(self._this) + 1

    def total(self, trace_id: str) -> int:
        return len({*self._earlier[trace_id], self._this})


def read_looks(snapshot: Snapshot, criterion: str, version: str, split: str) -> Looks:
    query = """
        SELECT i.trace_id, c.version, c.split FROM calibrations c JOIN calibration_items i USING (calibration_id)
        WHERE c.criterion = $criterion AND i.split = 'test' GROUP BY ALL ORDER BY min(c.created_at)
    """
    earlier = snapshot.rows(query, criterion=criterion)
    return Looks([(look["trace_id"], look["version"], look["split"]) for look in earlier], version, split)
