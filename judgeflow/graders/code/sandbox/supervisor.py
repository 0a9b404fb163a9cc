"""Prepares a clean folder, runs the tests in it under limits, and prints what happened as JSON.

It is the sandbox's first process, and uses the standard library alone. The job comes on stdin.
"""

import contextlib
import ctypes
import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

_PR_SET_DUMPABLE = 4
_MOST_PROCESSES = 256
_LARGEST_REPORT = 50 * 2**20
_OUTPUT_KEPT = 2000


def fingerprints(folder: Path) -> dict[str, str]:
    def content(path: Path) -> bytes:
        return os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()

    files = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
    return {path.relative_to(folder).as_posix(): hashlib.sha256(content(path)).hexdigest() for path in files}


def changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in {*before, *after} if before.get(name) != after.get(name))


def apply_patch(patch: str, work: Path) -> str | None:
    """What is wrong with it, if it does not apply."""
    command = ["git", "apply", "--whitespace=nowarn"]
    environment = {**os.environ, "GIT_CEILING_DIRECTORIES": str(work.parent)}
    done = subprocess.run(command, input=patch.encode(), cwd=work, env=environment, capture_output=True)
    return done.stderr.decode(errors="replace")[-_OUTPUT_KEPT:] if done.returncode else None


def run(job: dict[str, Any], work: Path, report: Path) -> dict[str, Any]:
    def limit() -> None:
        for name in (resource.RLIMIT_AS, resource.RLIMIT_FSIZE):
            resource.setrlimit(name, (job["memory"], job["memory"]))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if os.getppid() == 1:  # outside a sandbox, the count would take in all of the user's processes
            resource.setrlimit(resource.RLIMIT_NPROC, (_MOST_PROCESSES, _MOST_PROCESSES))

    command = job["command"].replace("{report}", str(report))
    streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    tests = subprocess.Popen(command, shell=True, cwd=work, preexec_fn=limit, start_new_session=True, **streams)
    result: dict[str, Any] = {"output": "", "limit": None}

    def kill() -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(tests.pid, signal.SIGKILL)

    def read() -> None:
        size = 0
        while tests.stdout and (chunk := os.read(tests.stdout.fileno(), 65536)):
            result["output"] = (result["output"] + chunk.decode(errors="replace"))[-_OUTPUT_KEPT:]
            if (size := size + len(chunk)) > job["output"]:
                result["limit"] = "output"
                return kill()
        return None

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    try:
        tests.wait(job["seconds"])
    except subprocess.TimeoutExpired:
        result["limit"] = "time"
    kill()
    reader.join(1)
    if report.is_file() and report.stat().st_size <= _LARGEST_REPORT:
        result["report"] = report.read_text(errors="replace")
    return result


def supervise(job: dict[str, Any], folder: Path) -> dict[str, Any]:
    work = folder / "work"
    work.mkdir()
    if job["repo"]:
        shutil.copytree(
            job["repo"], work, symlinks=True, ignore=shutil.ignore_patterns(*job["skip"]), dirs_exist_ok=True
        )
    clean = fingerprints(work)
    if job["patch"] and (problem := apply_patch(job["patch"], work)):
        return {"patch_problem": problem}
    patched = changed(clean, fingerprints(work))
    try:
        if job["tests"]:
            shutil.copytree(job["tests"], work, ignore=shutil.ignore_patterns(*job["skip"]), dirs_exist_ok=True)
    except OSError as error:
        return {"patch_problem": f"it is in the way of the hidden tests: {error}", "changed": patched}
    for name, text in job["files"].items():
        (work / name).write_text(text, encoding="utf-8")
    before = fingerprints(work)
    result = run(job, work, folder / "report.xml")
    return {**result, "changed": patched + [name for name in changed(before, fingerprints(work)) if name in before]}


if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0)  # so that the tests cannot write to this process's stdout
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a first process gets only the signals that it handles
    print(json.dumps(supervise(json.load(sys.stdin), Path.cwd())))
