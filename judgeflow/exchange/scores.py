"""The scores in a log, gathered as sheets of answers."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judgeflow.exchange.importers.base import Score
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.exchange.sheet import parse_outcome, translated
from judgeflow.schemas.config import Criterion

_PASS_OR_FAIL = Criterion(rule="It passes or fails.")


@dataclass(frozen=True)
class ScoreSheet:
    """`unreadable` is a value of the score that is neither pass nor fail."""

    name: str
    is_human: bool
    path: Path
    unreadable: str | None

    def answers(self) -> tuple[list[dict[str, Any]], int]:
        """One for each trace and person, and the number of traces on which several parts were scored."""
        latest: dict[tuple[str, str | None], dict[str | None, dict[str, Any]]] = defaultdict(dict)
        with self.path.open(encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                latest[row["trace_id"], row["annotator"]][row.pop("part")] = row
        in_parts = {trace_id for (trace_id, _), parts in latest.items() if len(parts) > 1}
        return [_deciding(list(parts.values())) for parts in latest.values()], len(in_parts)


def _deciding(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """A fail on any part, or else an error. A person who left one part blank has answered on the rest."""
    order = ["fail", "pass", None] if parts[0]["annotator"] else ["fail", None, "pass"]
    return min(parts, key=lambda row: order.index(row["outcome"]))


class Scores:
    """They wait in files until their traces are stored."""

    def __init__(self, scratch: Path, thresholds: Mapping[str, float], values: Mapping[str, str]) -> None:
        self._thresholds, self._values = thresholds, values
        self._files: dict[tuple[str, bool], Path] = defaultdict(lambda: scratch / f"scores-{len(self._files)}.jsonl")
        self._unreadable: dict[tuple[str, bool], str] = {}
        self.of_no_trace: Counter[str] = Counter()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._files))

    @property
    def sheets(self) -> list[ScoreSheet]:
        return [ScoreSheet(*key, path, self._unreadable.get(key)) for key, path in self._files.items()]

    def add(self, score: Score) -> None:
        if score.trace_id is None:
            self.of_no_trace[str(score.name)] += 1
            return
        key, value, number = (str(score.name), score.annotator is not None), score.value, score.number
        with suppress(ValueError, TypeError):
            number = number if value is None or isinstance(value, bool) else float(value)
        if isinstance(number, float) and math.isnan(number):  # which is below no threshold, and so would fail
            value, number = (None if str(value).lower() == "nan" else value), None
        outcome: str | None = None
        if value is not None and number is not None and key[0] in self._thresholds:
            outcome = "pass" if number >= self._thresholds[key[0]] else "fail"
        elif value is not None:
            try:
                text = str(value) if isinstance(value, bool) else translated(str(value).strip(), self._values)
                outcome = parse_outcome(text, _PASS_OR_FAIL)
            except BadRow:
                self._unreadable[key] = str(value)
        if score.annotator is not None:
            said = {"note": score.evidence}
        else:
            said = {"evidence" if outcome else "error": score.evidence}
        row = {
            "trace_id": str(score.trace_id),
            "outcome": outcome,
            "score": number,
            "annotator": score.annotator,
            "part": score.part,
            **said,
        }
        with self._files[key].open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
