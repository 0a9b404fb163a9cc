"""The demo command."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from judgeflow.api.base import function_taking
from judgeflow.schemas.names import numbered
from judgeflow.schemas.options import DemoOptions

if TYPE_CHECKING:
    from judgeflow.schemas import results


_FOLDER = "judgeflow-demo"


def free_folder(parent: Path) -> Path:
    """An earlier demo may hold someone's labels by now, so it is never replaced."""
    return next(parent / name for name in numbered(_FOLDER) if not (parent / name).exists())


@function_taking(DemoOptions)
def demo(options: DemoOptions) -> results.Demo:
    """See the whole job on synthetic data. Needs no key and no network."""
    from judgeflow.api.demo_steps import run_demo

    return run_demo(options.path or free_folder(Path()))
