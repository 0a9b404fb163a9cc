"""Moving a project's store, and giving a shared one the project's files."""

from pathlib import Path

from judgeflow.engine.shards import files_named_by
from judgeflow.errors import JudgeflowError
from judgeflow.graders.judges.pinned import pin_paths
from judgeflow.graders.load import load_grader
from judgeflow.project.bundle import packed, project_files
from judgeflow.project.config_edit import set_store
from judgeflow.project.folder import CONFIG_FILE, check_name
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import FilesPublished, StoreMoved, StoreReady
from judgeflow.store.catalog import fetch_for_catalog
from judgeflow.store.location import STORE_FOLDER, Location
from judgeflow.store.moving import is_in_use, move_store
from judgeflow.store.published import publish_files
from judgeflow.trust.pinning import pinned_traces
from judgeflow.trust.publishing import publish


def move(workspace: Workspace, url: str) -> StoreMoved:
    """judgeflow.yaml is changed last, so that a move which is cut short can be run again as it was typed."""
    workspace.check_config()
    own = Location.of(STORE_FOLDER, workspace.root)
    location = own if url.rstrip("/").lower() in ("local", STORE_FOLDER) else Location.of(url, Path.cwd())
    source, target = workspace.store, workspace.store_at(location)
    if location == source.location:  # it was named in judgeflow.yaml first
        source = workspace.store_at(own)
        if location == own or not is_in_use(source, or_moving_to=target):
            source = target
    elif is_in_use(source):
        publish(workspace)  # first, since a lock file of format 1 does not say which versions are this branch's
    copied = move_store(source, target)
    set_store(workspace.root / CONFIG_FILE, None if location == own else str(location))
    publish(workspace.reread())
    return StoreMoved(
        source=str(source.location), was_shared=source.location.is_shared, store=str(location), **vars(copied)
    )


def publish_project(workspace: Workspace, name: str) -> FilesPublished:
    workspace.check_config()
    for part in name.split("/"):  # as in the name of a branch
        check_name(part, "copy of the project")
    graders = [load_grader(workspace, grader) for grader in workspace.grader_names()]
    files = project_files(workspace, [path for grader in graders for path in files_named_by(grader)])
    examples = pinned_traces([path for path in pin_paths(workspace) if path in files.values()])
    with workspace.store.turn():
        if gone := workspace.forgotten_among(examples):
            raise JudgeflowError(f"A file of pinned examples holds {gone[0]}, which was forgotten. Delete that file.")
        publish_files(workspace.store, name, packed(files), sorted(examples))
    return FilesPublished(project=f"{workspace.store.location.url}#{name}", files=list(files))


def fetch(workspace: Workspace) -> StoreReady:
    catalog = fetch_for_catalog(workspace.store)
    publish(workspace)
    return StoreReady(store=str(workspace.store.location), catalog=str(catalog))
