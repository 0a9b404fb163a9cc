"""Changing a user's YAML file, and keeping its comments and its order."""

import io
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from judgeflow.errors import writing_to
from judgeflow.project.files import parse_yaml, read_text
from judgeflow.store.atomic import replace_file


def with_settings(text: str, changes: Mapping[str, Any]) -> str:
    """The text with these keys set. None takes a key out."""
    yaml, after, plain = YAML(), io.StringIO(), parse_yaml(text) or {}
    yaml.preserve_quotes, yaml.width = True, 1000
    yaml.indent(mapping=2, sequence=4, offset=2)
    changes = {key: value for key, value in changes.items() if plain.get(key) != value}
    if not changes:
        return text
    settings = yaml.load(text)
    if settings is None:  # it has only comments
        after.write(f"{text.rstrip()}\n".lstrip())
    settings = settings or {}
    _update(settings, changes)
    yaml.dump(settings, after)
    return after.getvalue()


def set_store(path: Path, store: str | None) -> None:
    """None stands for the project's own folder."""
    if (after := with_settings(before := read_text(path), {"store": store})) != before:
        with writing_to(path):
            replace_file(path, after)


def _update(settings: MutableMapping[Any, Any], changes: Mapping[str, Any]) -> None:
    for key, value in changes.items():
        old = settings.get(key)
        if value is None:
            settings.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(old, MutableMapping):
            _update(old, {**dict.fromkeys(old), **value})
        elif old != value:
            settings[key] = LiteralScalarString(value) if isinstance(value, str) and "\n" in value else value
