"""A project's files as one archive, and working from such an archive where there is no checkout."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.project.folder import CONFIG_FILE, ProjectFolder
from judgeflow.project.sources import files_in
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.lock import LOCK_FILE
from judgeflow.schemas.project import ProjectConfig, Redaction
from judgeflow.store.location import Location, is_url, published_name
from judgeflow.store.store import Store, open_folder

_MOST_BYTES = 2**30


def project_files(project: ProjectFolder, named: Iterable[Path]) -> dict[str, Path]:
    """Its settings, criteria and graders, and what those graders name. Nothing else, which might be a secret."""
    root, found = project.root, dict[str, Path]()
    settings = [root / CONFIG_FILE, root / LOCK_FILE, *project.settings_files()]
    for top in (Path(os.path.normpath(path)) for path in [*settings, *named]):
        if not top.is_relative_to(root):
            raise JudgeflowError(f"A grader names {top}, which a worker would not have. Move it into {root}.")
        found |= {path.relative_to(root).as_posix(): path for path in files_in(top).values()}
    if sum(path.stat().st_size for path in found.values()) > _MOST_BYTES:
        raise JudgeflowError("The graders' files are over 1 GB, which is too much to send to each worker.")
    return dict(sorted(found.items()))


def packed(files: dict[str, Path]) -> bytes:
    archive = io.BytesIO()
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped:
        for name, path in files.items():
            zipped.write(path, name)
    return archive.getvalue()


@contextmanager
def opened_project(address: str | os.PathLike[str]) -> Iterator[Workspace]:
    """A folder, or the URL of a shared store with `#NAME` for the files that were published under that name."""
    if not is_url(str(address)):
        yield Workspace(address)
        return
    from judgeflow.store.published import published_files

    name = published_name(str(address))
    with unpacked(str(address), lambda store: published_files(store, name)) as workspace:
        yield workspace


@contextmanager
def unpacked(address: str, read_archive: Callable[[Store], bytes]) -> Iterator[Workspace]:
    location = Location.of(address.partition("#")[0], Path.cwd())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = cache / "judgeflow" / digest(location.url)
    reader = Store(open_folder(location, home, ProjectConfig().lease_seconds), _NoRules())
    with reader.scratch() as root:
        with ZipFile(io.BytesIO(read_archive(reader))) as zipped:
            for member in zipped.infolist():
                Path(zipped.extract(member, root)).chmod(member.external_attr >> 16 & 0o777 | 0o600)
        lease = ProjectFolder(root).config.lease_seconds
        yield Workspace(root, open_folder(location, home, lease), published_at=address)


class _NoRules:
    """For a store that is only asked for the files which hold its rules."""

    def redaction(self) -> Redaction:
        return Redaction()

    def categories(self) -> set[str]:
        return set()
