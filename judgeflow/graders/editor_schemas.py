"""JSON Schemas of a project's files, generated from the models, for editors to complete them."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from pydantic.json_schema import models_json_schema

from judgeflow.graders.load import KINDS
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.project import ProjectConfig
from judgeflow.schemas.speech import TranscriberConfig


def write_editor_schemas(folder: Path) -> list[Path]:
    schemas = {
        "judgeflow": ProjectConfig.model_json_schema(),
        "criterion": Criterion.model_json_schema(),
        "grader": _grader_schema(),
        "transcriber": TranscriberConfig.model_json_schema(),
    }
    for name, schema in schemas.items():
        (folder / f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n", encoding="utf-8")
    return [folder / f"{name}.json" for name in schemas]


@cache
def _grader_schema() -> dict[str, Any]:
    models = {name: kind.config_model for name in KINDS.names() if (kind := KINDS.get(name))}
    references, shared = models_json_schema([(model, "validation") for model in models.values()])
    return {
        "type": "object",
        "required": ["kind"],
        "properties": {"kind": {"enum": list(models)}},
        "allOf": [
            {"if": {"properties": {"kind": {"const": name}}}, "then": references[model, "validation"]}
            for name, model in models.items()
        ],
        **shared,
    }
