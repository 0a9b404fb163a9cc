"""One table's log: which files it has now, and commits that succeed only on top of the version that was read."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from judgeflow.errors import StoreDamaged
from judgeflow.store.tables import StoredTable

NO_VERSION = -1


@dataclass(frozen=True)
class Head:
    """`files` has each file's size. `listing` is a digest of the names and sizes of a Delta log's own files."""

    version: int = NO_VERSION
    files: dict[str, int] = field(default_factory=dict)
    listing: str = ""


class TableLog(ABC):
    """`folder` is where its files are read from on this machine, and `index_folder` has their id indexes."""

    def __init__(self, table: StoredTable, folder: Path, index_folder: Path, location: str) -> None:
        self.table, self.folder, self.index_folder, self._location = table, folder, index_folder, location

    @abstractmethod
    def head(self, *, afresh: bool = False) -> Head:
        """The table as it is now, or `StoreDamaged`."""

    @abstractmethod
    def problems(self, *, thorough: bool = False) -> list[str]:
        """What is wrong with it. `thorough` believes no copy of a file that this machine has."""

    def close_to_unlisted_files(self) -> None:
        """After this empty commit, no file that is there already can be committed. See `commit`."""
        with self.committing():
            while not self.commit(self.head()):
                pass

    def damage(self, problem: str) -> StoreDamaged:
        return StoreDamaged(f"the {self.table.name} table ({self._location})", problem)

    def places(self, names: Iterable[str]) -> list[Path]:
        """Where these files are read from, whether or not they are there yet."""
        return [self.folder / name for name in sorted(names)]

    def paths(self, names: Iterable[str]) -> list[Path]:
        """The same, once they are."""
        return self.places(names)

    def index_paths(self, names: Iterable[str]) -> list[Path]:
        """For the names of id indexes, any of which may be missing."""
        return [self.index_folder / name for name in names]

    @abstractmethod
    def readable_files(self) -> list[Path]:
        """Files that were merged away count too: they may hold the rows of one that is lost."""

    @abstractmethod
    def create(self) -> Head: ...

    @abstractmethod
    def committing(self) -> AbstractContextManager[None]:
        """Around all the tries at one commit."""

    @abstractmethod
    def commit(self, on: Head, drafts: Sequence[Path] = (), removed: Collection[str] = ()) -> bool:
        """False if another commit came after `on`.

        After an empty commit, no unlisted file that was in the store before it can ever be committed. That is what
        makes deleting them safe without a lock.
        """

    @abstractmethod
    def adopt(self, files: Sequence[Path], removed: Collection[str] = ()) -> None:
        """Commit another store's files under their own names. Nobody else may be writing."""

    @abstractmethod
    def delete_unused(self, hours_kept: int) -> int:
        """Delete the files that it does not list, unless a reader of these last hours may hold them, and count them."""

    @abstractmethod
    def shorten(self) -> None:
        """Drop the log's old entries."""

    @abstractmethod
    def start_again(self, drafts: Sequence[Path], set_aside: Path) -> None:
        """Make the table from these drafts alone. Whatever is broken is moved to `set_aside`."""


def lost_files(head: Head, sizes: Mapping[str, int]) -> dict[str, str]:
    """What is wrong with each file that is missing or has another size."""
    lost = {}
    for name, size in head.files.items():
        if name not in sizes:
            lost[name] = f"{name} is missing"
        elif sizes[name] != size:
            lost[name] = f"{name} has {sizes[name]:,} bytes, and was written with {size:,}"
    return lost


def rotten(name: str) -> str:
    return f"{name} is not as it was written"
