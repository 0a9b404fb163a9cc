"""A project, with one method for each command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from judgeflow.api.base import function_taking
from judgeflow.schemas.options import InitOptions, PathLike

if TYPE_CHECKING:
    import duckdb

    from judgeflow.schemas import results

from judgeflow.api.analysis import Analysing
from judgeflow.api.exchange import Exchanging
from judgeflow.api.improve import Improving
from judgeflow.api.labels import Labelling
from judgeflow.api.store import Keeping
from judgeflow.api.trust import Validating


class Project(Exchanging, Labelling, Validating, Analysing, Improving, Keeping):
    """The project in `path` or a folder above it. Each call reads the files afresh.

    Bad input raises `JudgeflowError`. With `prefect=True`, or with PREFECT_API_URL set,
    each method that has a flow runs as one. `ingest` does so only with `prefect=True`, and only for named files.
    """

    def schemas(self) -> results.ResultList[Path]:
        """Write the JSON Schemas that let an editor complete the project's files."""
        from judgeflow.graders.editor_schemas import write_editor_schemas
        from judgeflow.schemas.results import ResultList

        return ResultList(Path, write_editor_schemas(self._open().store.local_folder("schemas")))


@function_taking(InitOptions)
def init(options: InitOptions) -> results.Created:
    """Start a project. No file is overwritten."""
    from judgeflow.project.create import create_project

    created = create_project(Path(options.path), options.template)
    Project(created.project).schemas()
    return created


def connect(path: PathLike = ".") -> duckdb.DuckDBPyConnection:
    """A DuckDB connection to the project's views as they are now. It locks nothing."""
    from judgeflow.project.workspace import Workspace
    from judgeflow.trust.publishing import open_views

    workspace = Workspace(path)
    with workspace.snapshot() as snapshot:
        return open_views(snapshot, workspace, lazily=False)
