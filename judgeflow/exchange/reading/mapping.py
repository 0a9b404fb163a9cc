"""Which column of a file holds which field."""

import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence

from judgeflow.errors import JudgeflowError, shorten, suggest
from judgeflow.exchange.reading.column import Column
from judgeflow.exchange.reading.records import spelling
from judgeflow.exchange.reading.table import Table
from judgeflow.sql import literal

_OTHER_NAMES = {"trace_id": ("id",), "note": ("notes", "comment", "comments")}
# These are only ever suggested: in one file "answer" is the output, and in the next the reference.
_LIKELY = {
    "input": "question|prompt|query|instruction|request|problem",
    "output": "answer|response|completion|prediction|reply|generation|result|text",
    "reference": "(gold|expected|target|ideal|groundtruth|reference).*",
    "messages": "conversations?|transcript|trajectory|history|chat|turns|contents",
    "attachments": "(audio|recording|video|wav)(path|file|filepath|filename)?",
    "annotator": "(annotator|rater|label+er|reviewer|worker|coder)(id|name|email)?|completedby",
    "outcome": "label|verdict|result|grade|pass(ed|/?fail)?\\??|human|rating|correct\\??|score",
}
# "id" as a word of its own, so that "valid" and "paid" are none.
_AN_ID = re.compile(
    r"(?i:(.*[\W_])?(id|uu?id|guid)|(trace|run|item|row|record|sample|example|case|test|span|request|response|doc"
    r"|document|msg|message|event|entry|log|call|job|ticket|order|query|instance|problem|eval|q|s)(id|uuid))"
    r"|.*[a-z](Id|ID|Uuid|UUID)"
)
_ID_OF_A_GROUP = re.compile("(task|question|user|session|conversation|thread|group|prompt|model|annotation)id")


def map_columns(table: Table, fields: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Field to column. A column named like its field needs no choosing, and an empty choice leaves it out."""
    by_spelling = {spelling(field): field for field in fields}
    for field in chosen:
        if spelling(field) not in by_spelling:
            raise JudgeflowError(f'--map {field}=...: there is no field "{field}". {suggest(field, fields)}')
    chosen = {by_spelling[spelling(field)]: name for field, name in chosen.items()}
    mapped = {field: column_named(table, name) for field, name in chosen.items() if name}
    for field in (field for field in fields if field not in chosen):
        found = (_find(table, name) for name in (field, *_OTHER_NAMES.get(field, ())))
        if column := next((one for one in found if one and one not in mapped.values()), None):
            mapped[field] = column
    return {field: mapped[field] for field in fields if field in mapped}


def column_named(table: Table, name: str) -> str:
    """A path such as `response.choices[0].text` is added to the table as a column."""
    if column := _find(table, name):
        return column
    top, *keys = re.findall(r"[^.\[\]]+", name.removeprefix("$.")) or [""]
    if not keys or not (column := _find(table, top)):
        raise JudgeflowError(f'{table.file} has no column "{name}". {suggest(name, table.columns)}')
    path = "$" + "".join(
        f"[{key}]" if re.fullmatch(r"-?\d+", key) else f".{json.dumps(key, ensure_ascii=False)}" for key in keys
    )
    text = table.columns[column].text
    table.columns[name] = Column(
        f"nullif(CASE WHEN json_valid({text}) THEN json_extract({text}, {literal(path)}) END, 'null')", "JSON"
    )
    table.nested.add(name)
    return name


def answer_columns(table: Table, names: Sequence[str]) -> list[str]:
    """Those that --human and --judge name."""
    found = [column_named(table, name) for name in names]
    if twice := next((column for column in found if found.count(column) > 1), None):
        raise JudgeflowError(f"--human and --judge name the column {twice} twice. Name it once.")
    return found


def likely(table: Table, field: str) -> str | None:
    if field == "trace_id":
        ids = (name for name in table.columns if _AN_ID.fullmatch(name) and name != likely(table, "annotator"))
        return next((name for name in ids if not _ID_OF_A_GROUP.fullmatch(spelling(name))), None)
    return next((name for name in table.columns if re.fullmatch(_LIKELY.get(field, ""), spelling(name))), None)


def annotator_column(table: Table, chosen: Mapping[str, str], answers: Collection[str]) -> str | None:
    """Who gave each row's label: the column that was chosen, else `annotator`, else one such as `rater`."""
    named = {field: name for field, name in chosen.items() if spelling(field) == "annotator"}
    found = map_columns(table, ["annotator"], named).get("annotator")
    if not found and not named:
        found = likely(table, "annotator")
    return None if found in answers else found


def require(table: Table, mapped: Mapping[str, str], command: str, *alternatives: str) -> None:
    if mapped.keys() & alternatives:
        return
    wanted = ("input", "output", "reference", "messages", "attachments") if command == "ingest" else ("outcome",)
    guesses = {field: name for field in ["trace_id", *wanted] if field not in mapped and (name := likely(table, field))}
    guesses |= {} if guesses.keys() & {*alternatives, "attachments"} else {alternatives[0]: "COLUMN"}
    options = " ".join(f"--map {shlex.quote(f'{field}={name}')}" for field, name in guesses.items())
    raise JudgeflowError(
        f"{table.file} has no {' or '.join(alternatives[:3])} column. Its columns are: "
        f"{shorten(', '.join(table.columns), 600)}.\n"
        f"Say which holds what, as in: judgeflow {command} {shlex.quote(table.file.name)} {options}"
    )


def _find(table: Table, name: str) -> str | None:
    if name in table.columns:
        return name
    alike = [column for column in table.columns if spelling(column) == spelling(name)]
    if len(alike) > 1:
        raise JudgeflowError(f"{table.file}: {' and '.join(alike)} could both be {name}. Choose one with --map.")
    return alike[0] if alike else None
