"""The solution among the code blocks of a reply, which may also hold drafts, examples of its use and their output."""

import re

from judgeflow.graders.fences import CodeBlock, code_blocks

_PYTHON = ("", "python", "python3", "py")
_NAME = re.compile(r"[^\W\d]\w*")
_DEFINED = re.compile(r"(?m)^(?:(?:async +)?def|class) +(\w+)")
_ASSIGNED = re.compile(r"(?m)^(\w+) *(?::[^=\n]+)?=(?!=)")
_IMPORTED = re.compile(r"(?m)^(?:from +\S+ +)?import +(.+)")
_BOUND_ANYWHERE = re.compile(r"(?m)^\s*(?:def +|class +)?(\w+) *(?:=(?!=)|\(.*:\s*$)")
_DIFF = re.compile(r"(?m)^(?:diff --git |--- .*\n\+\+\+ )")


def python_solution(reply: str, tests: str) -> str | None:
    """The last definition of each name that the tests use, with the earlier blocks that those need.

    A reply with no such definition may be the body of a function, and gives its first block of Python.
    """
    blocks = [block for block in code_blocks(reply) if block.language in _PYTHON]
    tested = set(_NAME.findall(tests)) - set(_BOUND_ANYWHERE.findall(tests))
    used: set[str] = set()
    have: set[str] = set()
    kept: list[str] = []
    for block in reversed(blocks):
        defined = {*_DEFINED.findall(block.code), *_ASSIGNED.findall(block.code)}
        imported = set(_NAME.findall(" ".join(_IMPORTED.findall(block.code))))
        if (set(_DEFINED.findall(block.code)) & tested | (defined | imported) & used) - have:
            kept.insert(0, block.code)
            have |= defined | imported
            used |= set(_NAME.findall(block.code))
    if kept:
        return "\n\n".join(kept) + "\n"
    assigning = [block for block in blocks if tested & set(_ASSIGNED.findall(block.code))]
    return next((block.code for block in [*assigning, *sorted(blocks, key=_is_untagged)]), None)


def patch(reply: str) -> str | None:
    """The last block that is a diff. A bare diff may change a file that has code blocks in it."""
    if _DIFF.match(reply.lstrip()):
        return None
    return next((block.code for block in reversed(code_blocks(reply)) if _DIFF.search(block.code)), None)


def _is_untagged(block: CodeBlock) -> bool:
    return not block.language
