"""Starting and stopping the OTLP receiver."""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event, Thread
from typing import TYPE_CHECKING

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.progress import tell, warn
from judgeflow.project.folder import check_name
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import ServeOptions

if TYPE_CHECKING:
    from judgeflow.serve.joining import Joiner

_TOKEN_VARIABLE, _SHORTEST_TOKEN = "JUDGEFLOW_OTLP_TOKEN", 16
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_SECONDS_BETWEEN_BATCHES, _SECONDS_AFTER_A_FAULT, _SECONDS_TO_STOP = 2, 15, 30


@contextmanager
def receiving(workspace: Workspace, options: ServeOptions) -> Iterator[str | None]:
    """Yields the address for spans, if they are wanted."""
    if options.otlp_port is None:
        if options != ServeOptions(port=options.port, on_ready=options.on_ready):
            raise JudgeflowError("The --otlp options are for receiving spans. Add --otlp-port 4318.")
        yield None
        return
    from judgeflow.serve.joining import Joiner
    from judgeflow.serve.otlp_app import make_otlp_app
    from judgeflow.web.listening import listener_at, origin_of, running, server_for

    host, token = options.otlp_host, _token_for(options.otlp_host)
    check_name(options.otlp_dataset, "dataset")
    if not options.otlp_keep:
        raise JudgeflowError("--otlp-keep 0 would keep no trace. Give a share above 0, such as 0.1.")
    with (
        listener_at(host, options.otlp_port, "--otlp-port") as listener,
        closing(Joiner(Workspace(workspace.root), options.otlp_dataset, options.otlp_keep)) as joiner,
        _storing(joiner),
    ):
        app = make_otlp_app(joiner, token, options.otlp_rate)
        with running(server_for(app), listener):
            url = f"{origin_of(host, listener)}/v1/traces"
            tell(f"Receiving spans at {url}")
            yield url


def _token_for(host: str) -> str | None:
    token = os.environ.get(_TOKEN_VARIABLE, "").strip() or None
    if token is None and host not in _LOOPBACK:
        raise JudgeflowError(
            f"With --otlp-host {host}, anyone on the network could add traces. Set {_TOKEN_VARIABLE} to a secret, and "
            "have senders give it in the header Authorization: Bearer TOKEN."
        )
    if token and len(token) < _SHORTEST_TOKEN:
        raise JudgeflowError(f"{_TOKEN_VARIABLE} could be guessed. Give it at least {_SHORTEST_TOKEN} characters.")
    return token


@contextmanager
def _storing(joiner: "Joiner") -> Iterator[None]:
    stopping = Event()

    def store_until_stopped() -> None:
        wait = 0.0
        while True:
            is_stopping = stopping.wait(wait)
            started, has_stored = time.monotonic(), False
            try:
                has_stored = joiner.store_quiet(is_stopping=is_stopping)
                wait = max(0, started + _SECONDS_BETWEEN_BATCHES - time.monotonic())
            except Exception as error:  # a store that is away for a moment must not end it
                warn(f"received spans wait on this machine's disk. {shorten(str(error) or type(error).__name__, 300)}")
                wait = _SECONDS_AFTER_A_FAULT
            if is_stopping and not has_stored:
                return

    thread = Thread(target=store_until_stopped, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_SECONDS_TO_STOP)
