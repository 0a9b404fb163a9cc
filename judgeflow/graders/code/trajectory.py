"""Constraints over a run's tool calls. Each is SQL for what broke it, or NULL. Steps are those of the view."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from judgeflow.errors import shorten
from judgeflow.graders.code.fields import pointer
from judgeflow.graders.code.paths import protecting
from judgeflow.graders.scan import Check
from judgeflow.project.json_schema import first_problem
from judgeflow.schemas.checks import Earlier, ToolsConfig
from judgeflow.sql import in_python, literal

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

_NUMBERED = "list_transform(steps, lambda s, n: struct_insert(s, step := n))"
_READS_AS_ERROR = literal(r'(?i)^\s*(error\b|\{\s*"error"\s*:\s*(true|\{|"[^"]))')
_IS_ERROR = f"r.kind = 'tool_result' AND (r.is_error OR regexp_matches(r.content, {_READS_AS_ERROR}) IS TRUE)"
_PROSE_ARGUMENT = re.compile(r"content|text|body|message|description|^(old|new)", re.IGNORECASE)
_LONGEST_PATH = 1000
# Only a call has a tool name, so a name's place in this list is its step. Plain lists are much faster than structs.
_NAMES = "[s.tool_name FOR s IN steps]"


def call_count(check: Check) -> str:
    return check.let(f"list_count({check.let(_NAMES)})")


def violations(check: Check, config: ToolsConfig, validators: Mapping[str, "Validator"]) -> Iterator[str]:
    count, names = call_count(check), check.let(_NAMES)
    if config.forbid:
        step = check.let(f"least({', '.join(f'list_position({names}, {literal(tool)})' for tool in config.forbid)})")
        yield f"'Step ' || {step} || ' calls ' || {names}[{step}] || ', which is forbidden.'"
    for tool in config.require:
        called = f"list_contains({names}, {literal(tool)})"
        yield f"CASE WHEN NOT {called} THEN {literal(f'{tool} is never called.')} END"
    if config.min_calls is not None:
        yield f"CASE WHEN {count} < {config.min_calls} THEN {count} || ' calls are fewer than {config.min_calls}.' END"
    if config.max_calls is not None:
        over = f"[n FOR name, n IN {names} IF name NOT NULL][{config.max_calls + 1}]"
        said = f"{count} || ' calls are more than {config.max_calls}, from step ' || {over} || '.'"
        yield f"CASE WHEN {count} > {config.max_calls} THEN {said} END"
    for tool, required in config.require_before.items():
        yield from (_out_of_order(check, tool, earlier) for earlier in required)
    for tool, follower in config.require_after.items():
        last, checked = (
            f"list_filter({_calls(check)}, lambda c: c.tool_name = {literal(t)})[-1]" for t in (tool, follower)
        )
        problem = _naming(last, literal(f", and no {follower} follows."))
        yield f"CASE WHEN {last}.step > coalesce({checked}.step, 0) THEN {problem} END"
    if config.max_repeats is not None:
        yield _repeated(check, config.max_repeats)
    if validators or config.protected_paths:
        yield _bad_arguments(check, config, validators)
    if config.max_tool_errors is not None:
        failed = f"list_filter({check.let(_NUMBERED)}, lambda r: {_IS_ERROR})[{config.max_tool_errors + 1}]"
        yield f"'Step ' || {failed}.step || ' is tool error number {config.max_tool_errors + 1}.'"
    if config.finished:
        yield _unfinished(check)


def _calls(check: Check) -> str:
    return check.let(f"list_filter({check.let(_NUMBERED)}, lambda s: s.kind = 'tool_call')")


def _naming(call: str, problem: str) -> str:
    return f"'Step ' || {call}.step || ' calls ' || {call}.tool_name || {problem}"


def _first(check: Check, condition: str, problem: str) -> str:
    return _naming(check.let(f"list_filter({_calls(check)}, lambda c: {condition})[1]"), problem)


def _out_of_order(check: Check, tool: str, earlier: Earlier) -> str:
    def argument(call: str, name: str) -> str:
        return f"TRY(json_extract_string({call}.tool_arguments, {pointer(*name.split('.'))}))"

    if not (earlier.same or earlier.succeeded):
        step, before = (
            check.let(f"list_position({check.let(_NAMES)}, {literal(one)})") for one in (tool, earlier.tool)
        )
        said = literal(f" calls {tool} with no earlier {earlier.tool}.")
        return f"CASE WHEN coalesce({before} >= {step}, true) THEN 'Step ' || {step} || {said} END"
    fits = [f"e.step < c.step AND e.tool_name = {literal(earlier.tool)}"]
    fits += [f"{argument('e', name)} = {argument('c', name)}" for name in earlier.same]
    if earlier.succeeded:
        # Loggers reuse call ids, so a call's result is the next one with its id.
        its = "r.kind = 'tool_result' AND r.tool_call_id IS NOT DISTINCT FROM e.tool_call_id"
        fits.append(f"NOT [{_IS_ERROR} FOR r IN steps[e.step:c.step] IF {its}][1]")
    found = f"len(list_filter({_calls(check)}, lambda e: {' AND '.join(fits)})) > 0"
    wanted = ("successful " if earlier.succeeded else "") + earlier.tool
    wanted += f" for the same {' and '.join(earlier.same)}" if earlier.same else ""
    condition = f"CASE WHEN c.tool_name = {literal(tool)} THEN NOT {found} END"
    return _first(check, condition, literal(f" with no earlier {wanted}."))


def _repeated(check: Check, most: int) -> str:
    arguments = "coalesce(TRY(json_normalize(c.tool_arguments))::VARCHAR, c.tool_arguments, '')"
    ordered = check.let(
        f"list_sort([{{tool_name: c.tool_name, given: {arguments}, step: c.step}} FOR c IN {_calls(check)}])"
    )
    same = " AND ".join(f"c.{part} = {ordered}[n - {most}].{part}" for part in ("tool_name", "given"))
    repeat = check.let(f"list_filter({ordered}, lambda c, n: n > {most} AND {same})[1]")
    return _naming(repeat, f"' with the same arguments more than {most} times.'")


def _unfinished(check: Check) -> str:
    last = check.let(f"list_filter({check.let(_NUMBERED)}, lambda s: s.role IN ('assistant', 'tool'))[-1]")
    error = "(metadata ->> 'error')"
    return f"""CASE
        WHEN lower({error}) NOT IN ('', 'false', '0') THEN 'The run ended in an error: ' || left({error}, 200)
        WHEN {last} IS NULL THEN 'The agent never answers.'
        WHEN {last}.kind <> 'text' OR trim({last}.content) = ''
            THEN 'The run ends at step ' || {last}.step || ' with no answer.'
    END"""


def _bad_arguments(check: Check, config: ToolsConfig, validators: Mapping[str, "Validator"]) -> str:
    def problem(tool: str, text: str) -> str | None:
        try:
            arguments = json.loads(text or "{}")
        except (ValueError, RecursionError):
            if tool in validators:
                return "arguments that are not JSON"
            arguments = text
        if tool in validators and (missed := first_problem(validators[tool], arguments)):
            return f"arguments that miss its schema: {missed}"
        if config.protected_paths and tool in (config.protect_from or [tool]):
            for path in _possible_paths(arguments):
                if glob := protecting(path, config.protected_paths):
                    return f"{shorten(path)}, which {glob} protects"
        return None

    def first(calls: str | None) -> str | None:
        found = ((step, tool, problem(tool, text)) for step, tool, text in json.loads(calls or "[]"))
        return next((f"Step {step} calls {tool} with {said}." for step, tool, said in found if said), None)

    calls = f"to_json([json_array(c.step, c.tool_name, c.tool_arguments) FOR c IN {_calls(check)}])::VARCHAR"
    return in_python(check.scan.connection, first, pa.string(), calls)


def _possible_paths(value: Any) -> Iterator[str]:
    """Each text, and each word of it, since a shell command names its paths among other words."""
    if isinstance(value, str):
        words = {value: None, **dict.fromkeys(re.split(r"""[\s"'`;|&<>()=,:*]+""", value))}
        yield from (word for word in words if 0 < len(word) <= _LONGEST_PATH)
    elif isinstance(value, dict):
        yield from _possible_paths([child for key, child in value.items() if not _PROSE_ARGUMENT.search(key)])
    elif isinstance(value, list):
        for child in value:
            yield from _possible_paths(child)
