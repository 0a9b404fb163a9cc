"""Writing to the store from a forked process, in which Delta Lake hangs if its parent has used it."""

import os
import subprocess
import sys
from threading import Event

from judgeflow.engine.commit import register
from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.load import load_grader
from judgeflow.project.workspace import Workspace
from judgeflow.tasks.delivering import deliver_recorded
from judgeflow.trust.publishing import publish

_forked = Event()
is_forked = _forked.is_set
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forked.set)


def in_a_new_process(workspace: Workspace, *graders: str) -> None:
    """Store these graders' definitions, and what waits in the inbox."""
    command = [sys.executable, "-m", __name__, str(workspace.root), *graders]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise JudgeflowError(f"The store could not be written to: {shorten(done.stderr[-300:], 300)}")


if __name__ == "__main__":
    project = Workspace(sys.argv[1])
    for address in sys.argv[2:]:
        register(project, load_grader(project, address))
    deliver_recorded(project)
    publish(project)
