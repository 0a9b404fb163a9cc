"""A socket, and a server on it that runs beside any event loop that the caller has."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

import uvicorn
from starlette.types import ASGIApp

from judgeflow.errors import JudgeflowError

_SECONDS_TO_STOP = 10


def listener_at(host: str, port: int, flag: str) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise JudgeflowError(
            f"Port {port} of {host} cannot be used: {error.strerror}. Choose another with {flag}."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def origin_of(host: str, listener: socket.socket) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"http://{name}:{listener.getsockname()[1]}"


def server_for(app: ASGIApp) -> uvicorn.Server:
    # Its own set-up of logging would close the handlers of the program that it runs in.
    return uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="error", lifespan="off", ws="none"))


@contextmanager
def running(server: uvicorn.Server, listener: socket.socket) -> Iterator[Event]:
    """Yields what is set once it has ended. A thread's own `join` cannot be used again after Ctrl-C has ended it."""
    ended = Event()

    def run() -> None:
        try:
            server.run([listener])
        finally:
            ended.set()

    Thread(target=run, daemon=True).start()
    try:
        yield ended
    finally:
        server.should_exit = True
        ended.wait(_SECONDS_TO_STOP)
