"""Label Studio's exports: JSON, JSON-MIN and CSV. A task is a trace, and each annotation is one person's label."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any

from judgeflow.exchange.importers.base import Importer, Record, Score, each_record
from judgeflow.exchange.reading.files import File
from judgeflow.json_text import unpacked
from judgeflow.progress import warn

_OF_AN_ANNOTATION = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"}
_ANSWERS = ("choices", "rating", "number", "taxonomy", "selected")
_LONGEST_CHOICE, _MOST_CHOICES = 40, 10


class LabelStudio(Importer):
    names_fields = False

    def recognises(self, first: Sequence[Record]) -> bool:
        is_flat = any({"id", "annotation_id", "annotator", "lead_time"} <= row.keys() for row in first)
        return is_flat or _is_task(first[0])

    def read(self, files: Sequence[File]) -> Iterator[Record | Score]:
        for file in files:
            export = _Export(file)
            if not export.questions and any(row.get("annotator") for row in export.rows):
                warn(f"{file} does not show which column holds the annotations. Name it with --human COLUMN.")
            yield from (task for task, _ in groupby(export.rows, export.task))
            for row in export.rows:
                for name in (name for name in export.questions if row.get(name) not in (None, "")):
                    yield Score(_trace_id(row), name, row[name], export.note(row), annotator=str(row["annotator"]))
            yield from export.predictions

    def keeps(self, columns: Collection[str]) -> bool:
        return not {"annotations", "data"} & set(columns)

    def sheet(self, file: File, *, names_answers: bool) -> Iterator[Record] | None:
        export = _Export(file)
        if not names_answers or len(export.questions) != 1:
            return iter(export.rows)
        return (row | {"outcome": row.get(export.questions[0]), "note": export.note(row)} for row in export.rows)


class _Export:
    """`rows` has one for each annotation, or for a task with none. `questions` and `notes` name its controls."""

    def __init__(self, file: File) -> None:
        self.rows: list[Record] = []
        self.predictions: list[Score] = []
        self._kinds: dict[str, str] = {}
        for record in each_record([file]):
            self.rows += self._rows_of(record) if _is_task(record) else [_flat(record)]
        kinds = self._kinds or _controls(self.rows)
        self.questions = [name for name, kind in kinds.items() if kind != "text"]
        self._notes = [name for name, kind in kinds.items() if kind == "text"]
        self._of_annotations = {*kinds, *_OF_AN_ANNOTATION}
        self.rows = _latest(self.rows)

    def task(self, row: Record) -> Record:
        return {key: value for key, value in row.items() if key not in self._of_annotations}

    def note(self, row: Record) -> str | None:
        return "\n".join(str(row[name]) for name in self._notes if row.get(name)) or None

    def _rows_of(self, task: Record) -> list[Record]:
        data, rows = {"id": task.get("id"), **task["data"]}, []
        for one in task.get("annotations") or ():
            if not one.get("was_cancelled"):
                who = one.get("completed_by")
                about = {
                    "annotator": who.get("email") or who.get("id") if isinstance(who, dict) else who or "label-studio"
                }
                answers = _answers(one)
                self._kinds |= {name: kind for name, (kind, _) in answers.items()}
                rows.append(
                    data
                    | about
                    | {name: value for name, (_, value) in answers.items()}
                    | {"updated_at": one.get("updated_at")}
                )
        for one in (one for one in task.get("predictions") or () if isinstance(one, dict)):
            self.predictions += [
                Score(_trace_id(data), one.get("model_version") or name, value, part=name)
                for name, (kind, value) in _answers(one).items()
                if kind != "text"
            ]
        return rows or [data]


def _is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def _trace_id(row: Record) -> str:
    return str(row.get("trace_id") or row["id"]).strip()


def _answers(annotation: Record) -> dict[str, tuple[str, Any]]:
    """By control: its kind and its value. Regions of a text or an image answer no question about the whole."""
    found = {}
    for result in annotation.get("result") or ():
        value = result.get("value") or {}
        kind = next((key for key in (*_ANSWERS, "text") if key in value), None)
        if kind and "start" not in value and "x" not in value:
            found[result["from_name"]] = kind, _joined(value[kind])
    return found


def _joined(value: Any) -> Any:
    return "\n".join(str(_joined(one)) for one in value) if isinstance(value, list) else value


def _flat(row: Record) -> Record:
    """Several choices or notes, and a rating, are JSON in their cell."""

    def plain(cell: Any) -> Any:
        value = unpacked(cell)
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
        is_answer = isinstance(value, dict) and len(value) == 1 and value.keys() & {*_ANSWERS, "text"}
        return _joined(*value.values()) if is_answer and not isinstance(value.get("text"), str) else cell

    return {name: plain(cell) for name, cell in row.items() if cell != "" or name not in _OF_AN_ANNOTATION}


def _controls(rows: list[Record]) -> dict[str, str]:
    """A flat export does not say which columns people filled in. Those differ within a task, or need an annotator."""
    by_task = defaultdict(list)
    for row in rows:
        by_task[row["id"]].append(row)
    unannotated, found = [row for row in rows if not row.get("annotator")], {}
    for name in dict.fromkeys(name for row in rows for name in row if name not in _OF_AN_ANNOTATION):
        given = [str(row[name]) for row in rows if row.get(name) not in (None, "")]
        differs = any(len({str(row.get(name)) for row in same}) > 1 for same in by_task.values())
        if given and (differs or (unannotated and all(row.get(name) in (None, "") for row in unannotated))):
            is_choice = len(set(given)) <= _MOST_CHOICES and max(map(len, given)) <= _LONGEST_CHOICE
            is_usual = 2 * len(given) > len(rows) - len(unannotated)
            found[name] = "choices" if is_choice and is_usual and not any(one[-1] in ".!?" for one in given) else "text"
    return found


def _latest(rows: list[Record]) -> list[Record]:
    """A person who annotated a task twice meant the second."""
    ordered = sorted(rows, key=lambda row: str(row.get("updated_at")))
    latest = {(str(row["id"]), _trace_id(row), row.get("annotator")): row for row in ordered}
    return [row for row in rows if latest[str(row["id"]), _trace_id(row), row.get("annotator")] is row]
