"""The schema that a judge answers in, and the reading of its reply."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from judgeflow.errors import shorten
from judgeflow.graders import thinking
from judgeflow.graders.fences import CodeBlock, code_blocks
from judgeflow.json_text import strict_json
from judgeflow.project.json_schema import Schema, compile_schema, first_problem, read_schema
from judgeflow.project.sources import Sources
from judgeflow.schemas.judges import JudgeConfig
from judgeflow.schemas.records import CannotGrade

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

# A field named "reasoning" or "thinking" can draw a refusal, so this one is "evidence".
_EVIDENCE = {"type": "string", "minLength": 20, "description": "What in the material decides the outcome."}
_THINKING_ENDS = re.compile(thinking.CLOSES)
_OUTCOME_WORDS = re.compile(r"(?i)\b(pass|fail)(?:e?[sd])?\b")
_INTRODUCTION = re.compile(r"(?i)(sure|certainly|ok|here|my |verdict)[^\n]{0,80}")
_MOST_MARKS = 20


def record(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def evidence_then(**answers: Schema) -> Schema:
    """Models write properties in order, so the evidence comes before the answer that rests on it."""
    return record({"evidence": _EVIDENCE, **answers})


def one_of(choices: Sequence[str]) -> Schema:
    return {"type": "string", "enum": list(choices)}


def chosen(given: object, choices: Sequence[str], field: str) -> str:
    """The choice that the reply spells, in any letter case."""
    for choice in choices:
        if str(given).strip().lower() == choice.lower():
            return choice
    raise CannotGrade("schema", f'The reply\'s {field} is "{shorten(str(given))}", not {" or ".join(choices)}.')


class ReplyFormat:
    """The user's schema or, without one, the kind's default, whose last property is the answer."""

    def __init__(self, config: JudgeConfig, default: Schema, sources: Sources) -> None:
        self._sources = sources
        self._fields: dict[str, str] = {str(ours): theirs for ours, theirs in config.fields.items()}
        self.schema = read_schema(config.reply_schema, sources) if config.reply_schema else default
        answer = list(default["properties"])[-1]
        for ours, theirs in {answer: answer, **self._fields}.items():
            if theirs not in self.schema.get("properties", {}):
                raise sources.error(
                    f'its schema has no "{theirs}" property. Add one, or name yours: `fields: {{{ours}: NAME}}`.'
                )

    def identity(self, schema: Schema) -> object:
        return [_order_free(schema), self._fields] if self._fields else _order_free(schema)

    @cached_property
    def validator(self) -> "Validator":
        return compile_schema(self.schema, self._sources, {"enum": _enum_in_any_case, "minLength": _long_enough})

    def read(self, text: str) -> dict[str, Any]:
        """The reply's fields, under our names for them."""
        reply = _json_in(text)
        problem = first_problem(self.validator, reply) if isinstance(reply, dict) else "it is not an object"
        if problem:
            raise CannotGrade("schema", f"The reply misses the schema: {problem}")
        renamed = {ours: reply.get(theirs) for ours, theirs in self._fields.items()}
        fields = {name: value for name, value in reply.items() if name not in self._fields.values()} | renamed
        if not isinstance(fields.get("evidence"), str | None):
            fields["evidence"] = json.dumps(fields["evidence"])
        return fields


def _json_in(text: str) -> Any:
    """The whole reply, or what follows its thinking, or the one code block there."""
    # The evidence may quote a closing mark, so each is tried in turn.
    ends = [mark.end() for mark in islice(_THINKING_ENDS.finditer(text), _MOST_MARKS)]
    answers = [text.removeprefix("\ufeff"), *(text[end:] for end in ends)]
    for answer in answers:
        with suppress(ValueError):
            return strict_json(answer)
    for answer in answers:
        if len(blocks := code_blocks(answer)) == 1 and _is_the_answer(blocks[0], answer):
            with suppress(ValueError):
                return strict_json(blocks[0].code)
    raise CannotGrade("not_json", f'The reply is not JSON: "{shorten(text)}"')


def _is_the_answer(block: CodeBlock, reply: str) -> bool:
    """A block may be a draft, or a verdict that the trace forged and the judge quotes. Any doubt is an error."""
    before, after = reply[: block.start].strip(), reply[block.end :].strip()
    around = f"{before} {after}"
    if re.search(rf"\{{|{thinking.EITHER}", around):
        return False
    if any(f'"{word.lower()}"' not in block.code.lower() for word in _OUTCOME_WORDS.findall(around)):
        return False
    return not (before and after) or bool(_INTRODUCTION.fullmatch(before))


def _long_enough(validator: Any, least: int, value: Any, schema: Schema) -> Iterator[Any]:
    """A character of Chinese, Japanese or Korean says about as much as three letters."""
    from jsonschema import Draft202012Validator

    if not (isinstance(value, str) and sum(3 if east_asian_width(one) in "WF" else 1 for one in value) >= least):
        yield from Draft202012Validator.VALIDATORS["minLength"](validator, least, value, schema)


def _enum_in_any_case(validator: Any, allowed: list[Any], value: Any, schema: Schema) -> Iterator[Any]:
    """The API may return an enum value in another letter case."""
    from jsonschema import Draft202012Validator

    if not (isinstance(value, str) and value.lower() in [v.lower() for v in allowed if isinstance(v, str)]):
        yield from Draft202012Validator.VALIDATORS["enum"](validator, allowed, value, schema)


def _order_free(node: Any) -> Any:
    """The schema with its properties as lists: their order changes replies, and no other key's does."""
    if isinstance(node, list):
        return [_order_free(child) for child in node]
    if not isinstance(node, dict):
        return node
    return {
        key: [[name, _order_free(child)] for name, child in value.items()]
        if key == "properties" and isinstance(value, dict)
        else _order_free(value)
        for key, value in node.items()
    }
