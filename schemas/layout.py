"""A row type as columns: its Arrow schema, what each column holds, and its values in and out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import pyarrow as pa

from judgeflow.schemas.columns import NO_USERS_TEXT, Holds

TypedRow = TypeVar("TypedRow")

_ARROW_TYPES = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), datetime: pa.timestamp("us", tz="UTC")}


@dataclass(frozen=True)
class Declared:
    """A column. `holds` speaks for each text of a list, and `inner` is the row type in a list of rows."""

    name: str
    arrow: pa.DataType
    holds: Holds = NO_USERS_TEXT
    inner: type[Any] | None = None


def columns_of(row_type: Any) -> tuple[Declared, ...]:
    return _columns_of(row_type)


@cache
def _columns_of(row_type: Any) -> tuple[Declared, ...]:
    return tuple(_declared(one.name, one.type) for one in fields(row_type))


def holds_text(column: Declared) -> bool:
    """Whether a user's text can be in it, at any depth."""
    return column.holds != NO_USERS_TEXT or any(map(holds_text, columns_of(column.inner) if column.inner else ()))


def arrow_schema(row_type: type[Any]) -> pa.Schema:
    return pa.schema({column.name: column.arrow for column in columns_of(row_type)})


def as_arrow(row_type: type[TypedRow], rows: Iterable[TypedRow]) -> pa.Table:
    return pa.Table.from_pylist([storable(row) for row in rows], arrow_schema(row_type))


def as_typed(row_type: type[TypedRow], values: Mapping[str, Any]) -> TypedRow:
    typed = dict(values)
    for column in columns_of(row_type):
        if column.inner and typed.get(column.name):
            typed[column.name] = [as_typed(column.inner, one) for one in typed[column.name]]
    return row_type(**typed)


def _declared(name: str, annotation: Any) -> Declared:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        [present] = [one for one in arguments if one is not NoneType]
        return _declared(name, present)
    if origin is list:
        element = _declared(name, arguments[0])
        return replace(element, arrow=pa.list_(element.arrow))
    if origin is Annotated:
        return Declared(name, pa.string(), arguments[1]) if arguments[0] is str else Declared(name, pa.int32())
    if origin is Literal:
        return Declared(name, pa.string())
    if is_dataclass(annotation):
        return Declared(name, pa.struct(arrow_schema(annotation)), inner=annotation)  # type: ignore[arg-type]
    if annotation is str:
        raise TypeError(f"The column {name} must say what its text holds: give it a type from schemas/columns.py.")
    return Declared(name, _ARROW_TYPES[annotation])


def storable(value: Any) -> Any:
    if isinstance(value, str):
        # Half of a surrogate pair in one reply must not fail the commit of a whole paid batch.
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return [storable(one) for one in value]
    if hasattr(value, "__dataclass_fields__"):
        return {name: storable(one) for name, one in vars(value).items()}
    return value
