"""A judge with other settings or another prompt, which is in no file yet."""

from collections.abc import Mapping
from typing import Any, cast

from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import build
from judgeflow.project.sources import Sources


def variant(judge: Judge[Any], settings: Mapping[str, Any], prompt: str | None = None, name: str = "") -> Judge[Any]:
    """A setting of None is taken out. Its verdicts are stored, and are that version's own once its files exist."""
    definition = judge.sources.definition.model_copy(deep=True)
    definition.config = {key: value for key, value in {**definition.config, **settings}.items() if value is not None}
    if "examples" in settings:
        definition.examples = None
    if prompt is not None:
        definition.files[definition.config.setdefault("prompt", f"{judge.name}.md")] = prompt
    built = build(Sources(judge.sources.project, name or judge.name, definition, live=False))
    built.is_candidate = True
    return cast(Judge[Any], built)
