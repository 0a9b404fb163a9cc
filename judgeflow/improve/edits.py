"""Changes to the project's files: showing them, and making them."""

import difflib
from collections.abc import Mapping
from pathlib import Path

from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.graders.load import present_graders
from judgeflow.project.files import read_text
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.proposals import FileEdit
from judgeflow.store.atomic import replace_file


def text_at(path: Path) -> str | None:
    return read_text(path) if path.exists() else None


def file_edits(project: ProjectFolder, texts: Mapping[Path, str]) -> dict[str, FileEdit]:
    edits = {project.name_of(path): FileEdit(before=text_at(path), after=text) for path, text in texts.items()}
    return {name: edit for name, edit in edits.items() if edit.before != edit.after}


def as_diff(edits: Mapping[str, FileEdit]) -> str:
    lines: list[str] = []
    for name, edit in edits.items():
        source = "/dev/null" if edit.before is None else f"a/{name}"
        before, after = (edit.before or "").splitlines(), edit.after.splitlines()
        lines += difflib.unified_diff(before, after, source, f"b/{name}", lineterm="")
    return "".join(f"{line}\n" for line in lines)


def other_readers(project: ProjectFolder, path: Path, grader: str) -> list[str]:
    """The graders, besides this one, whose versions an edit of the file would change."""
    return [
        name
        for name, one in present_graders(project).items()
        if name != grader
        and path.resolve() in (one.sources.path(file).resolve() for file in one.sources.definition.files)
    ]


def check_inside(project: ProjectFolder, name: str) -> None:
    """A shared store holds what others wrote, which must not choose where this machine writes."""
    if not (project.root / name).resolve().is_relative_to(project.root):
        raise JudgeflowError(f"{name} is outside the project, so nothing was written. Move it into {project.root}.")


def write_files(project: ProjectFolder, texts: Mapping[str, str]) -> None:
    for name in texts:
        check_inside(project, name)
    for name, text in texts.items():
        path = (project.root / name).resolve()
        with writing_to(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, text)
