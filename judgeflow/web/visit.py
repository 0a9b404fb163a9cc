"""One request, as a page sees it."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

from pydantic import BaseModel
from starlette.datastructures import QueryParams

from judgeflow.errors import CannotWrite, JudgeflowError
from judgeflow.labels.sightings import record_sightings
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Trace
from judgeflow.sql import Row
from judgeflow.web.access import Visitor
from judgeflow.web.desk import Desk

Page = tuple[str, Row]  # a template, and what it shows


class OutOfReach(JudgeflowError):
    def __str__(self) -> str:
        return "Your link reaches only your own queue."


class Posted(BaseModel):
    """`annotator` is the name that the page showed."""

    annotator: str = ""


@dataclass(frozen=True)
class PageVisit:
    desk: Desk
    visitor: Visitor
    query: QueryParams
    byte_range: str = ""  # the Range header

    @cached_property
    def workspace(self) -> Workspace:
        return self.desk.reread()

    @cached_property
    def name(self) -> str:
        return self.desk.spelt(self.visitor.name)

    def given(self, parameter: str) -> str | None:
        return self.query.get(parameter) or None

    def blind(self, trace: Trace) -> Trace:
        """Metadata may hold a label or a verdict, so only the columns that `--show` names are left."""
        shown = {name: value for name, value in trace.metadata.items() if name in self.desk.shown_metadata}
        return replace(trace, metadata=shown)

    def shows_verdicts_on(self, trace_ids: Collection[str]) -> None:
        """Every page that shows a verdict calls this before it is sent."""
        with suppress(CannotWrite):  # nor can such a store take labels
            record_sightings(self.workspace, trace_ids, self.visitor.name, self.visitor.browser)
