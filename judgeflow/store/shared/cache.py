"""This machine's copies of a shared store's files."""

import json
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from judgeflow.store.atomic import replace_file
from judgeflow.store.folder import HOURS_KEPT_FOR_READERS, make_ignored_folder


@dataclass(frozen=True)
class Visit:
    """The last manifest that this machine saw."""

    store_id: str
    sequence: int
    erasures: int


class FileCache:
    """`after_erasure` drops what else this machine may have kept of a forgotten trace."""

    def __init__(self, home: Path, folder: Path, after_erasure: Callable[[], None]) -> None:
        self._home, self.folder, self._after_erasure = home, folder, after_erasure
        self._visit_file, self._unused_file = folder / "visit.json", folder / "unused.json"
        self._seen: Visit | None = None

    def last_visit(self) -> Visit | None:
        try:
            return Visit(**json.loads(self._visit_file.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def forget_visits(self) -> None:
        self._visit_file.unlink(missing_ok=True)

    def visit(self, visit: Visit, listed: Collection[str]) -> None:
        # This process looks for itself, since a download of its own may have ended after another process had looked.
        before = self._seen or self.last_visit()
        is_same_store = before is not None and before.store_id == visit.store_id
        if visit.erasures > (before.erasures if before and is_same_store else 0):
            for path in self._unlisted(listed):
                path.unlink(missing_ok=True)
            for other in set(self.folder.parent.glob("*")) - {self.folder}:  # of where the store was before
                shutil.rmtree(other, ignore_errors=True)
            self._after_erasure()
        self._seen = visit
        with suppress(OSError):  # a full disk
            self.make(self.folder)
            replace_file(self._visit_file, json.dumps(vars(visit)))

    def make(self, folder: Path) -> None:
        make_ignored_folder(self._home)
        folder.mkdir(parents=True, exist_ok=True)

    def drop_unused(self, listed: Collection[str]) -> None:
        with suppress(OSError, ValueError):
            record = json.loads(self._unused_file.read_bytes()) if self._unused_file.exists() else {}
            unused = {path.name: path for path in self._unlisted(listed)}
            waiting, overdue = unused_since(record, unused, datetime.now(UTC), HOURS_KEPT_FOR_READERS)
            for name in overdue:
                unused[name].unlink(missing_ok=True)
            if waiting != record:
                replace_file(self._unused_file, json.dumps(waiting))

    def _unlisted(self, listed: Collection[str]) -> list[Path]:
        return [path for path in self.folder.glob("*/*/*") if data_file_of(path.name) not in listed]


def data_file_of(name: str) -> str:
    """For the name of a data file, of its index, or of a download of either."""
    return f"{name.lstrip('.').rpartition('~')[2].partition('.parquet')[0]}.parquet"


def unused_since(
    record: Mapping[str, float], unused: Collection[str], moment: datetime, hours_kept: int
) -> tuple[dict[str, float], list[str]]:
    """`record` says when each file was first found unused. Returns the next record, and those that have waited."""
    since = {name: record.get(name, moment.timestamp()) for name in unused}
    limit = moment - timedelta(hours=hours_kept)
    waiting = {name: at for name, at in since.items() if at > limit.timestamp()}
    return waiting, [name for name in unused if name not in waiting]
