"""What a run leaves in the store for its workers, for as long as it runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from judgeflow.errors import CannotWrite
from judgeflow.store.folder import StoreFolder

_PREFIX = "handover"


class Handover:
    def __init__(self, folder: StoreFolder, run_id: str) -> None:
        self._folder, self._run_id, self._prefix = folder, run_id, f"{_PREFIX}/{run_id}"

    @contextmanager
    def kept(self) -> Iterator[None]:
        with self._folder.locks.dispatching(self._run_id):
            try:
                yield
            finally:
                with suppress(CannotWrite):  # the next `maintain` or erasure clears it
                    self.clear()

    @property
    def is_kept(self) -> bool:
        return self._folder.locks.is_dispatching(self._run_id)

    def names(self) -> list[str]:
        return sorted(self._folder.bucket.listing(self._prefix))

    def read(self, name: str) -> bytes | None:
        try:
            return self._folder.bucket.read(f"{self._prefix}/{name}")
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        self._folder.bucket.write(f"{self._prefix}/{name}", content)

    def clear(self) -> None:
        self._folder.bucket.delete([f"{self._prefix}/{name}" for name in self.names()])


def clear_handovers(folder: StoreFolder, *, even_if_kept: bool) -> None:
    """A plan holds paid replies, which can quote a trace."""
    for run_id in {key.partition("/")[0] for key in folder.bucket.listing(_PREFIX)}:
        if even_if_kept or not Handover(folder, run_id).is_kept:
            Handover(folder, run_id).clear()
