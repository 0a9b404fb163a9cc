"""A reply's schema as Claude takes it. Replies are checked against the original."""

import json
from typing import Any

import anthropic

from judgeflow.project.sources import Sources


def sendable(schema: dict[str, Any], sources: Sources) -> dict[str, Any]:
    """Keywords that the API rejects are moved into descriptions."""
    # The SDK's transform keeps `$defs` and loses the older `definitions`.
    renamed = json.loads(json.dumps(schema).replace('"#/definitions/', '"#/$defs/'))
    if definitions := renamed.pop("definitions", None):
        renamed["$defs"] = {**renamed.get("$defs", {}), **definitions}
    try:
        return anthropic.transform_schema(renamed)
    except (ValueError, TypeError, AssertionError) as error:
        raise sources.error(f"the Anthropic API cannot take its schema: {error}") from error
