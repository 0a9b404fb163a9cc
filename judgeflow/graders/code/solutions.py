"""The solution among the code blocks of a reply, which may also hold drafts, examples of its use and their output."""

import ast
import builtins
import re
import warnings
from collections.abc import Sequence
from threading import Lock

from judgeflow.graders.fences import code_blocks

_PYTHON = ("", "python", "python3", "py")
_DEFINES = re.compile(r"(?m)^(?:(?:async +)?def|class) +(\w+)")
_AT_THE_MARGIN = re.compile(r"(?m)^[\w>]")
_DIFF = re.compile(r"(?m)^(?:diff --git |--- .*\n\+\+\+ )")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)

Program = list[ast.stmt]

_PARSING = Lock()  # Python 3.11 raises SystemError if two threads build a tree at once


def python_solution(reply: str, prefix: str, tests: str, entry_point: str) -> str | None:
    """None if the reply has no block of Python. `prefix` is code that the reply continues."""
    blocks = [block for block in code_blocks(reply) if block.language in _PYTHON]
    if not blocks:
        return None
    # A prompt may have opened the first block itself.
    sources = [reply[: blocks[0].start], *(_without_a_broken_example(block.code) for block in blocks)]
    tested = _tested(parsed(tests) or []) | {entry_point}
    attempts = [code for code in sources if tested & set(_DEFINES.findall(code)) and not _is_a_signature(code)]
    if attempts and parsed(attempts[-1]) is None and attempts[-1] != sources[0]:
        return prefix + attempts[-1]  # an earlier draft must not stand in for it
    programs = [program for code in sources if (program := parsed(code)) and not all(map(_is_a_stub, program))]
    if statements := _without_usage(_needed(programs, tested), tested):
        future = [one for one in statements if isinstance(one, ast.ImportFrom) and one.module == "__future__"]
        rest = [one for one in statements if one not in future]
        return "\n".join([*map(ast.unparse, future), prefix, *map(ast.unparse, rest), ""])
    # It defines nothing, so it may be the body of the function that the prefix begins.
    bodies = [code for code in sources if code.strip() and parsed(prefix + code)]
    return prefix + next(iter(bodies), blocks[0].code)


def patch(reply: str) -> str | None:
    """The last block that is a diff. A bare diff may change a file that has code blocks in it."""
    if _DIFF.match(reply.lstrip()):
        return None
    return next((block.code for block in reversed(code_blocks(reply)) if _DIFF.search(block.code)), None)


def syntax_tree(code: str) -> ast.Module:
    with _PARSING, warnings.catch_warnings(action="ignore"):
        return ast.parse(code)


def parsed(code: str) -> Program | None:
    try:
        return syntax_tree(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _without_a_broken_example(code: str) -> str:
    """What follows the last definition may be cut off, or be a session with >>> in it."""
    if parsed(code) is not None or not (definitions := list(_DEFINES.finditer(code))):
        return code
    end = _AT_THE_MARGIN.search(code, definitions[-1].end())
    return code[: end.start()] if end and parsed(code[: end.start()]) else code


def _is_a_stub(statement: ast.stmt) -> bool:
    """A function with nothing in it but `...` or a docstring."""
    body = statement.body if isinstance(statement, ast.FunctionDef) else [statement]
    return all(isinstance(one, ast.Expr) and isinstance(one.value, ast.Constant) for one in body)


def _is_a_signature(code: str) -> bool:
    return bool(re.fullmatch(r".*\)(?: *->.*)?:?", code.strip())) and parsed(code) is None


def _needed(programs: Sequence[Program], tested: set[str]) -> Program:
    """The blocks that last define a tested name, or a name which one of those uses, in their order."""
    defining: dict[str, int] = {}
    # A later kind wins: an example's `from mine import f`, or its `f = ...`, does not replace `def f`.
    for kinds in (_IMPORTS, (ast.Assign, ast.AnnAssign, ast.Try, ast.If), _DEFINITIONS):
        for place, program in enumerate(programs):
            defining |= {name: place for one in program if isinstance(one, kinds) for name in _bound(one)}
    # An example's `len = 3` is not what the solution means by `len`.
    first = min((place for name, place in defining.items() if name in tested), default=0)
    defining = {
        name: place
        for name, place in defining.items()
        if place <= first or name in tested or not hasattr(builtins, name)
    }
    kept: set[int] = set()
    wanted = {name for name in tested if name in defining and not _is_only_imported(name, programs)}
    while new := {defining[name] for name in wanted if name in defining} - kept:
        kept |= new
        wanted = {name for place in new for one in _without_usage(programs[place], tested) for name in _used(one)}
        wanted -= {
            name for place in new for one in programs[place] if isinstance(one, _IMPORTS) for name in _bound(one)
        }
    earlier = programs[: min(kept, default=0)]
    starred = [one for program in earlier for one in program if isinstance(one, _IMPORTS) and "*" in _bound(one)]
    return [*starred, *(one for place in sorted(kept) for one in programs[place])]


def _is_only_imported(name: str, programs: Sequence[Program]) -> bool:
    return all(isinstance(one, _IMPORTS) for program in programs for one in program if name in _bound(one))


def _without_usage(program: Program, tested: set[str]) -> Program:
    """Less the model's own tests, and whatever calls the solution or reads input while the module loads."""
    defined = {name for one in program if isinstance(one, _DEFINITIONS) for name in _bound(one)}
    needed = _reached_from(tested, program)
    runs_it, kept = (tested & defined) | {"input", "unittest"}, []
    for one in program:
        if isinstance(one, _IMPORTS):
            is_usage = bool(_bound(one) & tested & defined)
        elif _bound(one) & tested:
            is_usage = False
        elif isinstance(one, _DEFINITIONS):
            is_a_test = one.name.lower().startswith("test") or "unittest" in _used(one)
            is_usage = is_a_test and one.name not in needed
            if _used(one) & runs_it:
                runs_it |= {one.name}
        else:
            is_usage = bool(_used(one) & runs_it) and not _bound(one) & needed
            runs_it |= _bound(one) if is_usage else set()
        kept += [] if is_usage else [one]
    return kept


def _reached_from(names: set[str], program: Program) -> set[str]:
    """These, and all that their definitions use, at any remove."""
    links = [(_bound(one), _used(one)) for one in program]
    while more := {name for bound, used in links if bound & names for name in used} - names:
        names = names | more
    return names


def _tested(tests: Program) -> set[str]:
    """The names that the tests take from the solution."""
    names = {name for one in tests for name in _used(one)} - {name for one in tests for name in _bound(one)}
    for node in (node for one in tests for node in ast.walk(one)):
        if isinstance(node, ast.ImportFrom) and node.module == "solution":
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id == "solution":
            names.add(node.attr)
    return names


def _bound(node: ast.AST) -> set[str]:
    """The names that it sets in the scope where it stands."""
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    return {name for child in ast.iter_child_nodes(node) for name in _bound(child)}


def _used(node: ast.AST) -> set[str]:
    """The names that it reads from the scope where it stands."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    children = list(ast.iter_child_nodes(node))
    used = {name for child in children for name in _used(child)}
    if not isinstance(node, _FUNCTIONS):
        return used
    own = {one.arg for one in ast.walk(node.args) if isinstance(one, ast.arg)}
    shared = {name for one in ast.walk(node) if isinstance(one, ast.Global) for name in one.names}
    return (used - own - {name for child in children for name in _bound(child)}) | shared
