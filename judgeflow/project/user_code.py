"""A user's Python function, run from the same source text that its version hashes."""

import ast
import builtins
import io
import sys
import tokenize
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePosixPath
from types import ModuleType
from typing import Any
from uuid import uuid4

from judgeflow.errors import JudgeflowError
from judgeflow.project.sources import Sources


class UserFunction:
    """`FILE.py:FUNCTION`, with the modules beside it that it imports. Hashing it runs none of them."""

    def __init__(self, address: str, sources: Sources, depends_on: Sequence[str] = ()) -> None:
        self._file, _, self._name = address.rpartition(":")
        if not self._file.endswith(".py") or not self._name.isidentifier():
            raise sources.error(f'"{address}" should name a function as FILE.py:FUNCTION, such as checks.py:grade.')
        self._sources = sources
        self._code: dict[str, str] = {}
        self._modules: dict[str, ModuleType] = {}
        self._gather(self._file)
        self.identity = {
            "function": self._name,
            "code": _without_comments(self._code[self._file]),
            "imports": {file: _without_comments(code) for file, code in self._code.items() if file != self._file},
            "data": {file: sources.text(file) for file in depends_on},
        }

    def load(self) -> Callable[..., Any]:
        try:
            function = getattr(self._run(self._file), self._name, None)
        except (Exception, SystemExit) as error:
            raise JudgeflowError(f"{self._sources.path(self._file)} failed while loading: {describe(error)}") from error
        if not callable(function):
            raise self._sources.error(f"{self._file} defines no function {self._name}. Correct the name.")
        return function  # type: ignore[no-any-return]

    def _sibling(self, module: str) -> str:
        return str(PurePosixPath(self._file).with_name(f"{module}.py"))

    def _gather(self, file: str) -> None:
        self._code[file] = self._sources.text(file)
        try:
            tree = ast.parse(self._code[file])
        except (SyntaxError, ValueError) as error:
            raise JudgeflowError(f"{self._sources.path(file)} is not valid Python: {error}") from error
        for sibling in map(self._sibling, _imported_names(tree)):
            if sibling not in self._code and self._sources.has(sibling):
                self._gather(sibling)

    def _run(self, file: str) -> ModuleType:
        # Python's own importer would cache a helper by name, and run an old edit under a new version.
        if file not in self._modules:
            module = self._modules[file] = ModuleType(f"judgeflow_user_{uuid4().hex}")
            sys.modules[module.__name__] = module  # dataclasses look their module up
            module.__file__ = str(self._sources.path(file))
            module.__dict__["__builtins__"] = {**vars(builtins), "__import__": self._import}
            exec(compile(self._code[file], module.__file__, "exec"), module.__dict__)
        return self._modules[file]

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        if name and (sibling := self._sibling(name)) in self._code:
            return self._run(sibling)
        return __import__(name, *args, **kwargs)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _imported_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module


def _without_comments(code: str) -> str:
    """Drop comments and blank lines. `ast.dump` would do it, but differs between Python releases."""
    lines = dict(enumerate(code.split("\n"), start=1))
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        row, column = token.start
        if token.type in (tokenize.COMMENT, tokenize.NL, tokenize.NEWLINE) and row in lines:
            lines[row] = lines[row][:column].rstrip()
            if not lines[row]:
                del lines[row]
    return "\n".join(lines.values()).strip()
