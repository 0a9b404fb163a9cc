"""What comes before and after any work that may write to the store."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.errors import CannotWrite, StoreDamaged
from judgeflow.project.workspace import Workspace
from judgeflow.tasks.delivering import deliver_recorded
from judgeflow.tasks.recording import step
from judgeflow.trust.notices import send_notices
from judgeflow.trust.publishing import publish


@contextmanager
def working(workspace: Workspace) -> Iterator[None]:
    with published(workspace):
        deliver_recorded(workspace)  # or a run would pay again for verdicts that wait on this disk
        with workspace.store.turn():
            yield


@contextmanager
def published(workspace: Workspace) -> Iterator[None]:
    """Brings the catalog and judgeflow.lock up to date and sends notices, even after a stop that stored verdicts."""
    try:
        yield
    except BaseException as error:
        is_the_stores = isinstance(error, CannotWrite | StoreDamaged) or isinstance(error.__cause__, CannotWrite)
        if not is_the_stores:  # which would only fail again, and bury the first message
            _publish(workspace)
        raise
    _publish(workspace)


def _publish(workspace: Workspace) -> None:
    edited = workspace.reread()  # the files may have changed during a long run
    step(publish)(edited)
    step(send_notices)(edited)
