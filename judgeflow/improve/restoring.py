"""Writing a stored version's files back. Whatever they replace is copied first."""

import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import mkdtemp

from judgeflow.clock import now
from judgeflow.engine.commit import register
from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader, present_graders
from judgeflow.improve.edits import check_inside, file_edits, text_at, write_files
from judgeflow.project.config_edit import with_settings
from judgeflow.project.criterion_file import criterion_path, criterion_text
from judgeflow.project.files import read_yaml
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Restored
from judgeflow.trust.standing import changed_parts


def restore(workspace: Workspace, address: str) -> Restored:
    if "@" not in address:
        raise JudgeflowError(f"Name the version, as in {address}@v1. `judgeflow history {address}` lists them.")
    wanted, before = load_grader(workspace, address), present_graders(workspace)
    stale = [one for one in wanted.with_members if not one.sources.live and one.name not in workspace.rubric_items]
    rules = {one.config.criterion: one.judge.criterion for one in stale if one.judge}
    texts = {path: text for one in stale for path, text in _files(workspace, one, before.get(one.name)).items()}
    for name in rules.keys() - workspace.rubric_items.keys():
        texts[criterion_path(workspace, name)] = criterion_text(workspace, name, rules[name])
    edits = file_edits(workspace, texts)
    for name in edits:
        check_inside(workspace, name)
    if edits and wanted.name in before:
        register(workspace, before[wanted.name])  # so that `restore` can also undo this
    backup = _copied(workspace, [name for name, edit in edits.items() if edit.before is not None])
    write_files(workspace, {name: edit.after for name, edit in edits.items()})

    after = present_graders(workspace.reread())
    present = after.get(wanted.name)
    # An item brings back its whole rubric, which the user did not name.
    own = {wanted.name} if wanted.name in workspace.rubric_items else {one.name for one in wanted.with_members}
    moved = [name for name, one in before.items() if name not in after or after[name].version != one.version]
    notes = [Reason(Why.OTHERS_CHANGED, graders=others)] if (others := sorted(set(moved) - own)) else []
    if any(workspace.name_of(criterion_path(workspace, name)) in edits for name in rules):
        notes.append(Reason(Why.RULE_RESTORED))
    return Restored(
        grader=wanted.name,
        wanted=wanted.version,
        version=present.version if present else None,
        files=list(edits),
        backup=backup,
        differs=changed_parts(wanted.parts, present.parts if present else {}),
        notes=sentences(notes),
    )


def _files(workspace: Workspace, wanted: AnyGrader, present: AnyGrader | None) -> dict[Path, str]:
    """Its settings go into the file that is there, which keeps its comments."""
    definition = wanted.sources.definition
    path = workspace.grader_file(wanted.name) if wanted.name in workspace.grader_names() else wanted.sources.file
    try:
        text, settings = text_at(path) or "", present.sources.definition.config if present else read_yaml(path)
    except JudgeflowError:
        text, settings = "", {}
    changes = {key: value for key, value in definition.config.items() if settings.get(key) != value}
    changes |= dict.fromkeys(settings.keys() - definition.config.keys())
    files = {wanted.sources.path(name): content for name, content in definition.files.items()}
    return {**files, path: with_settings(text, changes)}


def _copied(workspace: Workspace, names: Collection[str]) -> str | None:
    """The folder that now has a copy of each."""
    if not names:
        return None
    with writing_to(workspace.store.path):
        folder = Path(mkdtemp(prefix=f"{now():%Y%m%d-%H%M%S}-", dir=workspace.store.local_folder("replaced")))
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(workspace.root / name, folder / name)
    return workspace.name_of(folder)
