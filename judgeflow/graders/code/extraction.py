"""Taking the part of a text that a check is about, in SQL."""

import re
from collections.abc import Sequence

import duckdb

from judgeflow.graders import fences, thinking
from judgeflow.graders.code import boxes
from judgeflow.graders.code.patterns import Pattern
from judgeflow.graders.scan import Check, quoted
from judgeflow.schemas.checks import Extraction
from judgeflow.sql import literal

SPACE = r"\s\p{Z}\x{b}\x{85}"


def extracted(check: Check, text: str, steps: Sequence[Extraction]) -> str:
    for step in steps:
        wanted, sql = _extract(check, text, step)
        part = check.let(sql)
        check.fail_if(f"{part} IS NULL", f"{literal(f'Found no {wanted} in ')} || {quoted(text)} || '.'")
        text = part
    return text


def _extract(check: Check, text: str, step: Extraction) -> tuple[str, str]:
    if step.regex is not None:
        return f"match of {step.regex}", Pattern(step.regex, check.refuse).group(check, text, step.group, step.match)
    if step.json_path is not None:
        return f"JSON with {step.json_path}", _json_path(check, text, step.json_path)
    if step.css is not None:
        from judgeflow.graders.code.page import selected  # with its parser

        wanted = f"element {step.css}" + (f" with the attribute {step.attribute}" if step.attribute else "")
        return wanted, selected(check, text, step)
    if step.take == "after_thinking":
        return "answer after the thinking", after_thinking(check, text)
    if step.take == "last_line":
        return "line", _last_line(text)
    if step.take == "code_block":
        return "code block", _code_block(check, text)
    return "\\boxed{}", _boxed(check, text)


def after_thinking(check: Check, text: str) -> str:
    """A chat template may have opened the thinking itself, so a closing mark alone ends a block too."""
    without_blocks = f"regexp_replace({text}, {literal(f'(?s){thinking.OPENS}.*?{thinking.CLOSES}')}, '', 'g')"
    rest = f"regexp_replace({without_blocks}, {literal(f'(?s)^.*{thinking.CLOSES}')}, '')"
    answer = check.let(f"CASE WHEN regexp_matches({text}, {literal(thinking.EITHER)}) THEN {rest} END")
    return f"""CASE WHEN {answer} IS NULL THEN {text}
        WHEN NOT regexp_matches({answer}, {literal(thinking.OPENS)}) THEN nullif({_trimmed(answer)}, '') END"""


def _last_line(text: str) -> str:
    line = literal(rf"[^{SPACE}][^\n]*[{SPACE}]*$")
    return f"nullif({_trimmed(f'regexp_extract({text}, {line})')}, '')"


def _code_block(check: Check, text: str) -> str:
    """JSON that was asked for in a block often comes bare."""
    pattern = literal(fences.BLOCK.format(end=r"\z"))
    last = check.let(f"regexp_extract_all({text}, {pattern})[-1]")
    code = ", ".join(f"regexp_extract({last}, {pattern}, {group})" for group in fences.CODE_GROUPS)
    is_json = rf"regexp_matches({text}, '^\s*[\[{{]') AND json_valid({text})"
    return f"CASE WHEN {is_json} THEN {_trimmed(text)} WHEN {last} IS NOT NULL THEN concat({code}) END"


def _boxed(check: Check, text: str) -> str:
    """Only the last box is the answer, even when it was cut off and an earlier one is whole."""
    first, *others = map(literal, boxes.COMMANDS)
    for command in others:
        text = f"replace({text}, {command}, {first})"
    last = check.let(f"string_split({text}, {first})[2:][-1]")
    braced = literal(rf"(?s)^\s*\{{{boxes.INSIDE_BRACES}\}}")
    bare = literal(rf"^(?: +(?:{boxes.WITHOUT_BRACES})|{boxes.TOUCHING})")
    box = check.let(_trimmed(f"regexp_extract({last}, {braced})"))
    return f"CASE WHEN {box} <> '' THEN trim({box}[2:-2]) ELSE nullif(ltrim(regexp_extract({last}, {bare})), '') END"


def _json_path(check: Check, text: str, path: str) -> str:
    full = literal(path if re.match(r"[$/]", path) else f"$.{path}")
    try:
        [(kind,)] = check.scan.connection.sql(f"SELECT typeof(json_extract_string('{{}}', {full}))").fetchall()
    except duckdb.Error:
        kind = None
    if kind != "VARCHAR":
        raise check.refuse(f'"{path}" is not the path of one JSON value. Write it like $.items[0].name.')
    unfenced = check.let(f"CASE WHEN NOT json_valid({text}) THEN {text} END")
    block = _code_block(check, check.let(after_thinking(check, unfenced)))
    value = check.let(f"CASE WHEN {unfenced} IS NULL THEN {text} ELSE {block} END")
    return f"CASE WHEN json_valid({value}) THEN json_extract_string({value}, {full}) END"


def _trimmed(text: str) -> str:
    return f"regexp_replace(regexp_replace({text}, {literal(f'[{SPACE}]+$')}, ''), {literal(f'^[{SPACE}]+')}, '')"
