"""Printing. A user's text is never read as markup, and cannot send escape codes to the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from judgeflow.errors import counted

Block = str | Text | Table

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_COLOURS = {
    **dict.fromkeys(("pass", "trusted"), "green"),
    **dict.fromkeys(("fail", "rejected"), "red"),
    **dict.fromkeys(("insufficient", "lapsed", "error"), "yellow"),
}
_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Unfolded(Text):
    """A line that is never folded, so that it can be copied."""


def plain(text: str) -> str:
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def bold(text: str, like: str = "") -> Text:
    """`like` is an outcome or a trust state to take the colour of."""
    return Text(plain(text), style=f"bold {_COLOURS.get(like, '')}")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[int] = ()) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        grid.add_column(Text(plain(title)), justify="right" if index in numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(plain(str(cell))) for cell in row))
    return grid


def next_step(command: str, advice: str = "") -> list[Block]:
    return ["", *([advice] if advice else []), Unfolded.assemble(bold("Next: "), plain(command))]


def print_blocks(blocks: Iterable[Block]) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # a pipe has no width, and folded cells defeat grep
    for block in blocks:
        if isinstance(block, Table):
            console.print(block)
        else:
            unbroken = not console.is_terminal or isinstance(block, Unfolded)
            console.print(plain(block) if isinstance(block, str) else block, soft_wrap=unbroken)


def tally(counts: dict[str, int]) -> list[str]:
    return [f"{title}: {count:,}." for title, count in counts.items() if count]


def dollars(amount: float) -> str:
    return f"${amount:,.{2 if amount >= 1 else 4}f}"


def spent(calls: int, cost: float | None) -> list[Block]:
    return [f"It made {counted(calls, 'call')}{'' if cost is None else f', for {dollars(cost)}'}."] if calls else []


def diff_lines(text: str) -> list[Block]:
    lines = [Unfolded(plain(line), style=_LINE_COLOURS.get(line[:1], "")) for line in text.splitlines()]
    return ["", *lines] if lines else []
