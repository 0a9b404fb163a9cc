"""A judge's examples, with their traces, in a file beside it. Any checkout can then send the same prompt."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.project.files import read_text
from judgeflow.project.folder import ProjectFolder
from judgeflow.schemas.graders import Example
from judgeflow.schemas.records import Trace

_SUFFIX = ".examples.json"


class PinFile(BaseModel, defer_build=True):
    """It counts while the judge's `examples` is `wanted`. A version hashes no text, so `checksum` guards that."""

    wanted: int | list[str]
    criterion: str
    metadata_fields: list[str]  # its traces have no others
    examples: list[Example]
    traces: list[Trace]
    checksum: str = ""

    def sealed(self) -> "PinFile":
        unsealed: Any = {"checksum": True, "traces": {"__all__": {"speech"}}}  # which older files lack
        return self.model_copy(update={"checksum": digest(self.model_dump(mode="json", exclude=unsealed))})


def pin_path(project: ProjectFolder, judge: str) -> Path:
    return project.root / "graders" / f"{judge}{_SUFFIX}"


def pin_paths(project: ProjectFolder) -> list[Path]:
    return sorted((project.root / "graders").glob(f"*{_SUFFIX}"))


def read_pin(path: Path) -> PinFile | None:
    if not path.exists():
        return None
    try:
        pin = PinFile.model_validate_json(read_text(path))
    except ValidationError:
        pin = None
    if pin is None or pin != pin.sealed():
        raise JudgeflowError(
            f"{path} is not as `judgeflow examples pin` wrote it. Restore it or, to choose examples again, delete it."
        )
    return pin


def as_shown(trace: Trace, metadata_fields: list[str]) -> Trace:
    """Without what no example shows."""
    metadata = {name: trace.metadata[name] for name in metadata_fields if name in trace.metadata}
    return replace(trace, metadata=metadata, messages=None, attachments=[])
