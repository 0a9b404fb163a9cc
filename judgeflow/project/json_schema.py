"""A user's JSON Schema: checked once, and never allowed to reach the network."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.project.sources import Sources

if TYPE_CHECKING:
    from jsonschema.protocols import Validator

Schema = dict[str, Any]


def read_schema(file: str | Schema, sources: Sources) -> Schema:
    """From a file, or as written in the grader's own."""
    if isinstance(file, dict):
        return dict(json.loads(json.dumps(file), object_hook=_without_comment))
    try:
        schema = json.loads(sources.text(file), object_hook=_without_comment)
    except ValueError as error:
        raise JudgeflowError(f"{sources.path(file)} is not valid JSON: {error}") from error
    if not isinstance(schema, dict):
        raise JudgeflowError(f"{sources.path(file)} should hold a JSON Schema object.")
    return schema


def compile_schema(schema: Schema, sources: Sources, keywords: dict[str, Any] | None = None) -> "Validator":
    """A validator to reuse, which is 75 times faster than checking the schema at every call."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    draft = validators.validator_for(schema, default=Draft202012Validator)
    try:
        draft.check_schema(schema)
    except SchemaError as error:
        raise sources.error(f"its schema is not a valid JSON Schema: {error.json_path}: {error.message}") from error
    # The default registry would download a remote reference. An empty one cannot.
    registry: Registry[Any] = Registry()
    resolver = registry.resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except Unresolvable as error:
            raise sources.error(
                f'its schema refers to "{reference}", which is not in the schema. '
                "A remote $ref is never fetched: copy what it names into $defs."
            ) from error
    validator: Validator = validators.extend(draft, keywords or {})(schema, registry=registry)  # type: ignore[no-untyped-call]
    return validator


def first_problem(validator: "Validator", value: Any) -> str | None:
    from jsonschema.exceptions import best_match

    problem = best_match(validator.iter_errors(value))
    return f"{problem.json_path}: {shorten(problem.message, 200)}" if problem else None


def _without_comment(node: Schema) -> Schema:
    return {key: value for key, value in node.items() if key != "$comment"}


def _references(node: object) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("$ref"), str):
            yield node["$ref"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _references(child)
