"""Starting the review app."""

import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import uvicorn
from starlette.datastructures import QueryParams

from judgeflow.errors import JudgeflowError
from judgeflow.project.machine import Machine
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import ReviewOptions
from judgeflow.schemas.results import Reviewing
from judgeflow.web.access import Door, Visitor
from judgeflow.web.app import make_app
from judgeflow.web.desk import Desk
from judgeflow.web.invitations import Invitations
from judgeflow.web.links import address, queue_address
from judgeflow.web.listening import listener_at, origin_of, running, server_for
from judgeflow.web.sitting import sitting_of, wanted_by
from judgeflow.web.visit import PageVisit

_LOOPBACK, _EVERY_ADDRESS = "127.0.0.1", "0.0.0.0"


def review(workspace: Workspace, options: ReviewOptions) -> None:
    """Until interrupted. It prints its link, or gives it to `on_ready`."""
    on_ready = options.on_ready or (lambda ready: print(ready.url))
    with listening(workspace, options) as (server, listener, url), suppress(KeyboardInterrupt):
        on_ready(Reviewing(url=url))
        with running(server, listener) as ended:
            while not ended.wait(0.2):
                pass  # in short waits, which Ctrl-C can end on every system


@contextmanager
def listening(workspace: Workspace, options: ReviewOptions) -> Iterator[tuple[uvicorn.Server, socket.socket, str]]:
    """A server that is ready to run, its socket, and the start-up link."""
    origin, token = workspace.config.review_url, Machine(workspace).review_token()
    if options.host not in (_LOOPBACK, "localhost") and not origin:
        raise JudgeflowError(
            f"--host {options.host} would send links and traces over the network unencrypted. Put a TLS proxy in "
            "front, and name it as `review_url` in judgeflow.yaml."
        )
    with closing(Desk(workspace, options.where, options.show)) as desk:
        link = _first_page(desk, options, token)
        host = _LOOPBACK if options.host == _EVERY_ADDRESS else options.host
        door = Door(token, Invitations(workspace), origin, " ".join((options.by or "").split()), host)
        server = server_for(make_app(desk, door, workspace.root.name))
        with listener_at(options.host, options.port, "--port") as listener:
            yield server, listener, origin_of(host, listener) + link


def _first_page(desk: Desk, start: ReviewOptions, token: str) -> str:
    asked = {
        "criterion": ",".join(start.criteria),
        "sample": start.sample,
        "dataset": start.dataset,
        "selection": start.where and "1",
        "notes": start.notes and "1",
    }
    if not (query := {name: value for name, value in asked.items() if value}):
        return address("/", token=token)
    visit = PageVisit(desk, Visitor("", "", None), QueryParams(query))
    wanted = wanted_by(visit)
    sitting_of(visit, wanted)  # refuses a bad one now
    return queue_address(wanted, token=token)
