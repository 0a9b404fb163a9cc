"""How a command's option is declared. Its flag, its Python keyword, its flow's parameter and its check all follow."""

import math
from collections.abc import Callable
from dataclasses import MISSING, dataclass, fields
from inspect import Parameter
from typing import Annotated, Any, Literal, get_args, get_origin

from judgeflow.errors import JudgeflowError, suggest

OptionCheck = Callable[[str, Any], None]

_A_WEEK = 7 * 24 * 3600


@dataclass(frozen=True)
class Option:
    """`typed_as` is how the command line takes it.

    `several` repeats, `pairs` repeats KEY=TEXT, `numbers` repeats KEY=NUMBER, `two` takes two words, and `values` is
    --pass with --fail.
    """

    help: str
    metavar: str | None = None
    check: OptionCheck | None = None
    flag: str | None = None  # if it is not the name
    typed_as: Literal["option", "argument", "arguments", "several", "pairs", "numbers", "two", "values"] = "option"


def argument(metavar: str, help: str) -> Option:
    return Option(help, metavar, typed_as="argument")


def arguments(metavar: str, help: str) -> Option:
    return Option(help, metavar, typed_as="arguments")


@dataclass(frozen=True)
class Options:
    """A field with no `Option` is for Python alone. One that is before `KW_ONLY` may be given by position."""

    def __post_init__(self) -> None:
        self.check(**vars(self))

    @classmethod
    def check(cls, **values: object) -> None:
        """Refuse what the command would refuse of these values."""
        for one in fields(cls):
            option, value = option_of(one.type), values.get(one.name)
            if plain_type(one.type) is bool and isinstance(value, str):  # "false" would count as true
                raise JudgeflowError(f"{one.name} is {value!r}; it must be True or False.")
            if option and option.check and value is not None:
                option.check(one.name, value)


def option_of(annotation: Any) -> Option | None:
    return get_args(annotation)[1] if get_origin(annotation) is Annotated else None


def plain_type(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) is Annotated else annotation


def parameters_of(options: Any) -> list[Parameter]:
    """As a Python function takes them."""
    found = []
    for one in fields(options):
        option = option_of(one.type)
        if option and option.typed_as == "arguments":
            found.append(Parameter(one.name, Parameter.VAR_POSITIONAL, annotation=plain_type(one.type)))
            continue
        kind = Parameter.KEYWORD_ONLY if one.kw_only else Parameter.POSITIONAL_OR_KEYWORD
        default = Parameter.empty if one.default is MISSING else one.default
        found.append(Parameter(one.name, kind, default=default, annotation=plain_type(one.type)))
    return found


def whole_number(least: int, most: int | None = None) -> OptionCheck:
    def check(name: str, value: Any) -> None:
        allowed = f"{least} or more" if most is None else f"from {least} to {most:,}"
        if not hasattr(value, "__index__"):
            raise JudgeflowError(f"{name} is {value!r}; it must be a whole number, {allowed}.")
        if value < least or (most is not None and value > most):
            raise JudgeflowError(f"{name} is {value}; it must be {allowed}.")

    return check


def an_amount_of_dollars(name: str, value: Any) -> None:
    if not _is_a_number(value) or not 0 <= value < math.inf:
        raise JudgeflowError(f"{name} is {value!r}; give a number of dollars, 0 or more.")


def some_seconds(name: str, value: Any) -> None:
    if not _is_a_number(value) or not 0 <= value <= _A_WEEK:
        raise JudgeflowError(f"{name} is {value!r}; give a number of seconds, from 0 to {_A_WEEK:,}.")


def a_share(name: str, value: Any) -> None:
    if not _is_a_number(value) or not 0 <= value <= 1:
        said = f"{value:g}" if _is_a_number(value) else repr(value)
        raise JudgeflowError(f"--{name.replace('_', '-')} is {said}. Give a share from 0 to 1, such as 0.05.")


def each_a_text(name: str, values: Any) -> None:
    for value in values:
        if not isinstance(value, str):
            raise JudgeflowError(f"{name} has {value!r}; give each as text, and as an argument of its own.")


def two_names(name: str, values: Any) -> None:
    if isinstance(values, str) or len(values) != 2 or values[0] == values[1]:
        raise JudgeflowError(f"{name} is {values!r}; give two different names, the baseline and then the candidate.")
    each_a_text(name, values)


def _is_a_number(value: object) -> bool:
    return hasattr(value, "__float__")


def a_word_of(*choices: str) -> OptionCheck:
    def check(name: str, value: str) -> None:
        if value not in choices:
            raise JudgeflowError(f'--{name} "{value}" is not known. {suggest(str(value), choices)}')

    return check
