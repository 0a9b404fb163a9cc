"""The files that a revised judge, or a cheaper stack, would have."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.improve.arrangements import Arrangement
from judgeflow.improve.edits import file_edits, other_readers, text_at
from judgeflow.project.config_edit import with_settings
from judgeflow.project.files import read_text
from judgeflow.schemas.names import DEFAULT_CRITERION, numbered
from judgeflow.schemas.proposals import Edit

_OPENING_COMMENTS = re.compile(r"(?:\s*\{#.*?#\})+", re.DOTALL)


def revised_judge(judge: Judge[Any], revised: Judge[Any]) -> Edit:
    project, texts, settings = judge.sources.project, dict[Path, str](), dict[str, object]()
    if revised.prompt_text != judge.prompt_text:
        old = judge.sources.text(judge.config.prompt) if judge.config.prompt else ""
        comments = found[0].strip() + "\n" if (found := _OPENING_COMMENTS.match(old)) else ""
        settings["prompt"] = file = _prompt_file(judge)
        texts[judge.sources.path(file)] = f"{comments}{revised.prompt_text}\n"
    if revised.example_ids != judge.example_ids:
        settings["examples"] = revised.example_ids
    path = project.grader_file(judge.name)
    texts[path] = with_settings(read_text(path), settings)
    note = f"improve: new {' and '.join(settings)}"
    return Edit(files=file_edits(project, texts), rests_on={judge.name: judge.version}, grader=judge.name, note=note)


def cheaper_stack(grader: AnyGrader, arrangement: Arrangement, graders: Mapping[str, AnyGrader]) -> Edit:
    project, members = grader.sources.project, [graders[name] for name, _ in arrangement]
    stages = [
        {"name": name, "checks": name, **({"decides": decides} if decides == "pass" else {})}
        for name, decides in arrangement
    ]
    settings = {
        "kind": "stack",
        "criterion": None if grader.config.criterion == DEFAULT_CRITERION else grader.config.criterion,
        "when": _scope(grader),
        "needs_trust": None if any(one.needs_trust for one in members) else grader.needs_trust,
        "stages": stages,
    }
    text = with_settings("", settings)
    name = next(
        name
        for name in numbered(f"{grader.name[:80]}-cheaper")
        if name not in project.grader_names() or text_at(grader.sources.path(f"{name}.yaml")) == text
    )
    texts = {one.sources.file: with_settings("", one.sources.definition.config) for one in members if one.is_candidate}
    texts[grader.sources.path(f"{name}.yaml")] = text
    return Edit(
        files=file_edits(project, texts),
        rests_on={one.name: one.version for one in [grader, *members] if not one.is_candidate},
        grader=name,
        note=f"improve: a cheaper {grader.name}",
    )


def _scope(grader: AnyGrader) -> str | None:
    """The `when` of the traces that it applies to. One that is made of others needs one of them to apply."""
    own, inner = grader.config.when, [_scope(member.grader) for member in grader.members]
    if not inner or not all(inner):
        return own
    any_member = _joined(list(dict.fromkeys(filter(None, inner))), "OR")
    return _joined([own, any_member], "AND") if own else any_member


def _joined(conditions: Sequence[str], operator: str) -> str:
    """A bracket on the same line could fall within an SQL comment."""
    if len(conditions) == 1:
        return conditions[0]
    return f" {operator} ".join(f"({one}\n)" if "--" in one else f"({one})" for one in conditions)


def _prompt_file(judge: Judge[Any]) -> str:
    """Its own, unless another grader reads that too, or it lies outside the project."""
    project = judge.sources.project
    if judge.config.prompt:
        path = judge.sources.path(judge.config.prompt).resolve()
        if path.is_relative_to(project.root) and not other_readers(project, path, judge.name):
            return str(judge.config.prompt)
    return next(file for name in numbered(judge.name) if not judge.sources.path(file := f"{name}.md").exists())
