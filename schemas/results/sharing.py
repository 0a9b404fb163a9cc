"""Results of sharing a project with other machines."""

from judgeflow.schemas.results.base import Result


class ExamplesPinned(Result):
    """`files` now hold the text of these traces."""

    grader: str
    version: str
    files: list[str]
    trace_ids: list[str]


class StoreMoved(Result):
    """`rows` counts each table's. `files_sent` leaves out those that an earlier try had copied."""

    source: str
    was_shared: bool
    store: str
    rows: dict[str, int]
    files: int
    files_sent: int


class FilesPublished(Result):
    """`project` is what a flow takes in place of a folder."""

    project: str
    files: list[str]


class StoreReady(Result):
    """`catalog` is the file that any DuckDB client can open."""

    store: str
    catalog: str
