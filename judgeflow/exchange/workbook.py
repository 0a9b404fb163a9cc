"""A sheet to label in Excel or Google Sheets. Every cell is written as text, so none can become a formula."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa

from judgeflow.schemas.config import Criterion

_MOST_CHARACTERS = 32_767
_CUT = "\n[CUT: a cell holds no more. Read the rest with `judgeflow show` or `judgeflow review`.]"
_WIDTHS = {
    "trace_id": 20,
    "rule": 100,
    "transcript": 110,
    "output_1": 55,
    "output_2": 55,
    "reference": 35,
    "state": 35,
    "note": 40,
}
_LINE_POINTS, _TALLEST_ROW = 15, 409
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_workbook(path: Path, table: pa.Table, criterion: Criterion) -> None:
    from openpyxl import Workbook
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    book.remove(book.worksheets[0])
    sheet, rule = book.create_sheet("Labels"), book.create_sheet("Rule")
    names, outcomes = table.column_names, list(criterion.answers)
    _fill(sheet, names, zip(*table.to_pydict().values(), strict=True))
    lists = zip_longest([criterion.rule], outcomes, criterion.categories, criterion.categories.values())
    _fill(rule, ["rule", "outcomes", "categories", "which mean"], lists)
    for name, letter, size in (("outcome", "B", len(outcomes)), ("category", "C", len(criterion.categories))):
        if size and name in names:
            column = sheet.cell(1, names.index(name) + 1).column_letter
            choices = DataValidation(
                "list", f"Rule!${letter}$2:${letter}${size + 1}", allow_blank=True, showErrorMessage=True
            )
            choices.add(f"{column}2:{column}{len(table) + 2}")
            sheet.add_data_validation(choices)
    book.save(path)


def _fill(sheet: Any, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from openpyxl.styles import Alignment, Font

    widths, wrapped = [_WIDTHS.get(name, 16) for name in header], Alignment(wrap_text=True, vertical="top")
    for number, row in enumerate(chain([header], rows), start=1):
        texts = [_fitted(_NOT_XML.sub("\ufffd", "" if value is None else str(value))) for value in row]
        for column, text in enumerate(texts, start=1):
            cell = sheet.cell(number, column, text or None)
            # Excel shows a long cell in the Text format as ####.
            cell.data_type, cell.alignment, cell.number_format = "s", wrapped, "@" if len(text) < 256 else "General"
        lines = max(sum(1 + len(line) // w for line in text.split("\n")) for text, w in zip(texts, widths, strict=True))
        sheet.row_dimensions[number].height = min(_TALLEST_ROW, _LINE_POINTS * lines)
    for cell, width in zip(sheet[1], widths, strict=True):
        cell.font, sheet.column_dimensions[cell.column_letter].width = Font(bold=True), width
    sheet.freeze_panes = "B2"


def _fitted(text: str) -> str:
    """Excel counts UTF-16 units, of which an emoji is two."""
    units = text.encode("utf-16-le", errors="replace")
    if len(units) < 2 * _MOST_CHARACTERS:
        return text
    return units[: 2 * (_MOST_CHARACTERS - len(_CUT) - 1)].decode("utf-16-le", errors="ignore") + _CUT
