"""A declared option as the command line takes it, and what was typed as its value."""

from collections.abc import Mapping, Sequence
from dataclasses import MISSING, Field
from inspect import Parameter
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import typer

from judgeflow.errors import JudgeflowError
from judgeflow.schemas.declaring import option_of, plain_type

_HOW_TO_WRITE_A_THRESHOLD = "Write --threshold as SCORE=NUMBER, such as helpfulness=0.7."


def parameters_for(one: Field[Any]) -> list[Parameter]:
    """None for a field that is for Python alone, and two for --pass and --fail."""
    option = option_of(one.type)
    if option is None:
        return []
    if option.typed_as == "values":
        failing = typer.Option("--fail", metavar=option.metavar, help="Those that fail, such as 1,2,3.")
        return [
            _parameter("passing", list[str], typer.Option("--pass", metavar=option.metavar, help=option.help), None),
            _parameter("failing", list[str], failing, None),
        ]
    if option.typed_as in ("argument", "arguments"):
        info = typer.Argument(metavar=option.metavar, help=option.help)
    else:
        info = typer.Option(option.flag or f"--{one.name.replace('_', '-')}", metavar=option.metavar, help=option.help)
    default = Parameter.empty if one.default is MISSING else one.default
    if option.typed_as == "two":
        return [_parameter(one.name, tuple[str, str], info, default)]
    if option.typed_as in ("several", "pairs", "numbers") or get_origin(plain_type(one.type)) is Sequence:
        return [_parameter(one.name, list[str], info, default if default is Parameter.empty else None)]
    kinds = get_args(plain_type(one.type)) or [plain_type(one.type)]
    kind = next((kind for kind in kinds if kind in (bool, int, float)), str)
    return [_parameter(one.name, kind, info, default)]


def value_of(one: Field[Any], typed: Mapping[str, Any]) -> Any:
    option = option_of(one.type)
    if option is None:
        return one.default
    if option.typed_as == "values":
        return _outcomes(typed["passing"] or (), typed["failing"] or ()) or None
    given = typed[one.name]
    if given is None:
        return one.default
    if option.typed_as == "pairs":
        return _pairs(given, f"--{one.name}", option.metavar)
    return _thresholds(given) if option.typed_as == "numbers" else given


def _parameter(name: str, kind: Any, info: Any, default: Any) -> Parameter:
    annotation = Annotated[kind | NoneType if default is None else kind, info]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _pairs(typed: Sequence[str], flag: str, form: str | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in typed:
        name, equals, value = pair.partition("=")
        if not equals:
            raise JudgeflowError(f"{flag} {pair}: write it as {form}.")
        if pairs.setdefault(name.strip(), value.strip()) != value.strip():
            raise JudgeflowError(f"{flag} names {name} twice. Give it once.")
    return pairs


def _thresholds(pairs: Sequence[str]) -> dict[str, float]:
    try:
        given = {(name, float(least)) for name, _, least in (pair.rpartition("=") for pair in pairs)}
    except ValueError:
        raise JudgeflowError(_HOW_TO_WRITE_A_THRESHOLD) from None
    if not all(name for name, _ in given):
        raise JudgeflowError(_HOW_TO_WRITE_A_THRESHOLD)
    if len(dict(given)) < len(given):
        raise JudgeflowError("--threshold gives one score two numbers. Give it one.")
    return dict(given)


def _outcomes(passing: Sequence[str], failing: Sequence[str]) -> dict[str, str]:
    good, bad = ({value.strip() for value in ",".join(texts).split(",")} - {""} for texts in (passing, failing))
    if good & bad:
        raise JudgeflowError(f"{min(good & bad)} is in both --pass and --fail. Keep it in one.")
    return dict.fromkeys(sorted(good), "pass") | dict.fromkeys(sorted(bad), "fail")
