"""A real SeaweedFS on loopback."""

import json
import random
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import certifi
import obstore
from obstore.exceptions import BaseError
from obstore.store import S3Store

from support.user import wait_for

BUCKET = "evals"
WRITER, READER = ("writer", "dummy-writer-secret"), ("reader", "dummy-reader-secret")
_GRPC_OFFSET = 10_000


class Seaweed:
    def __init__(self, program, folder):
        self._program, self.folder = program, Path(folder)
        self._ports = dict(zip(("master", "volume", "filer", "s3"), _free_ports(4), strict=True))
        self.port = self._ports["s3"]
        actions = {WRITER: ["Admin", "Read", "List", "Write"], READER: ["Read", "List"]}
        identities = [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": secret}], "actions": allowed}
            for (key, secret), allowed in actions.items()
        ]
        (self.folder / "keys.json").write_text(json.dumps({"identities": identities}))
        self.start()

    def start(self):
        settings = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        settings += ["-master.peers=none", "-master.electionTimeout=1s"]  # or a restart takes 20 seconds
        settings += ["-filer", "-s3", "-s3.config=keys.json", "-volume.max=100", "-master.volumeSizeLimitMB=1000"]
        settings += [f"-{name}.port={port}" for name, port in self._ports.items()]
        with (self.folder / "log").open("a") as log:
            argv = [self._program, "server", f"-dir={self.folder}", *settings]
            self._process = subprocess.Popen(argv, cwd=self.folder, stdout=log, stderr=log)
        wait_for(self._takes_writes)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def new_url(self):
        return f"s3://{BUCKET}/{uuid4().hex[:8]}/agent"

    def environment(self, keys=WRITER, port=None):
        """With no endpoint, region and keys, a client would look for a cloud's metadata address."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port or self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": keys[0],
            "AWS_SECRET_ACCESS_KEY": keys[1],
        }

    def client(self, url=f"s3://{BUCKET}"):
        options = {
            "client_options": {"allow_http": True, "root_certificate": certifi.contents()},
            "retry_config": {"max_retries": 0},
        }
        return S3Store.from_url(url, config=self.environment(), **options)

    def _takes_writes(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()[-2000:]
        with suppress(BaseError, OSError):
            # An administrator's first write makes the bucket.
            obstore.put(self.client(), "ready", b"yes")
            return bytes(obstore.get(self.client(), "ready").bytes()) == b"yes"
        return False


def _free_ports(count):
    """Below those that the system hands out, so that no client takes one during a restart."""
    found = []
    while len(found) < count:
        port = random.SystemRandom().randrange(12_000, 22_000)
        with (
            suppress(OSError),
            socket.create_server(("127.0.0.1", port)),
            socket.create_server(("127.0.0.1", port + _GRPC_OFFSET)),
        ):
            found += [port] * (port not in found)
    return found
