"""What every part of `Project` shares."""

import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

from judgeflow.errors import JudgeflowError
from judgeflow.project.workspace import Workspace
from judgeflow.trust import catalog

PathLike = str | os.PathLike[str]
Returned = TypeVar("Returned")


class Base:
    def __init__(self, path: PathLike = ".", *, prefect: bool = False) -> None:
        self.path = Workspace(path).root
        self._prefect = prefect

    def __repr__(self) -> str:
        return f"Project({str(self.path)!r})"

    def _write(self, change: Callable[..., Returned], *args: Any, **kwargs: Any) -> Returned:
        result = change(Workspace(self.path), *args, **kwargs)
        catalog.publish_catalog(Workspace(self.path))
        return result

    def _launch(self, pipeline: Callable[..., Returned], **parameters: Any) -> Returned:
        from judgeflow.flows.launch import launch

        for name in ("sample", "size", "concurrency"):
            if parameters.get(name) is not None and parameters[name] < 1:
                raise JudgeflowError(f"{name} is {parameters[name]}; it must be 1 or more.")
        if not 0 <= (parameters.get("budget") or 0) < math.inf:
            raise JudgeflowError(f"budget is {parameters['budget']}; give a number of dollars, 0 or more.")
        return launch(pipeline, Workspace(self.path), prefect=self._prefect, **parameters)
