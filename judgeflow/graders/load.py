"""Building graders from the project's files, or from a definition in the store."""

import json
from contextlib import suppress

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.base import AnyGrader
from judgeflow.project.files import read_yaml, validate
from judgeflow.project.folder import ProjectFolder
from judgeflow.project.plugins import Registry
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import CanTranscribe, Definition
from judgeflow.schemas.rows import GraderRow

KINDS = Registry(
    "judgeflow.graders",
    {
        "exact": "judgeflow.graders.code.matching:Exact",
        "normalized": "judgeflow.graders.code.matching:Normalized",
        "contains": "judgeflow.graders.code.matching:Contains",
        "regex": "judgeflow.graders.code.matching:Regex",
        "numeric": "judgeflow.graders.code.numeric.grader:Numeric",
        "choice": "judgeflow.graders.code.choice.grader:MultipleChoice",
        "math": "judgeflow.graders.code.math.grader:Math",
        "json": "judgeflow.graders.code.json_value:JsonValue",
        "state": "judgeflow.graders.code.state:FinalState",
        "tests": "judgeflow.graders.code.hidden_tests:HiddenTests",
        "tools": "judgeflow.graders.code.tools:Tools",
        "sql": "judgeflow.graders.code.sql:Sql",
        "python": "judgeflow.graders.code.python:Python",
        "similarity": "judgeflow.graders.code.similarity:Similarity",
        "timing": "judgeflow.graders.speech.timing:Timing",
        "judge": "judgeflow.graders.judges.judge:Judge",
        "reference": "judgeflow.graders.judges.judge:ReferenceJudge",
        "label": "judgeflow.graders.judges.label:LabelJudge",
        "score": "judgeflow.graders.judges.score:ScoreJudge",
        "rubric": "judgeflow.graders.judges.rubric:Rubric",
        "pairwise": "judgeflow.graders.judges.pairwise:PairwiseJudge",
        "panel": "judgeflow.graders.stacks:Panel",
        "stack": "judgeflow.graders.stacks:Stack",
        "recorded": "judgeflow.graders.recorded:Recorded",
    },
)
# It has no file of its own, so it is not among the kinds that a user can write.
_RUBRIC_ITEM = "rubric-item"
_IMPLIED_KINDS = Registry("", {_RUBRIC_ITEM: "judgeflow.graders.judges.rubric_item:RubricItemGrader"})


def load_grader(project: ProjectFolder, address: str, within: tuple[str, ...] = ()) -> AnyGrader:
    """`address` is a name, for the grader as its files stand, or `name@version` for any version."""
    name, _, version = address.partition("@")
    if not version:
        is_item = name not in project.grader_names() and name in project.rubric_items
        config = {"kind": _RUBRIC_ITEM, "criterion": name} if is_item else read_yaml(project.grader_file(name))
        return build(Sources(project, name, Definition(config=config), live=True, within=within))
    try:
        # The files have today's endpoint and concurrency, which are not part of the version.
        if (current := load_grader(project, name)).version == version:
            return current
    except JudgeflowError:
        pass  # an earlier version does not need today's files
    stored = _stored_version(project, name, version)
    if stored.version != version:
        return load_grader(project, f"{name}@{stored.version}")
    grader = build(Sources(project, name, Definition.model_validate_json(stored.definition), live=False))
    grader.keep_version(json.loads(stored.parts))
    return grader


def present_graders(project: ProjectFolder) -> dict[str, AnyGrader]:
    """Each grader and rubric item that can be built. `status` reports the others."""
    found = {}
    for name in [*project.grader_names(), *project.rubric_items]:
        with suppress(JudgeflowError):
            found[name] = load_grader(project, name)
    return found


def load_member(sources: Sources, name: str) -> AnyGrader:
    """A grader inside another, at the version that the outer one's definition pins."""
    within = (*sources.within, sources.name)
    if sources.live and name in within:
        raise sources.error(f"it contains itself: {' > '.join([*within, name])}.")
    address = name if sources.live else sources.definition.members[name]
    member = load_grader(sources.project, address, within)
    sources.definition.members[name] = member.address
    return member


def build(sources: Sources) -> AnyGrader:
    content = sources.definition.config
    if "kind" not in content:
        raise sources.error(f'the key "kind" is missing. {suggest("", KINDS.names())}')
    kind = (_IMPLIED_KINDS if content["kind"] == _RUBRIC_ITEM else KINDS).get(str(content["kind"]).strip().lower())
    if kind is None:
        raise sources.error(f'there is no kind "{content["kind"]}". {suggest(str(content["kind"]), KINDS.names())}')
    config = validate(kind.config_model, content, sources.file)
    sources.definition.config = config.model_dump(mode="json", by_alias=True, exclude_unset=True)
    pairwise = sources.criterion(config.criterion).pairwise
    if kind.compares_pairs not in (None, pairwise):
        raise sources.error(
            f"criterion {config.criterion} is pairwise, and a {config.kind} grader is not. Name another `criterion`."
            if pairwise
            else f"a pairwise judge needs a criterion with `pairwise: true`, and {config.criterion} is not one."
        )
    grader: AnyGrader = kind(config, sources)
    if isinstance(config, CanTranscribe) and config.transcriber:
        from judgeflow.graders.speech.transcriber import load_transcriber  # with NumPy

        grader.transcriber = load_transcriber(sources, config.transcriber)
    grader.version  # noqa: B018 - hashing reads the last of its files, so a missing one is refused here
    return grader


def _stored_version(project: ProjectFolder, name: str, version: str) -> GraderRow:
    """`version` is the start of a hash, or v1 for the first that was stored."""
    stored = project.stored_versions(name)
    numbered = {f"v{number}": [row] for number, row in enumerate(stored, start=1)}
    matches = numbered.get(version.lower()) or [row for row in stored if row.version.startswith(version)]
    if len(matches) != 1:
        known = ", ".join(row.version for row in stored) or "none"
        problem = "matches several versions" if matches else "is not a stored version"
        raise JudgeflowError(f"{name}@{version} {problem}. Versions of {name}: {known}.")
    return matches[0]
