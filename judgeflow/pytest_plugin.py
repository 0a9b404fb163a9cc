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
    if call.excinfo is None or _FIXTURE not in getattr(item, "fixturenames", ()):
        return report
    if call.excinfo.errisinstance(NoAnswer):
        # pytest, its JUnit file and xdist all tell an error from a failure by this.
        report.when, report.outcome, report.longrepr = "setup", "failed", str(call.excinfo.value)
        vars(report).pop("wasxfail", None)
    if item.config.getoption("judgeflow_record") and (report.failed or hasattr(report, "wasxfail")):
        _session(item.config).note_failure(item.nodeid, call.excinfo.type, NoAnswer)
    return report


def _session(config: pytest.Config) -> "GradedSession":
    if _SESSION not in config.stash:
        from judgeflow.live.testing import GradedSession

        config.stash[_SESSION] = GradedSession(config)
    return config.stash[_SESSION]
