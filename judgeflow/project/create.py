"""Starting a project from a template."""

from pathlib import Path
from posixpath import dirname

from judgeflow.data import TEMPLATES
from judgeflow.data.starters import STARTERS
from judgeflow.errors import JudgeflowError, shorten, suggest
from judgeflow.project.folder import CONFIG_FILE
from judgeflow.schemas.results import Created
from judgeflow.store.location import STORE_FOLDER, check_location


def create_project(folder: Path, template: str) -> Created:
    """Nothing is overwritten."""
    if template not in STARTERS:
        raise JudgeflowError(f'There is no template "{template}". {suggest(template, STARTERS)}')
    root = folder.expanduser().resolve()
    check_location(root / STORE_FOLDER)
    files: dict[str, str | bytes] = {
        path.relative_to(base).as_posix(): path.read_text(encoding="utf-8")
        for base in (TEMPLATES / "blank", TEMPLATES / template)
        for path in sorted(base.rglob("*.*"))
        if path.suffix != ".pyc" and (base.name == template or path.name == CONFIG_FILE)
    }
    files |= STARTERS[template].files()
    if taken := [name for name in files if (root / name).exists()]:
        raise JudgeflowError(
            f"{root} already has {shorten(', '.join(taken), 300)}. Use that project, or choose another folder."
        )
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    # Recordings are too many to list, so their folder stands for them.
    named = [name if isinstance(content, str) else f"{dirname(name)}/" for name, content in files.items()]
    return Created(
        project=str(root), template=template, files=list(dict.fromkeys(named)), next=list(STARTERS[template].next_steps)
    )
