"""Markdown as HTML that keeps its line numbers. A link shows its address as text, and an image is not fetched."""

from collections.abc import Iterable, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup, escape

from judgeflow.web.reading.lines import as_they_are, gutter, numbered

_LONGEST = 100_000


class _Parser(MarkdownIt):
    """Addresses are only ever shown as text, so they stay as they were written."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


# Those that are left out would hide or change what was written, as `\(x\)` and `[note]: text`.
_PARSER = _Parser("commonmark", {"html": False}).enable("table").disable(["reference", "entity", "escape", "autolink"])


def rendered(lines: Sequence[str], start: int) -> Markup:
    """The plain lines, wherever rendering would lose a letter or a digit."""
    text = "\n".join(lines)
    if len(text) > _LONGEST:
        return as_they_are(lines, start)
    try:
        html = _Renderer(lines, start).blocks(SyntaxTreeNode(_PARSER.parse(text)).children)
    except RecursionError:  # emphasis within emphasis, hundreds deep
        return as_they_are(lines, start)
    return html if _letters(html.striptags()) >= _letters(text) else as_they_are(lines, start)


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


class _Renderer:
    def __init__(self, lines: Sequence[str], start: int) -> None:
        self._lines, self._start = lines, start

    def blocks(self, nodes: Iterable[SyntaxTreeNode]) -> Markup:
        return Markup().join(map(self._block, nodes))

    def _block(self, node: SyntaxTreeNode) -> Markup:
        first, end = node.map or (0, 0)
        match node.type:
            case "paragraph":
                return Markup('<div class="paragraph">{}</div>').format(self._paragraph(node.children[0]))
            case "heading":
                title = _inline(_tokens(node.children[0]))
                return numbered(title, self._start + first, self._start + end - 1, "heading")
            case "bullet_list" | "ordered_list":
                return Markup('<ul class="items">{}</ul>').format(self.blocks(node.children))
            case "list_item":
                marker = f"{node.info}{node.markup}".replace("*", "•")  # its own number or sign, as in a diff
                content = self.blocks(node.children) or numbered("", self._start + first)
                return Markup('<li><span class="marker">{}</span><div>{}</div></li>').format(marker, content)
            case "blockquote":
                return Markup("<blockquote>{}</blockquote>").format(self.blocks(node.children))
            case "fence":
                language = numbered(node.info, self._start + first, kind="language") if node.info else ""
                code = as_they_are(node.content.splitlines(), self._start + first + 1, "code")
                return Markup('<div class="fenced">{}{}</div>').format(language, code)
            case "table":
                return self._table(node)
            case "hr":
                return numbered("", self._start + first, kind="divider")
        return as_they_are(self._lines[first:end], self._start + first, "code")

    def _paragraph(self, inline: SyntaxTreeNode) -> Markup:
        """Line by line, except where emphasis or code runs on to the next."""
        first, end = inline.map or (0, 0)
        tokens = _tokens(inline)
        if sum(map(_is_break, tokens)) != end - first - 1:
            return numbered(_inline(tokens), self._start + first, self._start + end - 1)
        found, piece, line = [], list[Token](), first
        for token in [*tokens, Token("softbreak", "", 0)]:
            if not _is_break(token) or token.level:
                piece.append(token)
                continue
            last = line + sum(map(_is_break, piece))
            content = self._indent(line, first) + _inline(piece)
            found.append(numbered(content, self._start + line, self._start + last))
            piece, line = [], last + 1
        return Markup().join(found)

    def _indent(self, line: int, first: int) -> str:
        """Markdown drops it, and in code with no fence it has a meaning."""
        if not self._lines[first][:1].isalpha():
            return ""
        return self._lines[line].removesuffix(self._lines[line].lstrip())

    def _table(self, table: SyntaxTreeNode) -> Markup:
        rows = [row for part in table.children for row in part.children]
        titles = [_inline(_tokens(cell.children[0])).striptags() for cell in rows[0].children]
        found = []
        for row in rows:
            number = self._start + (row.map or (0, 0))[0]
            cells = (
                Markup('<{0} data-label="{1}" dir="auto">{2}{3}</{0}>').format(
                    cell.tag, title, "" if place else gutter(number), _inline(_tokens(cell.children[0]))
                )
                for place, (cell, title) in enumerate(zip(row.children, titles, strict=True))
            )
            line = Markup('<tr class="line" data-from="{0}" data-to="{0}">{1}</tr>')
            found.append(line.format(number, Markup().join(cells)))
        parts = Markup("<thead>{}</thead><tbody>{}</tbody>").format(found[0], Markup().join(found[1:]))
        layout = "stacks" if found[1:] else ""  # which hides the header on a narrow screen
        return Markup('<div class="scroll" tabindex="0"><table class="{}">{}</table></div>').format(layout, parts)


def _tokens(inline: SyntaxTreeNode) -> list[Token]:
    return (inline.token and inline.token.children) or []


def _is_break(token: Token) -> bool:
    return token.type in ("softbreak", "hardbreak")


def _inline(tokens: Sequence[Token]) -> Markup:
    found: list[str] = []
    closings: list[str] = []
    for token in tokens:
        if token.nesting == 1:
            opening, closing = _around(token, "".join(found[-2:])[-1:])
            found.append(opening)
            closings.append(closing)
        elif token.nesting == -1:
            found.append(closings.pop())
        elif token.type == "code_inline":
            found.append(Markup("<code>{}</code>").format(token.content))
        elif token.type == "image":
            shown = Markup('<span class="address">[image, not fetched: {} {}]</span>')
            found.append(shown.format(token.content, _address(token, "src")))
        else:
            found.append("\n" if _is_break(token) else escape(token.content))
    return Markup().join(found)


def _around(token: Token, after: str) -> tuple[str, str]:
    if token.type == "link_open":
        return Markup("<u>"), Markup('</u> <bdi class="address">({})</bdi>').format(_address(token, "href"))
    # `2*3*4` and `__init__` are no emphasis.
    if token.markup.startswith("_") or (after.isascii() and (after.isalnum() or after == ")")):
        return token.markup, token.markup
    return Markup("<{}>").format(token.tag), Markup("</{}>").format(token.tag)


def _address(token: Token, attribute: str) -> str:
    return f"{token.attrs[attribute]} {token.attrs.get('title', '')}".strip()
