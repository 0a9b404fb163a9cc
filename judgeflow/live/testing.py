"""The graders of one pytest process."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import pytest

from judgeflow.engine.held_open import LastingBudget
from judgeflow.engine.selection import has_dataset
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.in_memory import TraceReader
from judgeflow.live.ended_tests import RAISED, give_errors
from judgeflow.live.grading import LiveGrading
from judgeflow.live.recorder import Recorder
from judgeflow.live.verdict_cache import VerdictCache
from judgeflow.progress import warn
from judgeflow.project.folder import check_name
from judgeflow.project.workspace import Workspace
from judgeflow.render.verdicts import failure_in_full
from judgeflow.schemas.names import LIVE_DATASET
from judgeflow.schemas.options import EvaluatorOptions
from judgeflow.schemas.results import TraceVerdict
from judgeflow.schemas.rows import TraceRow
from judgeflow.store.redaction import Redactor
from judgeflow.tasks.delivering import deliver_recorded

_WAY_ROUND = "pass --judgeflow-allow-untrusted"


class GradedSession:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._dataset = config, config.getoption("judgeflow_record")
        chosen, in_ini = config.getoption("judgeflow_project"), config.getini("judgeflow_project")
        self._folder = config.invocation_params.dir / chosen if chosen else config.rootpath / in_ini
        self._gradings: dict[str, LiveGrading] = {}
        self._contents: dict[str, list[str]] = {}  # of each test, in the order that it graded them
        self._lock = Lock()

    def check_dataset_is_new(self) -> None:
        """Two sessions in one dataset would be measured as one run."""
        try:
            check_name(self._dataset, "dataset")
            deliver_recorded(workspace := Workspace(self._folder))
            with workspace.snapshot() as snapshot:
                if has_dataset(snapshot, self._dataset):
                    raise JudgeflowError(f"The dataset {self._dataset} exists already. Record under a new name.")
        except JudgeflowError as error:
            raise pytest.UsageError(f"--judgeflow-record: {error}") from None

    def asserting_for(self, test: str, no_answer: type[Exception]) -> Callable[..., TraceVerdict]:
        def assert_passes(grader: str, trace: Any, *, map: Mapping[str, str] | None = None) -> TraceVerdict:
            __tracebackhide__ = True
            try:
                verdict = self._verdict(test, grader, trace, map or {})
                has_passed = verdict.passed
            except JudgeflowError as error:
                raise no_answer(str(error)) from None
            if not has_passed:
                raise AssertionError(failure_in_full(verdict))
            return verdict

        return assert_passes

    def note_failure(self, test: str, raised: str, *, is_a_crash: bool) -> None:
        """A test that crashes, or grades nothing, has a run with no output. Left out, it would flatter the rate."""
        if is_a_crash or test not in self._contents:
            try:
                reader = TraceReader({}, self._dataset, redactor := Redactor(Workspace(self._folder)))
                [trace] = reader.records([{"input": test, RAISED: raised}])
                self._recorder.put(self._placed(test, trace, redactor), [])
            except JudgeflowError as error:
                warn(f"{test} is not recorded. {error}")

    def close(self) -> None:
        try:
            for grading in self._gradings.values():
                grading.close()
            if "_recorder" in vars(self):
                self._recorder.close()
            if self._dataset and not hasattr(self._config, "workerinput"):
                give_errors(Workspace(self._folder), self._dataset)
        except JudgeflowError as error:
            warn(f"recorded verdicts wait on this machine's disk. {error} `judgeflow maintain` stores them.")

    def _verdict(self, test: str, grader: str, given: Any, named: Mapping[str, str]) -> TraceVerdict:
        grading = self._grading(grader)
        deadline = grading.deadline()
        loaded, status = grading.current(deadline)
        reader = TraceReader(named, grading.options.dataset, loaded.redactor) if named else loaded.reader
        [trace] = reader.records([given])
        trace = self._placed(test, trace, loaded.redactor) if self._dataset else trace
        return grading.verdict(loaded, status, trace, deadline)

    def _placed(self, test: str, trace: TraceRow, redactor: Redactor) -> TraceRow:
        """Its group is its test, by which `gate runs` pairs it with the same test of another session."""
        with self._lock:
            contents = self._contents.setdefault(test, [])
            if trace.content_hash not in contents:
                contents.append(trace.content_hash)
        # An id is never redacted, and a test's name can hold its parameters.
        group, number = redactor.group(test), contents.index(trace.content_hash) + 1
        return replace(trace, trace_id=f"{self._dataset}/{group}#{number}", group=trace.group or group)

    def _grading(self, grader: str) -> LiveGrading:
        with self._lock:
            if grader not in self._gradings:
                options = EvaluatorOptions(
                    grader,
                    timeout=self._timeout(),
                    allow_untrusted=self._config.getoption("judgeflow_allow_untrusted"),
                    record=bool(self._dataset),
                    dataset=self._dataset or LIVE_DATASET,
                )
                remembering = partial(VerdictCache, self._cache)
                self._gradings[grader] = LiveGrading(self._folder, options, self._budget, _WAY_ROUND, remembering)
            return self._gradings[grader]

    def _timeout(self) -> float:
        try:
            return float(self._config.getini("judgeflow_timeout"))
        except ValueError:
            raise JudgeflowError("judgeflow_timeout must be a number of seconds.") from None

    @cached_property
    def _budget(self) -> LastingBudget | None:
        """xdist's workers get equal shares."""
        EvaluatorOptions.check(budget=(whole := self._config.getoption("judgeflow_budget")))
        workers = getattr(self._config, "workerinput", {}).get("workercount", 1)
        return None if whole is None else LastingBudget(whole / workers)

    @cached_property
    def _cache(self) -> Path:
        if cache := getattr(self._config, "cache", None):
            return Path(cache.mkdir("judgeflow"))
        folder = TemporaryDirectory(prefix="judgeflow-")
        self._config.add_cleanup(folder.cleanup)
        return Path(folder.name)

    @cached_property
    def _recorder(self) -> Recorder:
        return Recorder(Workspace(self._folder))
