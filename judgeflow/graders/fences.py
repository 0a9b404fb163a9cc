"""Markdown code blocks in what a model wrote."""

import re
from dataclasses import dataclass

# Python and DuckDB read it alike. The groups are the language and the code, for each way to write a block.
BLOCK = (
    r"(?ms)^[ \t]*````+([^\n`]*)\n(.*?)\r?\n?^[ \t]*````+[ \t]*\r?$"
    r"|^[ \t]*~~~+([^\n~]*)\n(.*?)\r?\n?^[ \t]*~~~+[ \t]*\r?$"
    r"|^[^\n`]*```([^\n`]*)\n(.*?)(?:\r?\n?^[ \t]*```+[ \t]*\r?$|```[ \t\r\n]*{end})"
    r"|^[^\n`]*```(json)? ?([\[{{][^\n]*?) ?```[ \t]*\r?$"
)
CODE_GROUPS = (2, 4, 6, 8)
_BLOCK = re.compile(BLOCK.format(end=r"\Z"))


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str


def code_blocks(text: str) -> list[CodeBlock]:
    blocks = []
    for match in _BLOCK.finditer(text) if "```" in text or "~~~" in text else ():
        last = match.lastindex or 0
        [language, *_] = re.split(r"[\s:{]", (match[last - 1] or "").strip().lower())
        blocks.append(CodeBlock(language, match[last]))
    return blocks
