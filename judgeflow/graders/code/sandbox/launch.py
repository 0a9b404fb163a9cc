"""Starting the supervisor in bubblewrap, with no network, no environment and none of the user's files."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.project.folder import NOT_SOURCE
from judgeflow.schemas.checks import TestsConfig
from judgeflow.schemas.records import CannotGrade

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
_SECONDS_TO_PREPARE = 120


def script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


class Sandbox:
    def __init__(self, config: TestsConfig, folder: Path) -> None:
        """`folder` is what the config's relative paths start from."""
        self._config = config
        self._repo, self._tests = (
            str((folder / name).resolve()) if name and config.repo else None for name in (config.repo, config.tests)
        )
        self._extra = [str((folder / Path(path).expanduser()).resolve()) for path in config.read_only]
        self._bubblewrap = shutil.which("bwrap")
        if config.sandbox == "bubblewrap" and not self._bubblewrap:
            raise JudgeflowError(
                "Running generated code needs bubblewrap, and there is no `bwrap`. Install the bubblewrap package or, "
                "on a machine that you can throw away, set `sandbox: none`."
            )

    def run(self, command: str, files: Mapping[str, str], patch: str | None = None) -> dict[str, Any]:
        """The supervisor's result. A fault of the sandbox says nothing about the code, so it is an error."""
        config = self._config
        job = {"command": command, "files": files, "patch": patch, "repo": self._repo, "tests": self._tests}
        limits = {"seconds": config.timeout_seconds, "memory": config.memory_mb << 20, "output": config.output_kb << 10}
        with TemporaryDirectory(prefix="judgeflow-tests-", ignore_cleanup_errors=True) as folder:
            try:
                done = subprocess.run(
                    [*self._wrapper(), sys.executable, "-I", "-c", script("supervisor.py")],
                    input=json.dumps({**job, **limits, "skip": NOT_SOURCE}).encode(),
                    capture_output=True,
                    cwd=folder,
                    env=self._environment(folder if config.sandbox == "none" else "/tmp"),
                    timeout=config.timeout_seconds + _SECONDS_TO_PREPARE,
                    start_new_session=True,  # Ctrl-C lets the runs in flight finish
                )
                return dict(json.loads(done.stdout))
            except (OSError, subprocess.TimeoutExpired) as error:
                problem = str(getattr(error, "strerror", "it timed out"))
            except ValueError:
                problem = done.stderr.decode(errors="replace")[-300:]
        raise CannotGrade("sandbox", f"The sandbox failed: {shorten(problem, 300)}", retryable=True)

    def _environment(self, home: str) -> dict[str, str]:
        folders = [str(Path(sys.executable).parent), *(f"{path}/bin" for path in self._extra)]
        path = ":".join([*folders, "/usr/local/bin", "/usr/bin", "/bin"])
        python = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONHASHSEED": "0"}
        python["PYTEST_ADDOPTS"] = "-p no:judgeflow"  # our own plugin's files may be outside the sandbox
        return {"PATH": path, "HOME": home, "LANG": "C.UTF-8", **python}

    def _wrapper(self) -> list[str]:
        if self._config.sandbox == "none" or not self._bubblewrap:
            return []
        size = str(self._config.memory_mb << 20)
        python = {sys.prefix, sys.base_prefix, str(Path(sys.executable).resolve().parents[1])} - {"/"}
        readable = [*_SYSTEM, *sorted(python), *self._extra, *filter(None, [self._repo, self._tests])]
        return [
            *(self._bubblewrap, "--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"),
            *("--proc", "/proc", "--dev", "/dev", "--size", size, "--tmpfs", "/dev/shm"),
            *("--size", size, "--tmpfs", "/tmp", "--size", size, "--tmpfs", "/sandbox"),
            *(argument for path in readable for argument in ("--ro-bind-try", path, path)),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/sandbox"),
        ]
