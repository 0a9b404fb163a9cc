"""Taking an element out of a page's HTML, by a CSS selector."""

import re
from collections.abc import Iterator

import pyarrow as pa
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from judgeflow.graders.scan import Check, quoted
from judgeflow.schemas.checks import Extraction
from judgeflow.sql import in_python, literal
from judgeflow.traces.messages.pieces import keys

_NOT_SHOWN = ("script", "style", "template", "noscript")
_MARKUP = r"(?i)</[a-z][\w-]*>|<(!doctype|html|body|div|p|br|hr|img|input|link|meta)[\s/>]|<[a-z][^<>]*/>"
_PART_OF_A_TABLE = re.compile(r"\s*<(t[dhr]|tbody|thead|tfoot)\b", re.IGNORECASE)  # a parser drops these outside one
# Any other element parts the words on its two sides.
_WITHIN_A_LINE = keys(
    "a abbr b bdi bdo cite code data del em font i ins kbd mark q s samp small span strong sub sup time u var wbr"
)


def selected(check: Check, html: str, step: Extraction) -> str:
    """SQL for the element's text, attribute or HTML, or for how many there are. NULL if there is none."""
    selector = step.css or ""
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError as error:
        raise check.refuse(f"{selector} is not a CSS selector. Write one in quotes, like '#cart .total'.") from error

    def read(page: str | None) -> str | None:
        if page is None:
            return None
        page = f"<table>{page}" if _PART_OF_A_TABLE.match(page) else page
        # A list of selectors gives an element once for each that it matches.
        found = list({one.mem_id: one for one in LexborHTMLParser(page).css(selector)}.values())
        if step.read == "count":
            return str(len(found))
        return _part(found[0 if step.match == "first" else -1], step) if found else None

    # In a path, a traceback or JSON nothing would be found, which would pass a check that an element is absent.
    is_html = f"""regexp_matches({html}, {literal(_MARKUP)}) AND NOT json_valid({html})"""
    message = "A CSS selector needs HTML, and this is not: "
    check.error_if(f"NOT ({is_html})", "not_html", f"{literal(message)} || {quoted(html)}")
    return in_python(check.scan.connection, read, pa.string(), html)


def _part(element: LexborNode, step: Extraction) -> str | None:
    if step.attribute is not None:
        attributes = {name.lower(): value or "" for name, value in element.attributes.items()}
        return attributes.get(step.attribute.lower())
    return element.html if step.read == "html" else re.sub(r"\s+", " ", "".join(_texts(element))).strip()


def _texts(element: LexborNode) -> Iterator[str]:
    """With no recursion, since a page can be nested to any depth."""
    waiting: list[LexborNode | str] = [element]
    while waiting:
        node = waiting.pop()
        if isinstance(node, str):
            yield node
        elif node.is_text_node:
            yield node.text_content or ""
        elif node is element or node.tag not in _NOT_SHOWN:
            edge = "" if node.tag in _WITHIN_A_LINE or node.is_comment_node else " "
            waiting += [edge, *reversed(list(node.iter(include_text=True))), edge]
