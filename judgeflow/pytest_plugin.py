"""pytest loads this in every project, so it imports nothing more until a test asks for its fixture."""

from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from judgeflow.live.testing import GradedSession

_SESSION = pytest.StashKey["GradedSession"]()
_FIXTURE = "assert_passes"


class NoAnswer(Exception):
    """The grader gave neither pass nor fail, so the test is an error and not a failure."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group, project = parser.getgroup("judgeflow"), "The judgeflow project. Default: pytest's root folder."
    group.addoption("--judgeflow-project", metavar="DIR", help=project)
    group.addoption("--judgeflow-record", metavar="DATASET", help="Store the graded runs as a new dataset.")
    group.addoption("--judgeflow-budget", metavar="USD", type=float, help="The most to spend on judges.")
    group.addoption("--judgeflow-allow-untrusted", action="store_true", help="Use graders that lack trust.")
    parser.addini("judgeflow_project", project)
    parser.addini("judgeflow_timeout", "The longest wait for one verdict, in seconds.", default="120")


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.getoption("judgeflow_record") and not hasattr(session.config, "workerinput"):
        _session(session.config).check_dataset_is_new()


def pytest_sessionfinish(session: pytest.Session) -> None:
    if graded := session.config.stash.get(_SESSION, None):
        graded.close()


@pytest.fixture
def assert_passes(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """assert_passes(grader, trace) fails the test, with the evidence, unless the grader passes the trace."""
    return _session(request.config).asserting_for(request.node.nodeid, NoAnswer)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if call.excinfo is None:
        return report
    error = call.excinfo.value
    while isinstance(error, BaseExceptionGroup) and (ours := error.subgroup(NoAnswer)):
        error = ours.exceptions[0]
    if isinstance(error, NoAnswer):
        # pytest, its JUnit file and xdist all tell an error from a failure by this.
        report.when, report.outcome, report.longrepr = "setup", "failed", str(error)
        vars(report).pop("wasxfail", None)
    has_failed = report.failed or hasattr(report, "wasxfail")
    if has_failed and item.config.getoption("judgeflow_record") and _FIXTURE in getattr(item, "fixturenames", ()):
        is_a_crash = not isinstance(error, AssertionError | pytest.fail.Exception | NoAnswer)
        _session(item.config).note_failure(item.nodeid, type(error).__name__, is_a_crash=is_a_crash)
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_handlecrashitem(crashitem: str, sched: Any) -> None:
    """xdist's worker has died, so nobody can say whether this test was one that grades."""
    if sched.config.getoption("judgeflow_record"):
        _session(sched.config).note_failure(crashitem, "a crash of its process", is_a_crash=True)


def _session(config: pytest.Config) -> "GradedSession":
    if _SESSION not in config.stash:
        from judgeflow.live.testing import GradedSession

        config.stash[_SESSION] = GradedSession(config)
    return config.stash[_SESSION]
