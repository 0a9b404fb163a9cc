"""Starting a project from a template."""

from pathlib import Path

from judgeflow.data import TEMPLATES
from judgeflow.data.samples import SAMPLE_DATA
from judgeflow.errors import JudgeflowError, suggest
from judgeflow.project.folder import CONFIG_FILE
from judgeflow.schemas.results import Created
from judgeflow.store.location import STORE_FOLDER, check_location


def create_project(folder: Path, template: str) -> Created:
    """Nothing is overwritten."""
    templates = {path.name for path in TEMPLATES.iterdir() if path.is_dir()}
    if template not in templates:
        raise JudgeflowError(f'There is no template "{template}". {suggest(template, templates)}')
    root = folder.expanduser().resolve()
    check_location(root / STORE_FOLDER)
    files = {
        path.relative_to(base).as_posix(): path.read_text(encoding="utf-8")
        for base in (TEMPLATES / "blank", TEMPLATES / template)
        for path in sorted(base.rglob("*.*"))
        if path.suffix != ".pyc" and (base.name == template or path.name == CONFIG_FILE)
    }
    data = SAMPLE_DATA[template]() if template in SAMPLE_DATA else {}
    files |= data
    if taken := [name for name in files if (root / name).exists()]:
        raise JudgeflowError(f"{root} already has {', '.join(taken)}. Use that project, or choose another folder.")
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8", newline="")
    traces, labels = data or ("TRACES_FILE", "LABELS_FILE")
    last = "judgeflow grade support" if "graders/support.yaml" in files else "judgeflow status"
    steps = [f"judgeflow ingest {traces}", f"judgeflow labels import {labels}", last]
    return Created(project=str(root), template=template, files=list(files), next=steps)
