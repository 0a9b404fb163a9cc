"""A sheet to label in Excel or Google Sheets. Every cell is written as text, so none can become a formula."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from judgeflow.schemas.config import Criterion

_MOST_CHARACTERS = 32_767
_CUT = "\n[CUT: a cell holds no more. Read the rest with `judgeflow show` or `judgeflow review`.]"
_WIDTHS = {"trace_id": 20, "transcript": 110, "output_1": 55, "output_2": 55, "reference": 35, "state": 35, "note": 40}
_LINE_POINTS, _TALLEST_ROW = 15, 409


def write_workbook(path: Path, table: pa.Table, criterion: Criterion) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        text = book.add_format({"num_format": "@", "text_wrap": True, "valign": "top"})
        # Excel shows a long cell in the Text format as ####.
        prose = book.add_format({"text_wrap": True, "valign": "top"})
        heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EAF0FD"})
        sheet, rule = book.add_worksheet("Labels"), book.add_worksheet("Rule")
        sheet.freeze_panes(1, 1)
        widths = [_WIDTHS.get(name, 16) for name in table.column_names]
        for column, name in enumerate(table.column_names):
            sheet.set_column(column, column, widths[column], text)
            sheet.write_string(0, column, name, heading)
        for number, row in enumerate(table.to_pylist(), start=1):
            cells = [_fitted("" if value is None else str(value)) for value in row.values()]
            for column, cell in enumerate(cells):
                if cell:
                    _write_text(sheet, number, column, cell, prose if len(cell) > 255 else text)
            lines = max(
                sum(1 + len(line) // w for line in cell.split("\n")) for cell, w in zip(cells, widths, strict=True)
            )
            sheet.set_row(number, min(_TALLEST_ROW, _LINE_POINTS * lines))

        rule.set_column(0, 0, 100, prose)
        rule.set_column(1, 3, 24)
        rule.write_row(0, 0, ["The rule", "Outcomes", "Categories", "Which mean"], heading)
        rule.write_string(1, 0, _fitted(criterion.rule), prose)
        outcomes = ["1", "2", "tie"] if criterion.pairwise else ["pass", "fail"]
        for column, values in enumerate((outcomes, criterion.categories, criterion.categories.values()), start=1):
            for number, value in enumerate(values, start=1):
                rule.write_string(number, column, value, text)
        for name, letter, size in (("outcome", "B", len(outcomes)), ("category", "C", len(criterion.categories))):
            if size and name in table.column_names:
                column = table.column_names.index(name)
                choices = {"validate": "list", "source": f"=Rule!${letter}$2:${letter}${size + 1}"}
                sheet.data_validation(1, column, max(1, len(table)), column, choices)


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    # XlsxWriter takes a string between these tags for XML of its own.
    sheet.write_string(row, column, f"{text} " if text.startswith("<r>") else text, style)


def _fitted(text: str) -> str:
    """Excel counts UTF-16 units, of which an emoji is two."""
    units = text.encode("utf-16-le", errors="replace")
    if len(units) < 2 * _MOST_CHARACTERS:
        return text
    return units[: 2 * (_MOST_CHARACTERS - len(_CUT) - 1)].decode("utf-16-le", errors="ignore") + _CUT
