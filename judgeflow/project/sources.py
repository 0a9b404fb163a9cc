"""Everything that a grader is built from, gathered into a definition that can rebuild it later."""

import hashlib
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.project.files import read_text
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion

NOT_SOURCE = (".git", "__pycache__", ".pytest_cache", ".DS_Store")


class Example(BaseModel, frozen=True):
    """A labelled train trace in a prompt. Its text stays in the traces table."""

    trace_id: str
    content_hash: str
    outcome: str
    category: str | None
    note: str | None


class Definition(BaseModel):
    """A grader's file with all that it refers to. The store keeps one for each version."""

    config: dict[str, Any]
    files: dict[str, str] = {}
    criterion: Criterion | None = None
    examples: list[Example] | None = None
    folders: dict[str, str] = {}
    members: dict[str, str] = {}


class Sources:
    """Gives a grader its files. A live one reads the project and fills the definition as it goes."""

    def __init__(
        self, workspace: Workspace, name: str, definition: Definition, *, live: bool, within: tuple[str, ...] = ()
    ) -> None:
        self.within = within  # the stacks that it is being built for
        self.workspace = workspace
        self.name = name
        self.definition = definition
        self.live = live

    def path(self, file: str) -> Path:
        return self.workspace.root / "graders" / file

    @property
    def file(self) -> Path:
        return self.path(f"{self.name}.yaml")

    def has(self, file: str) -> bool:
        return file in self.definition.files or (self.live and self.path(file).is_file())

    def text(self, file: str) -> str:
        if not self.has(file):
            raise self.error(f"it names {file}, but there is no {self.path(file)}. Create it, or correct the name.")
        if file not in self.definition.files:
            self.definition.files[file] = read_text(self.path(file))
        return self.definition.files[file]

    def fingerprint(self, name: str) -> str:
        """A hash of a folder or a binary file. The definition keeps only that."""
        if name not in self.definition.folders:
            self.definition.folders[name] = self._fingerprint_now(name)
        return self.definition.folders[name]

    def unchanged(self, name: str) -> Path:
        if self.fingerprint(name) != self._fingerprint_now(name):
            raise self.error(f"{name} has changed since this version was made. Restore it, or run the present version.")
        return self.path(name)

    def _fingerprint_now(self, name: str) -> str:
        top = self.path(name)
        if not top.exists():
            raise self.error(f"it names {name}, but there is no {top}. Create it, or correct the name.")
        files = {path.relative_to(top): path for path in [top, *top.rglob("*")] if path.is_file()}
        return digest(
            {
                inner.as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
                for inner, path in files.items()
                if not set(inner.parts) & set(NOT_SOURCE)
            }
        )

    def criterion(self, name: str) -> Criterion:
        if self.definition.criterion is None:
            self.definition.criterion = self.workspace.criterion(name)
        return self.definition.criterion

    def error(self, message: str) -> JudgeflowError:
        return JudgeflowError(f"{self.file}: {message}")
