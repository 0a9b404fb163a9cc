"""A project's files, kept in its shared store for workers that have no checkout."""

from collections.abc import Sequence
from uuid import uuid4

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.store.shared.folder import SharedFolder
from judgeflow.store.shared.manifest import Manifest, PublishedFiles
from judgeflow.store.store import Store


def publish_files(store: Store, name: str, archive: bytes, examples: Sequence[str]) -> None:
    """`examples` are the traces whose text is in the archive."""
    folder, published = _shared(store), PublishedFiles(key=f"projects/{uuid4().hex}.zip", examples=list(examples))

    def record(manifest: Manifest) -> bool:
        manifest.projects[name] = published
        return True

    folder.bucket.write(published.key, archive)
    before = folder.ledger.read().projects.get(name)
    folder.commit(record)
    folder.bucket.delete([before.key] if before else [])


def published_files(store: Store, name: str) -> bytes:
    folder = _shared(store)
    while published := (projects := folder.ledger.read().projects).get(name):
        try:
            return folder.bucket.read(published.key)
        except FileNotFoundError:
            if folder.ledger.read().projects.get(name) == published:  # or else it was published again just now
                break
    raise JudgeflowError(
        f'{store.location} has no project files under the name "{name}". {suggest(name, projects.keys() - {name})} '
        "In a checkout, run `judgeflow store publish`."
    )


def _shared(store: Store) -> SharedFolder:
    if not isinstance(store.folder, SharedFolder):
        raise JudgeflowError("This project's store is not shared. First run `judgeflow store move URL`.")
    return store.folder
