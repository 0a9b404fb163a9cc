"""Markdown code blocks in what a model wrote."""

import re
from dataclasses import dataclass
from textwrap import dedent

# Python and DuckDB read it alike, given their own `end`. For each way to write a block, the groups are its language and
# its code. A block that is never closed runs to the end, so that a draft before it is not taken for the last.
BLOCK = (
    r"(?ms)^[ \t]*````+([^\n`]*)\n(.*?)(?:\r?\n?^[ \t]*````+[ \t]*\r?$|{end})"
    r"|^[ \t]*~~~+([^\n~]*)\n(.*?)\r?\n?^[ \t]*~~~+[ \t]*\r?$"
    r"|^(?:[ \t]*``` ?|[^\n`]*```)(\w[^\n`]*|[ \t\r]*)\n(.*?)(?:\r?\n?^[ \t]*```+[ \t]*\r?$|```\s*{end}|{end})"
    r"|^[^\n`]*```(json)? ?([\[{{][^\n]*?) ?```[ \t]*\r?$"
)
CODE_GROUPS = (2, 4, 6, 8)
_BLOCK = re.compile(BLOCK.format(end=r"\Z"))


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str
    start: int
    end: int


def code_blocks(text: str) -> list[CodeBlock]:
    """A block inside a list loses the list's indent."""
    blocks = []
    for match in _BLOCK.finditer(text) if "```" in text or "~~~" in text else ():
        last = match.lastindex or 0
        [language, *_] = re.split(r"[\s:{]", (match[last - 1] or "").strip().lower())
        code = dedent(match[last]) if match[0].startswith((" ", "\t")) else match[last]
        start = match.start() + len(re.split("```|~~~", match[0], maxsplit=1)[0])
        blocks.append(CodeBlock(language, code, start, match.end()))
    return blocks
