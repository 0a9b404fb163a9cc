"""Writing a criterion to its file."""

from pathlib import Path

from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.project.config_edit import with_settings
from judgeflow.project.files import read_text
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.config import Criterion
from judgeflow.store.atomic import replace_file


def criterion_path(project: ProjectFolder, name: str) -> Path:
    """Where its file is, or would be."""
    is_there = name in project.criterion_names()
    return project.criterion_file(name) if is_there else project.root / "criteria" / f"{name}.yaml"


def criterion_text(project: ProjectFolder, name: str, criterion: Criterion) -> str:
    """Its file with the keys that differ changed or, if it has none that can be read, a new one."""
    path = criterion_path(project, name)
    try:
        text, before = read_text(path), project.criterion(name).model_dump()
    except JudgeflowError:
        text, before = "", {}
    changes = {key: value or None for key, value in criterion.model_dump().items() if before.get(key) != value}
    return with_settings(text, changes)


def write_criterion(project: ProjectFolder, name: str, text: str) -> str:
    """Returns the file's name within the project."""
    path = criterion_path(project, name)
    with writing_to(path):
        path.parent.mkdir(exist_ok=True)
        replace_file(path, text)
    return project.name_of(path)
