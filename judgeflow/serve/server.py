"""A Prefect server of the project's own, on loopback."""

import ctypes
import http.client
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from judgeflow.errors import JudgeflowError
from judgeflow.progress import progress

HOST = "127.0.0.1"
_SECONDS_TO_START, _SECONDS_TO_STOP = 180, 20
_PR_SET_PDEATHSIG = 1


@contextmanager
def own_server(home: Path, port: int) -> Iterator[str]:
    """Yields the API's address."""
    try:
        with socket.create_server((HOST, port)) as probe:
            port = probe.getsockname()[1]
    except OSError as error:
        raise JudgeflowError(
            f"Port {port} cannot be used: {error.strerror}. Choose another with --port or, to share a Prefect server "
            "that runs there, set PREFECT_API_URL."
        ) from error
    url, log = f"http://{HOST}:{port}/api", home / "server.log"
    # By default any web page may call the server, and its deployments spend money.
    environment = {"PREFECT_HOME": str(home), "PREFECT_API_URL": url, "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url[:-4]}
    with log.open("w") as output:
        server = subprocess.Popen(
            [sys.executable, "-m", "prefect", "server", "start", "--host", HOST, "--port", str(port)],
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C must stop the runs first, and they report to it
            preexec_fn=_die_with_parent,
        )
    try:
        with progress("Starting Prefect") as advance:
            deadline = time.monotonic() + _SECONDS_TO_START
            while not _is_up(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise JudgeflowError(f"The Prefect server did not start. {log} says why.")
                time.sleep(0.3)
                advance(0)
        yield url
    finally:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(_SECONDS_TO_STOP)
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _is_up(port: int) -> bool:
    with (
        suppress(OSError, http.client.HTTPException),
        closing(http.client.HTTPConnection(HOST, port, timeout=5)) as api,
    ):
        api.request("GET", "/api/health")
        return api.getresponse().status == 200
    return False
