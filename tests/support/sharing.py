"""Checkouts of one project on several machines, and what their shared store holds."""

import io
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from zipfile import ZipFile

import obstore
import pyarrow as pa
import pyarrow.parquet as pq

from support.user import User


def git(user, *arguments):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *who, *arguments], cwd=user.folder, check=True, capture_output=True, text=True).stdout


def clone(user, folder):
    """What git would carry."""
    return User(shutil.copytree(user.folder, folder, ignore=shutil.ignore_patterns(".judgeflow")))


def settle(user, url, more=""):
    user.write("judgeflow.yaml", f"store: {url}\n{more}")
    return user


class Shared:
    """An empty place for a store. `seaweed` is None for a folder."""

    def __init__(self, url, seaweed=None):
        self.url, self._top = url, f"{url}/judgeflow-store"
        self._client = seaweed and seaweed.client(self._top)

    def objects(self):
        if not self._client:
            files = (path for path in Path(self._top).rglob("*") if path.is_file())
            return {path.relative_to(self._top).as_posix(): path.read_bytes() for path in files}
        keys = [one["path"] for one in obstore.list(self._client).collect()]
        return {key: bytes(obstore.get(self._client, key).bytes()) for key in keys}

    def put(self, key, content):
        obstore.put(self._client, key, content) if self._client else Path(self._top, key).write_bytes(content)

    def delete(self, prefix):
        if self._client:
            obstore.delete(self._client, [key for key in self.objects() if key.startswith(prefix)])
        else:
            path = Path(self._top, prefix)
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    def text(self):
        """Everything, with Parquet and archives decompressed."""
        texts = []
        for key, content in self.objects().items():
            texts.append(content.decode("latin-1"))
            if key.endswith(".zip"):
                archive = ZipFile(io.BytesIO(content))
                texts += [archive.read(name).decode("latin-1") for name in archive.namelist()]
            with suppress(pa.ArrowException):
                texts.append(str(pq.read_table(io.BytesIO(content)).to_pylist()))
        return " ".join(texts)
