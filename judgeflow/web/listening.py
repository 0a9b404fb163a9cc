"""A socket, and a server on it that runs beside any event loop that the caller has."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn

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


@contextmanager
def running(server: uvicorn.Server, listener: socket.socket) -> Iterator[Thread]:
    thread = Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join(_SECONDS_TO_STOP)
