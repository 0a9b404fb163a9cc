"""Writing a small file so that a kill leaves the old content or the new."""

from pathlib import Path
from uuid import uuid4


def replace_file(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{uuid4().hex}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
