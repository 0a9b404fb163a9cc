"""A user's own Python function."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

from judgeflow.errors import shorten
from judgeflow.graders.base import ComputingGrader, Grade
from judgeflow.graders.recordings import with_data
from judgeflow.project.sources import Sources
from judgeflow.project.user_code import UserFunction, describe
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import PythonConfig
from judgeflow.schemas.records import Answer, CannotGrade, Failure, Verdict
from judgeflow.sql import Row
from judgeflow.traces.rows import as_trace


class Python(ComputingGrader[PythonConfig]):
    config_model = PythonConfig

    def __init__(self, config: PythonConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._function = UserFunction(config.function, sources, config.depends_on)

    @property
    def score_range(self) -> tuple[float, float] | None:
        low, high = self.config.range or (0, 0)
        return (low, high) if low < high else None

    def identity(self) -> dict[str, object]:
        return {"settings": self.settings("function", "depends_on"), "code": self._function.identity}

    def needs_processes(self, traces: int) -> bool:
        return self.config.concurrency is None and super().needs_processes(traces)

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        function = self._function.load()

        def grade(row: Row) -> Verdict:
            trace = with_data(as_trace(row), self.sources.project)
            try:
                returned = function(trace)
                json.dumps(returned, default=str)  # it must be fit to store
            except (Exception, SystemExit) as error:
                return Failure("exception", describe(error))
            return self._answer(returned)

        yield grade

    def _answer(self, returned: Any) -> Answer:
        value = returned.item() if getattr(returned, "shape", None) == () else returned  # a NumPy scalar
        key = "outcome" if isinstance(value, bool | str) else "score"
        fields = dict(value) if isinstance(value, dict) else {key: value}
        outcome, score = fields.pop("outcome", None), fields.pop("score", None)
        is_number = isinstance(score, Real) and math.isfinite(score)
        if outcome is None and is_number:
            outcome = score >= self.config.threshold
        said = str(outcome).lower()
        if said not in ("pass", "fail", "true", "false") or not (score is None or is_number):
            raise CannotGrade(
                "bad_return",
                f"It returned {shorten(repr(returned))}. Return a bool, a number, or a dict with outcome or score.",
            )
        low, high = self.config.range or (-math.inf, math.inf)
        if is_number and not low <= score <= high:
            raise CannotGrade("bad_return", f"It returned the score {score}, which is outside its range.")
        evidence, category = fields.pop("evidence", None), fields.pop("category", None)
        return Answer(
            "pass" if said in ("pass", "true") else "fail",
            f"It returned {shorten(repr(returned))}." if evidence is None else str(evidence),
            None if category is None else str(category),
            None if score is None else float(score),
            fields,
        )
