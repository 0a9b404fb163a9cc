"""What the app keeps between requests."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, TypeVar, cast

from judgeflow.labels.names import Names
from judgeflow.project.workspace import Workspace
from judgeflow.store.labels import read_annotators
from judgeflow.trust.publishing import publish

Kept = TypeVar("Kept")

_QUIET_SECONDS = 10
_MOST_KEPT = 200
_RECORDINGS_KEPT = 2


class Desk:
    """`where` and `shown_metadata` are as given at start-up."""

    def __init__(self, workspace: Workspace, where: str | None, shown_metadata: Sequence[str]) -> None:
        self._workspace, self.where, self.shown_metadata = workspace, where, shown_metadata
        self._kept: dict[Hashable, Any] = {}
        self._stored_names: list[str] = []
        self._publisher: threading.Timer | None = None
        self._lock = threading.Lock()
        # A player asks again at every jump, and a recording is read and checked whole.
        self.recording = lru_cache(_RECORDINGS_KEPT)(lambda name: self.reread().recording(name))

    def reread(self) -> Workspace:
        return self._workspace.reread()

    def kept(self, key: Hashable, make: Callable[[], Kept], *, afresh: bool = False) -> Kept:
        """Only ever a short cut: what is least used is dropped, and a restart drops it all."""
        value = make() if afresh or (found := self.find(key)) is None else cast(Kept, found)
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = value
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
        return value

    def find(self, key: Hashable) -> Any:
        return self._kept.get(key)

    def spelt(self, name: str) -> str:
        """As this person's earlier labels have it."""
        if name and Names(self._stored_names).of(name) not in self._stored_names:
            with self._workspace.store.snapshot() as snapshot:
                self._stored_names = read_annotators(snapshot)
        return Names(self._stored_names).of(name)

    def publish_soon(self) -> None:
        """The catalog can wait for a pause. The app waits for it on the way out."""
        with self._lock:
            if self._publisher:
                self._publisher.cancel()
            self._publisher = threading.Timer(_QUIET_SECONDS, lambda: publish(self.reread()))
            self._publisher.start()

    def close(self) -> None:
        if self._publisher:
            self._publisher.cancel()
            publish(self.reread())
