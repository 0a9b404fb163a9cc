"""A result in a notebook or at a Python prompt: what its command prints, kept short, with a chart."""

from collections.abc import Sequence
from html import escape
from io import StringIO
from itertools import groupby
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from judgeflow.errors import counted, shorten
from judgeflow.render.by_type import renderer_of
from judgeflow.render.query import query_result
from judgeflow.render.small_charts import chart_of
from judgeflow.render.terminal import Block, Unfolded, plain, table
from judgeflow.schemas.results import ResultList

_MOST_ROWS, _MOST_COLUMNS, _MOST_DETAILS, _MOST_BLOCKS = 10, 8, 6, 48
_MOST_CHARACTERS, _WIDEST_CELL = 1500, 120
_MORE = "The rest is in its fields, and in to_arrow()."
_CELL = "padding:2px 10px;text-align:{}"


def as_text(result: Any) -> str:
    if renderer_of(result) is None:
        fields = ", ".join(f"{name}={_brief(value)}" for name, value in result.__repr_args__())
        return shorten(f"{type(result).__name__}({fields})", _MOST_CHARACTERS // 3)
    console = Console(file=StringIO(), width=120, force_jupyter=False, color_system=None, markup=False, emoji=False)
    with console.capture() as captured:
        for block in _blocks(result):
            console.print(plain(block) if isinstance(block, str) else block, soft_wrap=not isinstance(block, Table))
    text = "\n".join(line.rstrip() for line in captured.get().strip().splitlines())
    if len(text) <= _MOST_CHARACTERS:
        return text
    # The last lines stay, since a caveat and the next step come there.
    start, end = text[: _MOST_CHARACTERS * 2 // 3], text[-_MOST_CHARACTERS // 3 :]
    return "\n".join([start.rpartition("\n")[0] or start, f"… {_MORE}", end.partition("\n")[2]])


def as_html(result: Any) -> str:
    first, *rest = map(_html, _blocks(result) or [""])
    # The classes keep Jupyter from reading two prices in dollars as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{first}{chart_of(result)}{"".join(rest)}</div>'


def _blocks(result: Any) -> list[Block]:
    if isinstance(result, ResultList) and result.of is dict and result:
        shown = [{name: row[name] for name in list(row)[:_MOST_COLUMNS]} for row in result[:_MOST_ROWS]]
        size = f"{counted(len(result), 'row')} of {counted(len(result[0]), 'column')}."
        blocks = [*query_result(shown)[:-1], size if shown == result else f"{size} These are the first."]
    elif render := renderer_of(result):
        blocks = render(result)
    else:
        blocks = [table(("field", "value"), [(name, _brief(value)) for name, value in result.__repr_args__()])]
    # Details are indented, and go first. A caveat is not.
    runs = [(is_detail, list(run)) for is_detail, run in groupby(blocks, _is_detail)]
    blocks = [block for is_detail, run in runs for block in (_first_details(run) if is_detail else run)]
    if len(blocks) > _MOST_BLOCKS:
        blocks = [*blocks[: _MOST_BLOCKS * 2 // 3], f"… {_MORE}", *blocks[-_MOST_BLOCKS // 3 :]]
    return [part for block in blocks for part in (_shortened(block) if isinstance(block, Table) else [block])]


def _is_detail(block: Block) -> bool:
    return isinstance(block, str) and block.startswith("  ")


def _first_details(run: list[Block]) -> list[Block]:
    return run if len(run) <= _MOST_DETAILS else [*run[:_MOST_DETAILS], f"  … {_MORE}"]


def _brief(value: Any) -> str:
    return f"[{len(value):,} items]" if isinstance(value, list) and len(value) > 3 else shorten(repr(value), 80)


def _rows(grid: Table) -> list[list[str]]:
    return [list(map(str, cells)) for cells in zip(*(column.cells for column in grid.columns), strict=True)]


def _shortened(grid: Table) -> list[Block]:
    rows = [[shorten(cell, _WIDEST_CELL) for cell in row] for row in _rows(grid)[:_MOST_ROWS]]
    numeric = [place for place, column in enumerate(grid.columns) if column.justify == "right"]
    more = [f"… and {grid.row_count - len(rows):,} more. {_MORE}"] if grid.row_count > len(rows) else []
    return [table([str(column.header) for column in grid.columns], rows, numeric), *more]


def _html(block: Block) -> str:
    if isinstance(block, Table):
        header = _html_row("th", [str(column.header) for column in block.columns], block)
        return f"<table>{header}{''.join(_html_row('td', row, block) for row in _rows(block))}</table>"
    text = escape(plain(str(block))[:_MOST_CHARACTERS])
    if isinstance(block, Unfolded):
        text = f"<code>{text}</code>"
    elif isinstance(block, Text) and "bold" in str(block.style):
        text = f"<b>{text}</b>"
    return f'<div style="white-space:pre-wrap;min-height:0.5em">{text}</div>'


def _html_row(tag: str, cells: Sequence[str], grid: Table) -> str:
    pairs = zip(cells, grid.columns, strict=True)
    return f"""<tr>{"".join(f'<{tag} style="{_CELL.format(c.justify)}">{escape(t)}</{tag}>' for t, c in pairs)}</tr>"""
