"""Everything that a grader is built from, gathered into a definition that can rebuild it later."""

import hashlib
from pathlib import Path

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.project.files import read_text
from judgeflow.project.folder import NOT_SOURCE, ProjectFolder
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.graders import Definition


class Sources:
    """Gives a grader its files. A live one reads the project and fills the definition as it goes."""

    def __init__(
        self, project: ProjectFolder, name: str, definition: Definition, *, live: bool, within: tuple[str, ...] = ()
    ) -> None:
        self.within = within  # the stacks that it is being built for
        self.project = project
        self.name = name
        self.definition = definition
        self.live = live
        self._data_files: set[str] = set()
        self._checked_at: dict[str, object] = {}

    def path(self, file: str) -> Path:
        return self.project.root / "graders" / file

    @property
    def file(self) -> Path:
        short = self.path(f"{self.name}.yml")
        return short if short.is_file() else self.path(f"{self.name}.yaml")

    def is_folder(self, name: str) -> bool:
        return name in self.definition.folders or self.path(name).is_dir()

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

    def data_file(self, file: str) -> str:
        """The text of a file that a user's code opens for itself, and so reads as it is on the day."""
        self._data_files.add(file)
        return self.text(file)

    def check_unchanged(self) -> None:
        """Refuse if anything that is read while grading is no longer what the version hashed."""
        for name in [*self._data_files, *self.definition.folders]:
            stamp = _stamp(self.path(name))
            if stamp == self._checked_at.get(name):
                continue
            if name in self._data_files:
                is_same = self.path(name).is_file() and read_text(self.path(name)) == self.text(name)
            else:
                is_same = self._fingerprint_now(name) == self.fingerprint(name)
            if not is_same:
                raise self.error(
                    f"{name} has changed since this version was made. Restore it, or run the present version."
                )
            self._checked_at[name] = stamp

    def _fingerprint_now(self, name: str) -> str:
        top = self.path(name)
        if not top.exists():
            raise self.error(f"it names {name}, but there is no {top}. Create it, or correct the name.")
        return digest({name: hashlib.sha256(path.read_bytes()).hexdigest() for name, path in files_in(top).items()})

    def criterion(self, name: str) -> Criterion:
        if self.definition.criterion is None:
            self.definition.criterion = self.project.criterion(name)
        return self.definition.criterion

    def error(self, message: str) -> JudgeflowError:
        return JudgeflowError(f"{self.file}: {message}")


def files_in(top: Path) -> dict[str, Path]:
    found = {path.relative_to(top): path for path in [top, *top.rglob("*")] if path.is_file()}
    return {inner.as_posix(): path for inner, path in found.items() if not set(inner.parts) & set(NOT_SOURCE)}


def _stamp(top: Path) -> object:
    """Far cheaper than a hash, and different after any edit."""
    return {name: (path.stat().st_size, path.stat().st_ctime_ns) for name, path in files_in(top).items()}
