"""The scores in a log, as recorded graders and as labels."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.load import load_grader
from judgeflow.exchange.importers.base import Score
from judgeflow.labels.importing import import_labels
from judgeflow.exchange.sheet import Answers, parse_outcome, translated
from judgeflow.exchange.verdicts import import_verdicts
from judgeflow.project.workspace import Workspace
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import BadRow
from judgeflow.schemas.config import DEFAULT_CRITERION, Criterion
from judgeflow.sql import Row, rows

_PASS_OR_FAIL = Criterion(rule="It passes or fails.")


@dataclass
class Kept:
    graders: dict[str, int] = field(default_factory=dict)
    labels: int = 0
    notes: list[str] = field(default_factory=list)


class Scores:
    """They wait in files until their traces are stored."""

    def __init__(self, scratch: Path, thresholds: Mapping[str, float], values: Mapping[str, str]) -> None:
        self._scratch, self._thresholds, self._values = scratch, thresholds, values
        self._files: dict[tuple[str, bool], Path] = defaultdict(lambda: scratch / f"scores-{len(self._files)}.jsonl")
        self._unreadable: dict[tuple[str, bool], str] = {}

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self._files))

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
        said = {"note" if key[1] else "evidence" if outcome else "error": score.evidence}
        row = {
            "trace_id": str(score.trace_id),
            "outcome": outcome,
            "score": number,
            "annotator": score.annotator,
            **said,
        }
        with self._files[key].open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")

    def keep(self, workspace: Workspace) -> Kept:
        """A score answers the criterion of its name, or else the default one."""
        kept, criteria = Kept(), workspace.criterion_names()
        loose = [name for name, is_human in self._files if is_human and name not in criteria]
        for (name, is_human), path in self._files.items():
            criterion = name if name in criteria else DEFAULT_CRITERION
            if value := self._unreadable.get((name, is_human)):
                kept.notes.append(
                    f'The score {name} was left out: "{shorten(value)}" is neither pass nor fail. '
                    f"Ingest again with --threshold {name}=NUMBER, or with --pass and --fail."
                )
            elif is_human and name in loose and len(loose) > 1:
                kept.notes.append(
                    f"People's score {name} was left out, being one of several. "
                    f"Write criteria/{name}.yaml, and ingest again."
                )
            elif answers := self._of_stored_traces(workspace, name, path, kept):
                try:
                    if is_human:
                        kept.labels += import_labels(workspace, answers, criterion).added
                    else:
                        grader = grader_name(workspace, name)
                        is_new = grader not in workspace.grader_names()
                        kept.graders[grader] = import_verdicts(
                            workspace, answers, grader, None, criterion if is_new else None
                        ).added
                except JudgeflowError as error:
                    kept.notes.append(shorten(str(error), 500))
        return kept

    def _of_stored_traces(self, workspace: Workspace, name: str, path: Path, kept: Kept) -> Answers | None:
        """Each one's last. A file of scores may reach further than the traces that were exported."""
        last = {(row["trace_id"], row["annotator"]): row for row in _read(path)}
        with workspace.connect() as connection:
            connection.register("scored", pa.table({"trace_id": [trace_id for trace_id, _ in last]}))
            stored = {
                row["trace_id"]
                for row in rows(connection, "SELECT trace_id FROM traces SEMI JOIN scored USING (trace_id)")
            }
        known = [row for row in last.values() if row["trace_id"] in stored]
        if len(known) < len(last):
            kept.notes.append(f"Scores of {name} on traces that are not stored, left out: {len(last) - len(known):,}.")
        path.write_text("".join(json.dumps(row) + "\n" for row in known), encoding="utf-8")
        return Answers(File(path, f"the score {name}")) if known else None


def grader_name(workspace: Workspace, score: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", score).strip("-_.")[:90] or "score"
    is_taken = name in workspace.grader_names() and load_grader(workspace, name).config.kind != "recorded"
    return f"{name}-logged" if is_taken else name


def _read(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8") as lines:
        yield from map(json.loads, lines)
