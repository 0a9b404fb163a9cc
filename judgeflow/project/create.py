"""Starting a project from a template."""

from pathlib import Path

from judgeflow.data import TEMPLATES
from judgeflow.data.samples import SAMPLE_DATA
from judgeflow.errors import JudgeflowError, shorten, suggest
from judgeflow.project.folder import CONFIG_FILE
from judgeflow.schemas.results import Created
from judgeflow.store.location import STORE_FOLDER, check_location

_STACKS = {"support-agent": "support", "voice-agent": "voice"}


def create_project(folder: Path, template: str) -> Created:
    """Nothing is overwritten."""
    templates = {path.name for path in TEMPLATES.iterdir() if path.is_dir()}
    if template not in templates:
        raise JudgeflowError(f'There is no template "{template}". {suggest(template, templates)}')
    root = folder.expanduser().resolve()
    check_location(root / STORE_FOLDER)
    files: dict[str, str | bytes] = {
        path.relative_to(base).as_posix(): path.read_text(encoding="utf-8")
        for base in (TEMPLATES / "blank", TEMPLATES / template)
        for path in sorted(base.rglob("*.*"))
        if path.suffix != ".pyc" and (base.name == template or path.name == CONFIG_FILE)
    }
    data = SAMPLE_DATA[template]() if template in SAMPLE_DATA else {}
    files |= data
    if taken := [name for name in files if (root / name).exists()]:
        raise JudgeflowError(
            f"{root} already has {shorten(', '.join(taken), 300)}. Use that project, or choose another folder."
        )
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    traces, labels, *recordings = data or ("TRACES_FILE", "LABELS_FILE")
    ingest = f"judgeflow ingest {traces}{' --allow-files data' if recordings else ''}"
    last = f"judgeflow grade {_STACKS[template]}" if template in _STACKS else "judgeflow status"
    named = [name for name in files if name not in recordings] + (["data/calls/"] if recordings else [])
    label = f"judgeflow labels import {labels}{' --sampling by-label' if template == 'coding-agent' else ''}"
    return Created(project=str(root), template=template, files=named, next=[ingest, label, last])
