"""What every result is made of."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, Field

from judgeflow.errors import extra_needed
from judgeflow.schemas.decisions import Action, NextStep

Trust = Literal["unvalidated", "trusted", "rejected", "insufficient", "lapsed"]
Gate = Literal["pass", "fail", "insufficient"]


_Item = TypeVar("_Item")


class _InNotebooks:
    """The one place where a schema reaches up to `render`, and only when it is asked to."""

    def __repr__(self) -> str:
        from judgeflow.render.notebook import as_text

        return as_text(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        from judgeflow.render.notebook import as_html

        return as_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))  # or IPython would spell out a list's every item

    def to_arrow(self, rows: str | None = None) -> Any:
        """A table of its main rows, or of the field that `rows` names."""
        from judgeflow.render.frames import as_table

        return as_table(self, rows)

    def to_pandas(self, rows: str | None = None) -> Any:
        with extra_needed("pandas", "to_pandas"):
            import pandas  # noqa: F401
        return self.to_arrow(rows).to_pandas()

    def to_polars(self, rows: str | None = None) -> Any:
        with extra_needed("polars", "to_polars"):
            import polars
        return polars.from_arrow(self.to_arrow(rows))


class Result(_InNotebooks, BaseModel, frozen=True, defer_build=True):
    """A command's answer."""


class ResultList(_InNotebooks, list[_Item]):
    """A list that shows and converts as a result does."""

    def __init__(self, of: type[Any], items: Iterable[_Item]) -> None:
        super().__init__(items)
        self.of = of


class Estimate(Result):
    """A value with its 95% interval. All three are None when the value is undefined."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class GraderStatus(Result):
    grader: str
    version: str | None
    trust: Trust
    reason: str
    changed: list[str] = []
    next: str
    criterion: str = "overall"
    needs_trust: bool = True
    certificate: str | None = None
    expires_at: datetime | None = None
    warning: str | None = None
    step: NextStep = Field(default=NextStep(Action.STATUS), exclude=True, repr=False)  # `next`, for code to read

    @property
    def needs_attention(self) -> bool:
        return self.trust != "trusted" or bool(self.warning)

    @property
    def lacks_trust(self) -> bool:
        return self.needs_trust and self.trust != "trusted"
