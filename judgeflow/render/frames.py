"""A result as an Arrow table. An estimate becomes three columns, as in the views: `tpr`, `tpr_low` and `tpr_high`."""

import json
from collections.abc import Iterator, Sequence
from functools import reduce
from types import UnionType
from typing import Any, Union, get_args, get_origin

import pyarrow as pa

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.schemas import results
from judgeflow.schemas.results import Estimate, Result, ResultList

# The others are one row.
_MAIN_ROWS: dict[type, str] = {
    results.Audit: "probes",
    results.Checkup: "tables",
    results.FailureModes: "modes",
    results.JudgesCompared: "classes",
    results.JudgesGate: "graders",
    results.Ranking: "systems",
    results.RunsGate: "checks",
    results.Splits: "counts",
    results.Themes: "themes",
    results.VersionHistory: "versions",
}
_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def as_table(result: Any, rows: str | None) -> pa.Table:
    if isinstance(result, ResultList):
        if rows is not None:
            raise JudgeflowError(f'A list has no field "{rows}". Ask one of its items for it.')
        return _of_results(result.of, result) if issubclass(result.of, Result) else _of_values(result)
    is_sliced = isinstance(result, results.Estimated) and result.by
    name = rows or ("slices" if is_sliced else _MAIN_ROWS.get(type(result)))
    if name is None:
        return _of_results(type(result), [result])
    lists = {key: kind for key, field in type(result).model_fields.items() if (kind := _listed(field.annotation))}
    if name not in lists:
        raise JudgeflowError(f'{type(result).__name__} has no rows called "{name}". {suggest(name, lists)}')
    return _of_results(lists[name], getattr(result, name))


def _of_values(values: Sequence[Any]) -> pa.Table:
    return pa.Table.from_pylist([one if isinstance(one, dict) else {"value": str(one)} for one in values])


def _of_results(kind: type[Result], found: Sequence[Result]) -> pa.Table:
    columns = {}
    for name, path, annotation in _columns(kind, (), ()):
        values = [reduce(lambda value, key: None if value is None else getattr(value, key), path, one) for one in found]
        cells = [json.dumps(value, default=str) if isinstance(value, dict) else value for value in values]
        columns[name] = pa.array(cells, _ARROW_TYPES.get(annotation))
    return pa.table(columns)


def _columns(
    kind: type[Result], words: tuple[str, ...], above: tuple[str, ...]
) -> Iterator[tuple[str, tuple[str, ...], Any]]:
    """Each one's name, its path from the result, and its type. A list of results is a table of its own."""
    for key, field in kind.model_fields.items():
        annotation, path = _present(field.annotation), (*above, key)
        named = words if words and key == "value" and issubclass(kind, Estimate) else (*words, key)
        if _is_result(annotation):
            yield from _columns(annotation, named, path)
        elif not field.exclude and not any(map(_is_result, get_args(annotation))):
            yield "_".join(named), path, annotation


def _listed(annotation: Any) -> type[Result] | None:
    return get_args(annotation)[0] if get_origin(annotation) is list and _is_result(get_args(annotation)[0]) else None


def _present(annotation: Any) -> Any:
    return get_args(annotation)[0] if get_origin(annotation) in (Union, UnionType) else annotation


def _is_result(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Result)
