"""The text that a check reads, and the references that it compares with."""

import re
from collections.abc import Sequence

import duckdb

from judgeflow.graders.code.patterns import Pattern
from judgeflow.graders.scan import Check, quoted
from judgeflow.schemas.checks import Compares, Extraction, ReadsField
from judgeflow.sql import literal

SPACE = r"\s\p{Z}\x{b}\x{85}"
_BRACE_DEPTH = 8
_CODE_BLOCK = r"(?ms)^[ \t]*```[^\n`]*\n(.*?)\r?\n?^[ \t]*```[ \t]*\r?$"


def field(check: Check, name: str) -> str:
    """A field as text. A trace that lacks it gets an error verdict."""
    if name == "reference":
        value = check.let("array_to_string(reference, chr(10))")
    elif name.partition(".")[0] in ("metadata", "state", "messages"):
        value = check.let(f"({_json(name)} ->> '$')")
    else:
        value = name
    check.error_if(f"{value} IS NULL", "missing_field", literal(f"This trace has no {name}."))
    return value


def subject(check: Check, config: ReadsField) -> str:
    """What the check is about. Text without the part to extract fails, whether or not the check is negated."""
    text = field(check, config.field)
    for step in config.extract:
        wanted, sql = _extract(check, text, step)
        part = check.let(sql)
        check.fail_if(f"{part} IS NULL", f"{literal(f'Found no {wanted} in ')} || {quoted(text)} || '.'")
        text = part
    return text


def references(check: Check, config: Compares, *, lists_are_several: bool = True) -> str:
    """A list of texts, any of which is right."""
    if config.value:
        return texts(config.value)
    if config.against == "reference":
        check.error_if("reference IS NULL", "missing_field", literal("This trace has no reference."))
        return "reference"
    text = field(check, config.against)
    if "." not in config.against or not lists_are_several:
        return f"[{text}]"
    value = _json(config.against)
    several = f"""list_filter(from_json({value}, '["VARCHAR"]'), lambda r: r IS NOT NULL)"""
    found = check.let(f"CASE WHEN json_type({value}) = 'ARRAY' THEN {several} ELSE [{text}] END")
    check.error_if(f"len({found}) = 0", "missing_field", literal(f"This trace's {config.against} is empty."))
    return found


def texts(values: Sequence[str]) -> str:
    return f"[{', '.join(map(literal, values))}]::VARCHAR[]"


def expected(found: str) -> str:
    """SQL that names the references in evidence."""
    others = f"CASE WHEN len({found}) > 1 THEN ' or ' || (len({found}) - 1) || ' more' ELSE '' END"
    return f"{quoted(f'({found})[1]')} || {others}"


def pointer(*keys: str) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def _json(name: str) -> str:
    column, *keys = name.split(".")
    if len(keys) < 2:
        return f"json_extract({column}, {pointer(*keys)})" if keys else column
    # A flattened export has a column that is really named "a.b".
    return f"coalesce(json_extract({column}, {pointer(*keys)}), json_extract({column}, {pointer('.'.join(keys))}))"


def _extract(check: Check, text: str, step: Extraction) -> tuple[str, str]:
    if step.regex is not None:
        return f"match of {step.regex}", Pattern(step.regex, check.refuse).group(check, text, step.group, step.match)
    if step.json_path is not None:
        return f"JSON with {step.json_path}", _json_path(check, text, step.json_path)
    if step.take == "last_line":
        line = rf"[^{SPACE}](?:[^\n]*[^{SPACE}])?"
        return "line", f"regexp_extract_all({text}, {literal(line)})[-1]"
    if step.take == "code_block":
        return "code block", f"regexp_extract_all({text}, {literal(_CODE_BLOCK)}, 1)[-1]"
    inside = r"(?:\\.|[^{}\\])*"
    for _ in range(_BRACE_DEPTH):
        inside = rf"(?:\\.|[^{{}}\\]|\{{{inside}\}})*"
    # Only the last box is the answer, even when it was cut off and an earlier one is whole.
    last, box = f"string_split({text}, '\\boxed')[2:][-1]", literal(rf"(?s)^\s*\{{({inside})\}}")
    return "\\boxed{}", f"trim(regexp_extract_all({last}, {box}, 1)[1])"


def _json_path(check: Check, text: str, path: str) -> str:
    full = literal(path if re.match(r"[$/]", path) else f"$.{path}")
    try:
        [(kind,)] = check.scan.connection.sql(f"SELECT typeof(json_extract_string('{{}}', {full}))").fetchall()
    except duckdb.Error:
        kind = None
    if kind != "VARCHAR":
        raise check.refuse(f'"{path}" is not the path of one JSON value. Write it like $.items[0].name.')
    return f"CASE WHEN json_valid({text}) THEN json_extract_string({text}, {full}) END"
