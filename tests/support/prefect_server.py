"""A real Prefect server on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import Request, urlopen

from support.user import wait_for


class Prefect:
    def __init__(self, port, home):
        self.url = f"http://127.0.0.1:{port}/api"
        self._home = home

    @property
    def env(self):
        quiet = {"DO_NOT_TRACK": "1", "PREFECT_SERVER_ANALYTICS_ENABLED": "false"}
        return {**os.environ, **quiet, "PREFECT_HOME": str(self._home), "PREFECT_API_URL": self.url}

    def is_up(self):
        with suppress(OSError):
            return urlopen(f"{self.url}/health").status == 200

    def latest(self, things):
        request = Request(f"{self.url}/{things}/filter", b"{}", {"Content-Type": "application/json"})
        return sorted(json.load(urlopen(request)), key=lambda thing: thing["created"], reverse=True)


@contextmanager
def running_prefect(home):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = Prefect(port, home)
    command = [
        sys.executable,
        "-m",
        "prefect",
        "server",
        "start",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--no-ui",
    ]
    with subprocess.Popen(command, env=server.env, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(server.is_up, 180)
            yield server
        finally:
            process.terminate()
