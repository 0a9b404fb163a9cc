"""The scores in a log, gathered as sheets of answers."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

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


class Scores:
    """They wait in files until their traces are stored."""

    def __init__(self, scratch: Path, thresholds: Mapping[str, float], values: Mapping[str, str]) -> None:
        self._scratch, self._thresholds, self._values = scratch, thresholds, values
        self._files: dict[tuple[str, bool], Path] = defaultdict(lambda: scratch / f"scores-{len(self._files)}.jsonl")
        self._unreadable: dict[tuple[str, bool], str] = {}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._files))

    @property
    def sheets(self) -> list[ScoreSheet]:
        return [ScoreSheet(*key, path, self._unreadable.get(key)) for key, path in self._files.items()]

    def add(self, score: Score) -> None:
        key, value, number = (str(score.name), score.annotator is not None), score.value, score.number
        with suppress(ValueError, TypeError):
            number = number if value is None or isinstance(value, bool) else float(value)
        outcome: str | None = None
        if value is not None and number is not None and key[0] in self._thresholds:
            outcome = "pass" if number >= self._thresholds[key[0]] else "fail"
        elif value is not None:
            try:
                text = str(value) if isinstance(value, bool) else translated(str(value), self._values)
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
            **said,
        }
        with self._files[key].open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
