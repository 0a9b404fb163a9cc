"""The schema that a judge answers in, and the reading of its reply."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from judgeflow.errors import shorten
from judgeflow.project.json_schema import Schema, compile_schema, first_problem, read_schema
from judgeflow.project.sources import Sources
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.records import Answer, CannotGrade

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

# A field named "reasoning" or "thinking" can draw a refusal, so this one is "evidence".
_EVIDENCE = {"type": "string", "minLength": 20, "description": "What in the material decides the outcome."}


def default_schema(categories: list[str]) -> Schema:
    """Models write properties in order, so the evidence comes before the answer that rests on it."""
    properties: Schema = {"evidence": _EVIDENCE}
    if categories:
        properties["category"] = {"type": "string", "enum": categories}
    properties["outcome"] = {"type": "string", "enum": ["pass", "fail"]}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class ReplyFormat:
    def __init__(self, file: str | None, criterion: Criterion, sources: Sources) -> None:
        self._criterion = criterion
        self._sources = sources
        self.schema = read_schema(file, sources) if file else default_schema(list(criterion.categories))
        # The default's categories belong to the rule, so that editing them names the rule alone.
        self.identity = _order_free(self.schema if file else default_schema([]))

    @cached_property
    def validator(self) -> "Validator":
        validator = compile_schema(self.schema, self._sources, {"enum": _enum_in_any_case})
        if "outcome" not in self.schema.get("properties", {}):
            raise self._sources.error('its schema has no "outcome" property. Add one that is "pass" or "fail".')
        return validator

    def read(self, text: str) -> Answer:
        try:
            reply = json.loads(text, parse_constant=int)  # `int` refuses NaN, which JSON does not have
        except (ValueError, RecursionError) as error:
            raise CannotGrade("not_json", f'The reply is not JSON: "{shorten(text)}"') from error
        problem = first_problem(self.validator, reply) if isinstance(reply, dict) else "it is not an object"
        if problem:
            raise CannotGrade("schema", f"The reply misses the schema: {problem}")
        given = str(reply.pop("outcome", None)).lower()
        if given not in ("pass", "fail", "true", "false"):
            raise CannotGrade("schema", f'The reply\'s outcome is "{shorten(given)}", not pass or fail.')
        outcome: Any = "pass" if given in ("pass", "true") else "fail"
        category, evidence = reply.pop("category", None), reply.pop("evidence", None)
        return Answer(
            outcome=outcome,
            category=None if category is None else self._category(str(category), outcome),
            evidence=evidence if evidence is None or isinstance(evidence, str) else json.dumps(evidence),
            details=reply,
        )

    def _category(self, given: str, outcome: str) -> str:
        if not self._criterion.categories:
            return given
        category = self._criterion.category_named(given)
        if category is None:
            raise CannotGrade("schema", f"The reply's category \"{shorten(given)}\" is not one of the criterion's.")
        if self._criterion.categories[category] != outcome:
            raise CannotGrade("contradiction", f'The reply says {outcome}, but its category is "{category}".')
        return category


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
