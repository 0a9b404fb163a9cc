"""A grader and its trust, kept up to date for a program that runs for weeks."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event, Lock, Thread

from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.engine.resets import answering_model
from judgeflow.errors import shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.load import load_grader
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.results import GraderStatus
from judgeflow.schemas.rows import (
    CalibrationRow,
    DriftCheckRow,
    ForgottenRow,
    LabelRow,
    ResetRow,
    SplitRow,
    VerdictRow,
)
from judgeflow.store.store import retried
from judgeflow.trust.standing import Standing
from judgeflow.trust.status import status_of

_BEAR_ON_TRUST = (CalibrationRow, DriftCheckRow, ForgottenRow, LabelRow, ResetRow, SplitRow)
_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_LOOKS_AT_A_BUCKET = 1, 10
_SECONDS_BETWEEN_FULL_LOOKS = 300  # for what the stamp misses, such as a labelled trace that was replaced
_SECONDS_TO_WAIT_FOR_A_LOOK = 10
_SECONDS_OF_GRACE = 300
# For the drift check that tells the store of another model.
_A_LABELLED_DATASET = "SELECT dataset FROM traces SEMI JOIN splits USING (trace_id) LIMIT 1"


@dataclass(frozen=True)
class TrustReading:
    """`files` changes with any edit. `resets` changes when a judge's earlier verdicts are set aside."""

    workspace: Workspace
    grader: AnyGrader
    status: GraderStatus
    files: str
    resets: str


class TrustWatch:
    """A look runs on a thread of its own, so that a store which does not answer cannot hold up a call for long.

    `on_reading` gets each new reading before any caller does. If it raises, the look has failed.
    """

    def __init__(
        self, workspace: Workspace, address: str, every: float | None, on_reading: Callable[[TrustReading], None]
    ) -> None:
        usual = _SECONDS_BETWEEN_LOOKS_AT_A_BUCKET if workspace.store.location.is_shared else _SECONDS_BETWEEN_LOOKS
        self._workspace, self._address, self._on_reading = workspace, address, on_reading
        self._every = usual if every is None else every
        self._lock, self._looked = Lock(), Event()
        self._stamp, self._problem = "", ""
        self._answering: dict[str, str] = {}
        self._swapped: Reason | None = None
        self._certified: object = None
        self._started_at = self._read_at = self._sure_at = time.monotonic()
        self._look()
        self._looked.set()

    def status(self, deadline: float) -> GraderStatus:
        if time.monotonic() - self._started_at >= self._every or not self._looked.is_set():
            self._wait_for_a_look(deadline)
        return self.known_status()

    def known_status(self) -> GraderStatus:
        """With no new look."""
        status = self.reading.status
        if status.trust != "trusted":
            return status
        if self._swapped:
            return _lapsed(status, self._swapped, NextStep(Action.DRIFT, status.grader, self._dataset))
        if status.expires_at and status.expires_at <= now():
            return _lapsed(status, Reason(Why.EXPIRED, on=status.expires_at), NextStep(Action.STATUS))
        is_unsure = self._sure_at < self._started_at  # the last look failed, or has not ended
        if is_unsure and time.monotonic() - self._sure_at > _SECONDS_OF_GRACE:
            problem = self._problem or "The store did not answer in time."
            reason = Reason(Why.TRUST_UNCHECKED, minutes=_SECONDS_OF_GRACE // 60, error=problem)
            return _lapsed(status, reason, NextStep(Action.STATUS))
        return status

    def note(self, verdict: VerdictRow) -> None:
        """A certificate says nothing of another model behind the same name."""
        judge = next((one for one in self.reading.grader.judges if one.version == verdict.version), None)
        if judge and judge.provider.is_billed and (new := verdict.answered_by):
            old = self._answering.setdefault(judge.version, new)
            if new != old:
                self._swapped = Reason(Why.ANOTHER_MODEL_ANSWERS, new=new, model=judge.model, old=old)

    def _wait_for_a_look(self, deadline: float) -> None:
        with self._lock:
            if self._looked.is_set() and time.monotonic() - self._started_at >= self._every:
                self._started_at = time.monotonic()
                self._looked.clear()
                Thread(target=self._try_to_look, daemon=True).start()
            until = min(deadline, self._started_at + _SECONDS_TO_WAIT_FOR_A_LOOK)
        self._looked.wait(max(0, until - time.monotonic()))

    def _try_to_look(self) -> None:
        try:
            self._look()
            self._problem = ""
        except Exception as error:  # a file in mid-edit, or a store that is away, must not stop an application
            problem = shorten(str(error) or type(error).__name__, 300)
            if problem != self._problem:
                warn(f"{self._address} goes on as it was, since its trust could not be checked. {problem}")
            self._problem = problem
        finally:
            self._looked.set()

    @retried
    def _look(self) -> None:
        workspace = self._workspace.reread()
        files = workspace.files_stamp()
        stamp = digest([files, workspace.lock.text, workspace.store.last_change(*_BEAR_ON_TRUST)])
        if stamp != self._stamp or self._started_at - self._read_at >= _SECONDS_BETWEEN_FULL_LOOKS:
            self._read(workspace, files)
            self._stamp, self._read_at = stamp, self._started_at
        self._sure_at = time.monotonic()

    def _read(self, workspace: Workspace, files: str) -> None:
        workspace.check_config()
        grader = load_grader(workspace, self._address)
        with workspace.snapshot() as snapshot:
            status = status_of(snapshot, workspace, grader)
            if workspace.lock.is_damaged and status.lacks_trust:
                raise workspace.lock.damage()
            resets = [str(row.until) for one in grader.judges for row in snapshot.read(ResetRow, version=one.version)]
            if (certified := (grader.version, status.certificate)) != self._certified:
                answering = {one.version: answering_model(snapshot, one) for one in grader.judges}
                self._answering = {version: model for version, model in answering.items() if model}
                self._swapped, self._certified = None, certified
                self._dataset = next(iter(snapshot.column(_A_LABELLED_DATASET) if answering else ()), "DATASET")
        reading = TrustReading(workspace, grader, status, files, digest(resets))
        self._on_reading(reading)
        self.reading = reading


def _lapsed(status: GraderStatus, reason: Reason, step: NextStep) -> GraderStatus:
    return Standing("lapsed", [reason], step).as_status(status.grader, status.version, needs_trust=status.needs_trust)
