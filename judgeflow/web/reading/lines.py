"""Numbered lines. Whatever shows a transcript's line carries its number, so that a citation can light it up."""

from collections.abc import Iterable

from markupsafe import Markup


def numbered(content: str, first: int, last: int | None = None, kind: str = "") -> Markup:
    """`content` is escaped unless it is `Markup`. It stands for the lines from `first` to `last`."""
    return Markup('<span class="line {}" data-from="{}" data-to="{}" dir="auto">{}{}</span>').format(
        kind, first, last or first, gutter(first), content
    )


def gutter(number: int) -> Markup:
    return Markup('<span class="n" data-n="{}"></span>').format(number)


def as_they_are(lines: Iterable[str], start: int, kind: str = "") -> Markup:
    return Markup().join(numbered(line, number, kind=kind) for number, line in enumerate(lines, start))
