"""Taking turns between processes. The system releases a lock when its holder dies.

Locks spare work and money. The tables stay right without them (see `commits.py`), so where a lock cannot be made,
as on a read-only disk, the work goes ahead, and fails only if it must write.
"""

import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from judgeflow.progress import warn
from judgeflow.store.tables import StoredTable

GATE_SHUT_SECONDS = 60


class Locks:
    def __init__(self, store: Path) -> None:
        self._folder, self._scratches = store / "locks", store / "scratch"

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For a whole command that writes. Any number work at once, but an erasure keeps new ones waiting."""
        with ExitStack() as held:
            with self._named("gate", waiting_for="an erasure"), suppress(OSError):
                held.enter_context(self.scratch())
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For an erasure: after all work in progress, and before any that comes later."""
        while True:
            with self._named("gate", waiting_for="another erasure"):
                if not (working := self._working_after(GATE_SHUT_SECONDS)):
                    yield
                    return
            # A run can take a day. Others may work until it ends.
            with holding(working):
                pass

    def _working_after(self, seconds: float) -> Path | None:
        """Wait for every scratch folder to be given up. If one lasts longer than this, return its lock."""
        started, has_warned = time.monotonic(), False
        while working := next(filter(is_held, self._scratches.glob("*.lock")), None):
            waited = time.monotonic() - started
            if waited >= seconds:
                return working
            if waited >= 1 and not has_warned:
                warn("waiting for the commands in progress.")
                has_warned = True
            time.sleep(0.05)
        return None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A scratch folder on the store's own disk. An erasure waits for it, and it waits for nothing."""
        scratch = self._scratches / uuid4().hex
        lock_file = scratch.with_suffix(".lock")
        with holding(lock_file):
            try:
                scratch.mkdir(parents=True)
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                with suppress(OSError):
                    lock_file.unlink()

    def clear_abandoned(self) -> int:
        """Delete the scratch folders of processes that died, and count their files."""
        abandoned = [path for path in self._scratches.glob("*") if not is_held(path.with_suffix(".lock"))]
        deleted = 0
        for path in [*abandoned, *self._folder.parent.glob("scratch-*")]:  # as format 1 named them
            with suppress(FileNotFoundError):
                if not path.is_dir():
                    path.unlink()
                    continue
                # Moved first, so that an owner who is alive after all finds it whole or not at all.
                moved = path.rename(path.with_name(f"scratch-{uuid4().hex}"))
                deleted += sum(len(names) for _, _, names in os.walk(moved))
                shutil.rmtree(moved, ignore_errors=True)
        return deleted

    @contextmanager
    def paying_for(self, addresses: Mapping[str, str]) -> Iterator[None]:
        """For the verdicts of these versions, each given with its `name@version`."""
        with self._exclusive({version: f"another job of {address}" for version, address in addresses.items()}):
            # A cluster's workers can outlive the run that started them.
            if shards := [name for version in addresses for name in self._taken(f"{version}.")]:
                with self._exclusive(dict.fromkeys(shards, "the workers of an earlier job")):
                    pass
            yield

    @contextmanager
    def shard(self, versions: Collection[str], index: int) -> Iterator[None]:
        with self.scratch(), self._exclusive({f"{version}.{index}": None for version in versions}):
            yield

    def are_sure(self) -> bool:
        """False while what this process holds may have passed to another. It raises once that is known."""
        return True

    def dispatching(self, run_id: str) -> AbstractContextManager[None]:
        return self._exclusive({f"run-{run_id}": None})

    def is_dispatching(self, run_id: str) -> bool:
        return bool(self._taken(f"run-{run_id}"))

    def serving(self) -> AbstractContextManager[None]:
        return self._named("serve")

    def is_serving(self) -> bool:
        return is_held(self._path("serve"))

    def checking_agreement(self, grader: str) -> AbstractContextManager[None]:
        return self._exclusive({f"agreement-{grader}": None})

    def pushing(self, target: str) -> AbstractContextManager[None]:
        return self._exclusive({f"push-{target}": "another push"})

    def publishing(self) -> AbstractContextManager[None]:
        """For the files that are made from the tables: the catalog and judgeflow.lock."""
        return self._named("catalog")

    def delivering(self) -> AbstractContextManager[None]:
        """For moving what evaluators recorded from this machine's inbox to the tables."""
        return self._named("recorded")

    def opening_inbox(self) -> AbstractContextManager[None]:
        return self._named("inbox")

    def making_token(self) -> AbstractContextManager[None]:
        return self._named("review-token")

    def migrating(self) -> AbstractContextManager[None]:
        return self._named("format", waiting_for="the store to be upgraded")

    def editing(self, table: StoredTable) -> AbstractContextManager[None]:
        return self._exclusive({table.name: f"another command that writes {table.name}"})

    def committing(self, table: StoredTable) -> AbstractContextManager[None]:
        return self._named(f"commit-{table.name}")

    @contextmanager
    def _exclusive(self, names: Mapping[str, str | None]) -> Iterator[None]:
        """Among all who use the store. Each name comes with what to say that one waits for."""
        with ExitStack() as held:
            # In one order, so that two stacks with members in common cannot wait for each other.
            for name in sorted(names):
                held.enter_context(self._named(name, names[name]))
            yield

    def _taken(self, prefix: str) -> list[str]:
        return [path.stem for path in self._folder.glob(f"{prefix}*.lock") if is_held(path)]

    def _named(self, name: str, waiting_for: str | None = None) -> AbstractContextManager[None]:
        return holding(self._path(name), waiting_for)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.lock"


@contextmanager
def holding(path: Path, waiting_for: str | None = None) -> Iterator[None]:
    lock = FileLock(path)
    try:
        with suppress(OSError):
            _acquire(lock, waiting_for)
        yield
    finally:
        lock.release()


def _acquire(lock: FileLock, waiting_for: str | None) -> None:
    try:
        lock.acquire(timeout=1, poll_interval=0.01)
    except Timeout:
        if waiting_for:
            warn(f"waiting for {waiting_for}.")
        lock.acquire()


def is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0) if path.exists() else nullcontext():
            return False
    except Timeout:
        return True
    except OSError:
        return False
