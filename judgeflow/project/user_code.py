"""A user's Python function, run from the same source text that its version hashes."""

import ast
import builtins
import io
import sys
import tokenize
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any
from uuid import uuid4

from judgeflow.errors import JudgeflowError
from judgeflow.project.sources import Sources


class UserFunction:
    """`FILE.py:FUNCTION`, with the modules and packages beside it that it imports. Hashing it runs none of them."""

    def __init__(self, address: str, sources: Sources, depends_on: Sequence[str] = ()) -> None:
        self._file, _, self._name = address.rpartition(":")
        if not self._file.endswith(".py") or not self._name.isidentifier():
            raise sources.error(f'"{address}" should name a function as FILE.py:FUNCTION, such as checks.py:grade.')
        self._sources = sources
        self._code: dict[str, str] = {}
        self._files: dict[str, str] = {}
        self._module = PurePosixPath(self._file).stem.replace(".", "_")
        self._gather(self._file, self._module)
        self._modules = _Modules(sources.path("."), self._files, self._code)
        weakref.finalize(self, self._modules.unregister)
        self.identity = {
            "function": self._name,
            "code": _without_comments(self._code[self._file]),
            "imports": {file: _without_comments(code) for file, code in self._code.items() if file != self._file},
            "data": {file: sources.data_file(file) for file in depends_on},
        }

    def load(self) -> Callable[..., Any]:
        try:
            function = getattr(self._modules.run(self._module), self._name, None)
        except (Exception, SystemExit) as error:
            raise JudgeflowError(f"{self._sources.path(self._file)} failed while loading: {describe(error)}") from error
        if not callable(function):
            raise self._sources.error(f"{self._file} defines no function {self._name}. Correct the name.")
        return function  # type: ignore[no-any-return]

    def _file_of(self, module: str) -> str | None:
        stem = PurePosixPath(self._file).parent / module.replace(".", "/")
        return next((file for file in (f"{stem}/__init__.py", f"{stem}.py") if self._sources.has(file)), None)

    def _gather(self, file: str, module: str) -> None:
        self._files[module] = file
        self._code[file] = self._sources.text(file)
        try:
            tree = ast.parse(self._code[file])
        except (SyntaxError, ValueError) as error:
            raise JudgeflowError(f"{self._sources.path(file)} is not valid Python: {error}") from error
        for imported in _imported_names(tree, _package_of(module, file)):
            for name in _with_parents(imported):
                if name not in self._files and (found := self._file_of(name)):
                    self._gather(found, name)


class _Modules:
    """The user's code, once run. `sys.modules` keeps this alive, so it must not hold the project or its store."""

    def __init__(self, folder: Path, files: Mapping[str, str], code: Mapping[str, str]) -> None:
        """`files` names each module's file in the folder, and `code` has each file's text."""
        self._folder, self._files, self._code = folder, files, code
        self._modules: dict[str, ModuleType] = {}
        self._registered: list[str] = []

    def run(self, name: str) -> ModuleType:
        # Python's own importer would cache a helper by name, and run an old edit under a new version.
        parent, _, child = name.rpartition(".")
        package = self.run(parent) if parent else None
        if name not in self._modules:
            module = self._modules[name] = ModuleType(f"judgeflow_user_{uuid4().hex}")
            sys.modules[module.__name__] = module  # dataclasses look their module up
            self._registered.append(module.__name__)
            if file := self._files.get(name):
                module.__file__ = str(self._folder / file)
                importer = partial(self._import, _package_of(name, file))
                module.__dict__["__builtins__"] = {**vars(builtins), "__import__": importer}
                exec(compile(self._code[file], module.__file__, "exec"), module.__dict__)
            if package:
                setattr(package, child, module)
        return self._modules[name]

    def unregister(self) -> None:
        for name in self._registered:
            sys.modules.pop(name, None)

    def _is_own(self, name: str) -> bool:
        return any(name in _with_parents(module) for module in self._files)

    def _import(
        self, package: str, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        full = _absolute(name, package, level)
        if full and not self._is_own(full):
            return __import__(name, globals, locals, fromlist, level)
        module = self.run(full)
        for member in fromlist or ():
            if self._is_own(submodule := f"{full}.{member}".lstrip(".")) and not hasattr(module, member):
                setattr(module, member, self.run(submodule))
        return module if fromlist else self.run(full.partition(".")[0])


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _package_of(module: str, file: str) -> str:
    return module if file.endswith("/__init__.py") else module.rpartition(".")[0]


def _absolute(name: str, package: str, level: int) -> str:
    base = package.split(".")[: package.count(".") + 2 - level] if level else []
    return ".".join(filter(None, [*base, name]))


def _with_parents(module: str) -> list[str]:
    return list(accumulate(module.split("."), "{}.{}".format)) if module else []


def _imported_names(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = _absolute(node.module or "", package, node.level)
            yield from (f"{module}.{alias.name}".lstrip(".") for alias in node.names)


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
