"""One reading of a project's own files, with no store. Make a new one to see later edits."""

import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.project.files import read_text, read_yaml, validate
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.graders import Example
from judgeflow.schemas.judges import RubricConfig, RubricItem
from judgeflow.schemas.names import NAME_PATTERN
from judgeflow.schemas.project import ProjectConfig, Redaction
from judgeflow.schemas.records import CannotGrade, Trace
from judgeflow.schemas.rows import CurrentRule, GraderRow

CONFIG_FILE = "judgeflow.yaml"
NOT_SOURCE = (".git", "__pycache__", ".pytest_cache", ".DS_Store")


def rule_hash(criterion: Criterion) -> str:
    return digest(criterion.model_dump(exclude_defaults=True))


def check_name(name: str, what: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name):
        raise JudgeflowError(f'"{name}" cannot name a {what}. Use letters, digits, ".", "-" and "_".')


class ProjectFolder:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        start = Path(folder).expanduser().resolve()
        if not start.is_dir():
            raise JudgeflowError(f"There is no folder {start}. Check the path.")
        root = next((path for path in (start, *start.parents) if (path / CONFIG_FILE).is_file()), None)
        if root is None:
            raise JudgeflowError(
                f"There is no {CONFIG_FILE} in {start} or above it. "
                "Start a project with `judgeflow init`, or name one with `judgeflow -C DIR`."
            )
        self.root = root

        self._criteria: dict[str, Criterion] = {}

    @cached_property
    def config(self) -> ProjectConfig:
        path = self.root / CONFIG_FILE
        return validate(ProjectConfig, read_yaml(path), path)

    def check_config(self) -> None:
        """Refuse a bad judgeflow.yaml now, and not when some setting is first needed."""
        _ = self.config

    def criterion(self, name: str) -> Criterion:
        if name not in self._criteria and name not in self._files("criteria") and name in self.rubric_items:
            return self.rubric_items[name]
        if name not in self._criteria:
            path = self.criterion_file(name)
            self._criteria[name] = validate(Criterion, read_yaml(path), path)
        return self._criteria[name]

    def criterion_file(self, name: str) -> Path:
        return self._file("criteria", name, "criterion")

    def criterion_names(self) -> list[str]:
        return list({**self._files("criteria"), **self.rubric_items})

    @cached_property
    def rubric_items(self) -> dict[str, Criterion]:
        """Each rubric item is a criterion, and a grader, named RUBRIC.ITEM. Its definition is the rule."""
        return {name: item.criterion for name, item in self.rubric_definitions.items()}

    @cached_property
    def rubric_definitions(self) -> dict[str, RubricItem]:
        found: dict[str, RubricItem] = {}
        for name, path in self._files("graders").items():
            with suppress(JudgeflowError):  # `status` reports a broken file
                content = read_yaml(path) if "rubric" in read_text(path).lower() else {}
                if "items" in content:
                    items = validate(RubricConfig, content, path).items
                    found |= {f"{name}.{item.name}": item for item in items}
        return found

    def grader_file(self, name: str) -> Path:
        return self._file("graders", name, "grader")

    def grader_names(self) -> list[str]:
        return list(self._files("graders"))

    def name_of(self, path: Path) -> str:
        """As seen from the project's folder."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def settings_files(self) -> list[Path]:
        return [*self._files("criteria").values(), *self._files("graders").values()]

    def files_stamp(self) -> str:
        """Cheap to take, and different after any edit of judgeflow.yaml, or in graders/ or criteria/."""
        root, stamps = self.root, []
        for path in [root / CONFIG_FILE, *(root / "graders").rglob("*"), *(root / "criteria").rglob("*")]:
            with suppress(OSError):  # an editor's temporary file
                if not set(path.parts) & set(NOT_SOURCE) and not path.is_dir():
                    stamps.append([str(path), path.stat().st_mtime_ns, path.stat().st_size])
        return digest(sorted(stamps))

    def redaction(self) -> Redaction:
        return self.config.redact

    def categories(self) -> set[str]:
        return {name for criterion in self.readable_criteria().values() for name in criterion.categories}

    def current_rules(self) -> list[CurrentRule]:
        return [CurrentRule(criterion=name, rule_hash=rule_hash(one)) for name, one in self.readable_criteria().items()]

    # What a grader may need from a store. The files alone have none of it.

    def stored_versions(self, grader: str | None) -> list[GraderRow]:
        """Oldest first. None stands for every grader."""
        return []

    def possible_examples(self, criterion: str) -> list[tuple[Example, str | None]]:
        """Each labelled trace with its split, in the order that examples are taken."""
        return []

    def example_traces(self, trace_ids: Collection[str]) -> list[Trace]:
        """Every content that these traces have had."""
        return []

    def recording(self, stored_as: str) -> bytes:
        raise CannotGrade("file_not_opened", "A recording of this trace is in a store, and none is open.")

    def redacted(self, text: str) -> str:
        """As a store would keep it."""
        return text

    def tasks_of(self, trace_ids: Collection[str]) -> dict[str, str]:
        """The task that each tries: its group, else its input."""
        return {}

    def forgotten_among(self, trace_ids: Collection[str]) -> list[str]:
        return []

    def locked_examples(self, judge: str, wanted: int | list[str]) -> list[str] | None:
        """The hashes of the examples that another store certified it with."""
        return None

    def is_of_another_branch(self, grader: str, version: str) -> bool:
        """Whether a shared store has this version from files that these never were. True only where that is sure."""
        return False

    def readable_criteria(self) -> dict[str, Criterion]:
        found = {}
        for name in self.criterion_names():
            # A half-written criterion stops the commands that use it, and not every query.
            with suppress(JudgeflowError):
                found[name] = self.criterion(name)
        return found

    def _files(self, folder: str) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for path in sorted((self.root / folder).glob("[!.]*")):
            if path.suffix.lower() in (".yaml", ".yml") and found.setdefault(path.stem, path) != path:
                raise JudgeflowError(f"{found[path.stem]} and {path.name} have the same name. Remove one.")
        return found

    def _file(self, folder: str, name: str, what: str) -> Path:
        found = self._files(folder)
        if name not in found:
            bare = re.sub(r"^.*[/\\]|\.ya?ml$", "", name)
            near = suggest(bare, [*found, *self.rubric_items])
            raise JudgeflowError(f'There is no {what} "{name}" ({folder}/{bare}.yaml). {near}')
        check_name(name, what)
        return found[name]
