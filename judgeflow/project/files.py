"""Reading a user's text and YAML files into typed values."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode

from judgeflow.errors import JudgeflowError, shorten, suggest, writing_to

Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path) -> str:
    """The file's text with plain line ends."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise JudgeflowError(f"{path}: {error.strerror}. Check the name.") from error
    return data.decode(detect_encoding(data, str(path))).replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(data: bytes, name: str, given: str | None = None) -> str:
    """Among those that editors and spreadsheets write. A freer guess garbles short sheets."""
    from charset_normalizer import from_bytes

    if given:
        try:
            encoding = io.TextIOWrapper(io.BytesIO(), given).encoding
        except LookupError:
            raise JudgeflowError(f'There is no encoding "{given}". Name one such as cp1250 or shift_jis.') from None
    elif match := from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best():
        encoding = match.encoding
    else:
        raise JudgeflowError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


class _Spelt:
    """A number that remembers how it was typed, so that `007` and `1.10` can still be text."""

    text: str


class _SpeltInt(_Spelt, int):
    def __str__(self) -> str:
        return self.text


class _SpeltFloat(_Spelt, float):
    def __str__(self) -> str:
        return self.text


class _Constructor(SafeConstructor):
    def number(self, node: ScalarNode) -> _Spelt:
        is_int = str(node.tag).endswith(":int")
        value = _SpeltInt(self.construct_yaml_int(node)) if is_int else _SpeltFloat(self.construct_yaml_float(node))
        value.text = node.value
        return value


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.number)
_Constructor.add_constructor("tag:yaml.org,2002:float", _Constructor.number)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


@lru_cache(maxsize=256)
def parse_yaml(text: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    return yaml.load(text)


def read_yaml(path: Path) -> dict[str, Any]:
    return parse_settings(read_text(path), path)


def parse_settings(text: str, path: Path) -> dict[str, Any]:
    """YAML 1.2, in which `no` is text and `1e-9` a number. A repeated key is an error."""
    try:
        content = deepcopy(parse_yaml(text))
    except MarkedYAMLError as error:
        raise JudgeflowError(
            f"{path}, line {error.problem_mark.line + 1}: this is not valid YAML: {error.problem}. "
            "Indent with spaces, and put text that holds a colon or a backslash in single quotes."
        ) from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise JudgeflowError(f"{path} is not valid YAML: {shorten(str(error), 200)}") from error
    if content is not None and not isinstance(content, dict):
        raise JudgeflowError(f"{path} should hold lines of the form `key: value`.")
    return content or {}


def validate(model: type[Model], content: dict[str, Any], where: str | Path) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(model, problem) for problem in error.errors())
        raise JudgeflowError("\n".join(f"{where}: {problem}" for problem in problems)) from error


def _explain(model: type[BaseModel], problem: ErrorDetails) -> str:
    # Pydantic names the branch of a union that it tried, such as "list[str]", among the keys.
    keys = [str(key) for key in problem["loc"] if not re.search(r"\[|^constrained-|^str$", str(key))]
    path = ".".join(keys)
    if problem["type"] == "extra_forbidden":
        return f'unknown key "{path}". {suggest(keys[-1], _keys_under(model, keys[:-1]))}'
    if problem["type"] == "missing":
        return f'the key "{path}" is missing; add it.'
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if isinstance(problem["input"], dict):
        return f"{path}: {message}." if path else f"{message}."
    found = "empty" if problem["input"] is None else f'"{shorten(str(problem["input"]))}"'
    return f"{path} is {found}, but {message}." if "should" in message else f"{path} is {found}: {message}."


def _keys_under(model: type[BaseModel], path: list[str]) -> list[str]:
    for key in path:
        if field := {field.alias or name: field for name, field in model.model_fields.items()}.get(key):
            model = next(_models_in(field.annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def write_output(path: str | os.PathLike[str], text: str) -> None:
    """A file that the user asked for, with any folder that it lacks."""
    with writing_to(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8", errors="replace")
