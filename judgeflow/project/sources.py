"""Everything that a grader is built from, gathered into a definition that can rebuild it later."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from judgeflow.errors import JudgeflowError
from judgeflow.project.files import read_text
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion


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


class Sources:
    """Gives a grader its files. A live one reads the project and fills the definition as it goes."""

    def __init__(self, workspace: Workspace, name: str, definition: Definition, *, live: bool) -> None:
        self.workspace = workspace
        self.name = name
        self.definition = definition
        self.live = live

    def path(self, file: str) -> Path:
        return self.workspace.root / "graders" / file

    def has(self, file: str) -> bool:
        return file in self.definition.files or (self.live and self.path(file).is_file())

    def text(self, file: str) -> str:
        if not self.has(file):
            raise self.error(f"it names {file}, but there is no {self.path(file)}. Create it, or correct the name.")
        if file not in self.definition.files:
            self.definition.files[file] = read_text(self.path(file))
        return self.definition.files[file]

    def criterion(self, name: str) -> Criterion:
        if self.definition.criterion is None:
            self.definition.criterion = self.workspace.criterion(name)
        return self.definition.criterion

    def error(self, message: str) -> JudgeflowError:
        return JudgeflowError(f"{self.path(self.name + '.yaml')}: {message}")
