"""What a shared store needs of the place that it is in, and a folder that gives it."""

import os
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from judgeflow.errors import writing_to
from judgeflow.store.atomic import replace_file, replacing

_LOOKS_AT_A_CHANGING_FOLDER = 50


@dataclass(frozen=True)
class StoredObject:
    """`modified` is by the server's clock."""

    size: int
    modified: datetime


@dataclass(frozen=True)
class Tagged:
    """`tag` differs after every write."""

    content: bytes
    tag: dict[str, str]


class Bucket(ABC):
    """Keys have slashes in them. Reading one that is not there raises `FileNotFoundError`."""

    outages = 0  # how many requests have found the server away

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    @abstractmethod
    def download(self, key: str, path: Path) -> None: ...

    @abstractmethod
    def write(self, key: str, content: bytes | Path) -> None: ...

    @abstractmethod
    def listing(self, prefix: str) -> dict[str, StoredObject]:
        """Everything under a prefix, by the rest of its key."""

    @abstractmethod
    def delete(self, keys: Collection[str]) -> None: ...

    @abstractmethod
    def read_tagged(self, key: str, known: Tagged | None = None) -> Tagged | None:
        """For a key that only `swap` writes. It returns `known` if that is still what it holds."""

    @abstractmethod
    def swap(self, key: str, content: bytes, old: Tagged | None) -> Tagged | None:
        """Write it only if it still holds `old`. None if it does not, which may be this very write's doing."""

    @abstractmethod
    def try_out(self) -> datetime:
        """Refuse a server that would not keep writers apart. Returns its time during the call, to the second."""

    @abstractmethod
    def stop_waiting(self) -> None:
        """Make each request only once, until one succeeds."""


class FolderBucket(Bucket):
    """A tagged key is a folder with one empty file, named after the present content's own file.

    A swap renames that empty file. Of two that rename the same one, the second finds it gone. No lock is needed.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, key: str) -> bytes:
        return (self._folder / key).read_bytes()

    def download(self, key: str, path: Path) -> None:
        with replacing(path) as draft:
            shutil.copyfile(self._folder / key, draft)

    def write(self, key: str, content: bytes | Path) -> None:
        with self._writing(key) as path:
            if isinstance(content, bytes):
                replace_file(path, content)
            else:
                shutil.copyfile(content, path)  # under a new name, which counts only once it is committed

    def listing(self, prefix: str) -> dict[str, StoredObject]:
        top, found = self._folder / prefix, {}
        for folder, _, names in os.walk(top):
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    found[path.relative_to(top).as_posix()] = StoredObject(path.stat().st_size, _modified(path))
        return found

    def delete(self, keys: Collection[str]) -> None:
        with writing_to(self._folder):
            for key in keys:
                (self._folder / key).unlink(missing_ok=True)

    def read_tagged(self, key: str, known: Tagged | None = None) -> Tagged | None:
        pointer = self._folder / key / "present"
        for _ in range(_LOOKS_AT_A_CHANGING_FOLDER):
            if not pointer.exists():
                return None
            for name in (path.name for path in pointer.iterdir()):
                with suppress(FileNotFoundError):
                    tag = {"name": name}
                    return known if known and known.tag == tag else Tagged(self.read(f"{key}/{name}"), tag)
            time.sleep(0.002)
        return Tagged(b"", {})  # which is taken for damage

    def swap(self, key: str, content: bytes, old: Tagged | None) -> Tagged | None:
        name = uuid4().hex
        with self._writing(f"{key}/{name}") as path:
            path.write_bytes(content)
            pointer = path.with_name("present")
            if old and old.tag:
                is_swapped = _renamed(pointer / old.tag["name"], pointer / name)
                path.with_name(old.tag["name"] if is_swapped else name).unlink(missing_ok=True)
            else:
                if old:
                    shutil.rmtree(pointer)
                first = path.with_suffix(".first")
                first.mkdir()
                (first / name).touch()
                if not (is_swapped := _renamed(first, pointer)):
                    shutil.rmtree(first)
                    path.unlink()
        return Tagged(content, {"name": name}) if is_swapped else None

    def try_out(self) -> datetime:
        self.write(".gitignore", b"*\n")  # it may be inside a checkout
        return _modified(self._folder / ".gitignore")

    def stop_waiting(self) -> None:
        pass  # a folder answers or fails at once

    @contextmanager
    def _writing(self, key: str) -> Iterator[Path]:
        with writing_to(self._folder):
            path = self._folder / key
            path.parent.mkdir(parents=True, exist_ok=True)
            yield path


def _renamed(source: Path, target: Path) -> bool:
    try:
        source.rename(target)
    except OSError:
        if source.exists() and not target.exists():
            raise  # it did not lose to another
        # A network file system that repeats a rename reports that the source is gone.
        return not source.exists() and target.exists()
    return True


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
