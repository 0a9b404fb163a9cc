"""A project, with one method for each command."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import duckdb

from judgeflow.api.base import PathLike
from judgeflow.api.data import Data
from judgeflow.api.decisions import Decisions
from judgeflow.api.trust import Trust
from judgeflow.project.workspace import Workspace
from judgeflow.render.query import run_query
from judgeflow.schemas import results
from judgeflow.trust import catalog


class Project(Data, Trust, Decisions):
    """The project in `path` or a folder above it. Each call reads the files afresh.

    Bad input raises `JudgeflowError`. With `prefect=True`, or with PREFECT_API_URL set,
    splitting, grading and validating run as Prefect flows.
    """

    def show(self, trace_id: str, *, grader: str | None = None) -> results.ShownTrace:
        """A trace as a judge sees it, with its labels and verdicts."""
        from judgeflow.render.trace import look_up

        return look_up(Workspace(self.path), trace_id, grader)

    def sql(self, query: str, *, limit: int | None = None) -> list[dict[str, Any]]:
        """The rows of a query over the views. For a large result, use `judgeflow.connect`."""
        return run_query(Workspace(self.path), query, limit)

    def report(self, output: PathLike, *, traces: bool = False) -> results.Reported:
        """Write one self-contained HTML file. It holds trace text, evidence and notes only with `traces`."""
        from judgeflow.flows import decisions

        return self._launch(decisions.report, output=str(Path(output).resolve()), traces=traces)

    def review(
        self,
        *,
        port: int = 4210,
        by: str | None = None,
        criterion: str | None = None,
        sample: str | None = None,
        dataset: str | None = None,
        where: str | None = None,
        show: Sequence[str] = (),
        on_ready: Callable[[results.Reviewing], None] | None = None,
    ) -> None:
        """Serve the labelling app until interrupted. It prints its link, or gives it to `on_ready`."""
        from judgeflow.web.app import review

        start = {"criterion": criterion, "sample": sample, "dataset": dataset, "where": where}
        review(Workspace(self.path), port, by, start, show, on_ready or (lambda ready: print(ready.url)))

    def schemas(self) -> list[Path]:
        """Write the JSON Schemas that let an editor complete the project's files."""
        from judgeflow.graders.editor_schemas import write_editor_schemas

        return write_editor_schemas(Workspace(self.path))


def init(path: PathLike = ".", *, template: str = "blank") -> results.Created:
    """Start a project from a template. No file is overwritten."""
    from judgeflow.project.create import create_project

    created = create_project(Path(path), template)
    Project(created.project).schemas()
    return created


def connect(path: PathLike = ".") -> duckdb.DuckDBPyConnection:
    """A DuckDB connection to the project's views as they are now. It locks nothing."""
    return catalog.connect(Workspace(path))
