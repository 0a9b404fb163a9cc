"""Changing the one setting that a command changes, and keeping the file's comments."""

import io
from pathlib import Path

from ruamel.yaml import YAML

from judgeflow.errors import writing_to
from judgeflow.project.files import read_text
from judgeflow.store.atomic import replace_file


def set_store(path: Path, store: str | None) -> None:
    """None stands for the project's own folder."""
    yaml, before, after = YAML(), read_text(path), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 1000
    settings = yaml.load(before)
    if settings is None:  # it has only comments
        after.write(f"{before.rstrip()}\n".lstrip())
    settings = settings or {}
    if settings.get("store") == store:
        return
    if store:
        settings["store"] = store
    else:
        del settings["store"]
    yaml.dump(settings, after)
    with writing_to(path):
        replace_file(path, after.getvalue())
