"""Taking turns between machines, by leases in the manifest.

A lease has expired when another process has watched its beat stand still for its whole length. No clocks are
compared. Every commit checks, in the same conditional write, that its process still has the leases that it took.
"""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock, Thread
from uuid import uuid4

from judgeflow.errors import CannotWrite, JudgeflowError, LeaseLost, Unreachable
from judgeflow.progress import warn
from judgeflow.store import locks
from judgeflow.store.shared.manifest import Lease, Ledger, Manifest

_TURN, _ERASURE = "turn ", "erasure"
_BEATS_A_LEASE = 4
_LONGEST_POLL = 1.0


@dataclass(frozen=True)
class _Watched:
    lease: Lease
    since: float
    outages: int


class Leases(locks.Locks):
    """What concerns this machine alone is still a lock in its folder."""

    def __init__(self, home: Path, ledger: Ledger, seconds: float) -> None:
        super().__init__(home)
        self._ledger, self._seconds = ledger, seconds
        self._held: dict[str, list[str]] = {}  # the names that each holder in this process took
        self._watched: dict[str, _Watched] = {}
        self._renewed = _moment()
        self._refusals: list[CannotWrite] = []  # one for each lease that is being gone without
        self._failure: JudgeflowError | None = None
        self._beating = Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._leased({_TURN + uuid4().hex[:12]: None}, also_free={_ERASURE: "an erasure"}):
            yield

    @contextmanager
    def alone(self) -> Iterator[None]:
        while True:
            with self._exclusive({_ERASURE: "another erasure"}):
                working = dict.fromkeys(self._taken(_TURN), "the commands in progress")
                if self._wait_until_free(working, locks.GATE_SHUT_SECONDS):
                    yield
                    return
            self._wait_until_free(dict.fromkeys(working))  # a run can take a day, and others may work until it ends

    def are_sure(self) -> bool:
        self._check_held(self._ledger.known())
        if self._failure:
            raise self._failure
        return not self._held or self._since_renewed() < self._seconds

    def commit(self, edit: Callable[[Manifest], bool]) -> bool:
        """Change the manifest, unless one of this process's leases has passed to another."""

        def fenced(manifest: Manifest) -> bool:
            self._check_held(manifest)
            return edit(manifest)

        if refusals := list(self._refusals):
            raise refusals[0]
        return self._change(fenced)

    @contextmanager
    def _exclusive(self, names: Mapping[str, str | None]) -> Iterator[None]:
        with self._leased(names, also_free={}):
            yield

    def _taken(self, prefix: str) -> list[str]:
        return [name for name in self._ledger.recent().leases if name.startswith(prefix)]

    @contextmanager
    def _leased(self, names: Mapping[str, str | None], also_free: Mapping[str, str | None]) -> Iterator[None]:
        lease, needed = Lease(holder=uuid4().hex[:12], seconds=self._seconds), {**names, **also_free}

        def take(manifest: Manifest) -> bool:
            is_free = manifest.leases.keys().isdisjoint(needed)
            manifest.leases |= dict.fromkeys(names, lease)
            return is_free

        refusal = None
        try:
            while not self._change(take):
                self._wait_until_free(needed)
        except Unreachable:
            raise
        except CannotWrite as error:
            refusal = error
        with self._going_without(refusal) if refusal else self._holding(lease, names):
            yield

    @contextmanager
    def _going_without(self, refusal: CannotWrite) -> Iterator[None]:
        """A reader goes ahead, and fails only if it must write."""
        self._refusals.append(refusal)
        try:
            yield
        finally:
            self._refusals.remove(refusal)

    @contextmanager
    def _holding(self, lease: Lease, names: Iterable[str]) -> Iterator[None]:
        self._held[lease.holder] = list(names)
        self._keep_beating()
        try:
            yield
        except KeyboardInterrupt:
            self._ledger.bucket.stop_waiting()
            raise
        finally:
            self._release(lease.holder)

    def _release(self, holder: str) -> None:
        def give_back(manifest: Manifest) -> bool:
            manifest.leases = {name: one for name, one in manifest.leases.items() if one.holder != holder}
            return True

        self._held.pop(holder)
        with suppress(JudgeflowError):  # it will expire
            self._change(give_back)

    def _wait_until_free(self, names: Mapping[str, str | None], seconds: float = float("inf")) -> bool:
        started, has_warned = time.monotonic(), False
        while taken := (living := self._living(self._ledger.read())).keys() & names.keys():
            waited = time.monotonic() - started
            if waited >= seconds:
                return False
            if waited >= 1 and not has_warned and (waiting_for := names[min(taken)]):
                length = living[min(taken)].seconds
                warn(f"waiting for {waiting_for}. The lease of one that has died ends within {length:g} seconds.")
                has_warned = True
            time.sleep(random.uniform(0.5, 1) * min(_LONGEST_POLL, 0.05 + waited / 4))
        return True

    def _living(self, manifest: Manifest) -> dict[str, Lease]:
        moment, outages, watched = time.monotonic(), self._ledger.bucket.outages, {}
        for name, lease in manifest.leases.items():
            before = self._watched.get(name)
            # While the server was away, a holder could not have shown that it lives.
            is_still = before is not None and (before.lease, before.outages) == (lease, outages)
            watched[name] = before if before and is_still else _Watched(lease, moment, outages)
        self._watched = watched
        return {name: one.lease for name, one in watched.items() if moment - one.since < one.lease.seconds}

    def _change(self, edit: Callable[[Manifest], bool]) -> bool:
        """Every write renews this process's leases, and clears away those that it has watched expire."""
        sent = _moment()

        def with_upkeep(manifest: Manifest) -> bool:
            nonlocal sent
            sent, held = _moment(), set(self._held)
            own = {name: _next_beat(one) for name, one in manifest.leases.items() if one.holder in held}
            manifest.leases = self._living(manifest) | own
            return edit(manifest)

        if is_changed := self._ledger.change(with_upkeep):
            self._renewed, self._failure = sent, None
        return is_changed

    def _check_held(self, manifest: Manifest) -> None:
        holders = {lease.holder for lease in manifest.leases.values()}
        for holder, names in list(self._held.items()):
            # A turn only makes an erasure wait, and a commit is right without it.
            if holder not in holders and not names[0].startswith(_TURN):
                raise LeaseLost

    def _since_renewed(self) -> float:
        """By whichever clock says longer: the steady one stands still while a laptop sleeps."""
        return max(after - before for before, after in zip(self._renewed, _moment(), strict=True))

    def _keep_beating(self) -> None:
        if self._beating.acquire(blocking=False):
            Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        while self._held:
            time.sleep(min(_LONGEST_POLL, self._seconds / _BEATS_A_LEASE / 2))
            if self._held and self._since_renewed() >= self._seconds / _BEATS_A_LEASE:
                try:
                    self._change(lambda manifest: True)
                except JudgeflowError as error:
                    self._failure = error
        self._beating.release()
        if self._held:  # taken just now, while this thread still counted as beating
            self._keep_beating()


def _moment() -> tuple[float, float]:
    return time.monotonic(), time.time()


def _next_beat(lease: Lease) -> Lease:
    return lease.model_copy(update={"beat": lease.beat + 1})
