"""Looking at a store's files from outside, as a user or an accident would."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from support.user import User


def held_by_file(user):
    """Everything under the store's folder, with Parquet decompressed."""
    texts = {}
    for path in [user.folder / "judgeflow.lock", *(user.folder / ".judgeflow").rglob("*")]:
        with suppress(OSError, pa.ArrowException):
            texts[path] = path.read_bytes().decode("latin-1")
            texts[path] += str(pq.read_table(path).to_pylist()) if ".parquet" in path.name else ""
    return texts


def held(user):
    return " ".join(held_by_file(user).values())


def table(user, name):
    return user.folder / ".judgeflow" / "tables" / name


def data_files(user, name="*"):
    """Oldest first."""
    return sorted(
        (user.folder / ".judgeflow" / "tables").glob(f"{name}/*.parquet"), key=lambda one: one.stat().st_mtime_ns
    )


def log_entries(user, name):
    return sorted((table(user, name) / "_delta_log").glob("*.json"))


def without_shared_locks(user, folder):
    """A second copy of the project that has the same tables, and locks of its own."""
    tables = user.folder / ".judgeflow" / "tables"
    tables.mkdir(exist_ok=True)
    shutil.copytree(user.folder, folder, ignore=shutil.ignore_patterns("tables", "locks"))
    (folder / ".judgeflow" / "tables").symlink_to(tables)
    return User(folder)


class Killed(BaseException):
    pass


@contextmanager
def dying_after(monkeypatch, commits):
    """The command ends just after its nth commit to a Delta log, before it can note that anywhere."""
    commit, made = DeltaTable.create_write_transaction, []

    def counted(*args, **kwargs):
        if len(made) < commits:
            made.append(commit(*args, **kwargs))
        if len(made) == commits:
            raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(DeltaTable, "create_write_transaction", counted)
        yield


def on_disk(user, mounts, *commands):
    """Each command's exit code and errors, from one process in which the mounts hold."""
    if not shutil.which("bwrap"):
        pytest.skip("it needs bubblewrap")
    script = """
import json, shutil, sys
from support.user import User
user, found = User("."), []
for command in json.loads(sys.argv[1]):
    if command.startswith("import"):
        exec(command)
    else:
        found.append(vars(user.run(command, code=None)))
print(json.dumps(found))
"""
    argv = ["bwrap", "--dev-bind", "/", "/", *map(str, mounts), sys.executable, "-c", script, json.dumps(commands)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(argv, cwd=user.folder, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)
