"""A real MLflow server on loopback. `libraries` is a folder with what its server needs beyond its client."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from urllib.request import urlopen

from support.user import wait_for


@contextmanager
def running_mlflow(home, libraries):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", home / "server.log"
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", "sqlite:///mlflow.db"]
    environment = {**os.environ, "PYTHONPATH": libraries, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}

    def is_up():
        assert server.poll() is None, log.read_text()
        with suppress(OSError):
            return urlopen(f"{url}/health").status == 200

    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=output, stderr=output, process_group=0)
    try:
        wait_for(is_up, 180)
        yield url
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
