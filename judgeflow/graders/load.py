"""Building graders from the project's files, or from a definition in the store."""

import json

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.graders.base import AnyGrader
from judgeflow.project.files import read_yaml, validate
from judgeflow.project.plugins import Registry
from judgeflow.project.sources import Definition, Sources
from judgeflow.project.workspace import Workspace
from judgeflow.store.sql import count, rows
from judgeflow.store.tables import now

KINDS = Registry(
    "judgeflow.graders",
    {
        "judge": "judgeflow.graders.judge:Judge",
        "recorded": "judgeflow.graders.recorded:Recorded",
    },
)


def load_grader(workspace: Workspace, address: str) -> AnyGrader:
    """`address` is a name, for the grader as its files stand, or `name@version` for any version."""
    name, _, version = address.partition("@")
    if not version:
        config = read_yaml(workspace.grader_file(name))
        return build(Sources(workspace, name, Definition(config=config), live=True))
    try:
        # The files have today's endpoint and concurrency, which are not part of the version.
        if (current := load_grader(workspace, name)).version == version:
            return current
    except JudgeflowError:
        pass  # an earlier version does not need today's files
    return build(Sources(workspace, name, _stored_definition(workspace, name, version), live=False))


def build(sources: Sources) -> AnyGrader:
    content = sources.definition.config
    if "kind" not in content:
        raise sources.error(f'the key "kind" is missing. {suggest("", KINDS.names())}')
    kind = KINDS.get(str(content["kind"]).strip().lower())
    if kind is None:
        raise sources.error(f'there is no kind "{content["kind"]}". {suggest(str(content["kind"]), KINDS.names())}')
    config = validate(kind.config_model, content, sources.path(f"{sources.name}.yaml"))
    sources.definition.config = config.model_dump(mode="json", by_alias=True, exclude_unset=True)
    sources.criterion(config.criterion)
    grader: AnyGrader = kind(config, sources)
    return grader


def register(workspace: Workspace, grader: AnyGrader) -> None:
    """Keep this version's full definition, once."""
    with workspace.store.lock("graders"), workspace.connect() as connection:
        known = "stored.graders WHERE grader = $name AND version = $version"
        if count(connection, known, name=grader.name, version=grader.version):
            return
        row = {
            "grader": grader.name,
            "version": grader.version,
            "kind": grader.config.kind,
            "criterion": grader.config.criterion,
            "model": grader.model,
            "parts": json.dumps(grader.parts),
            "definition": grader.sources.definition.model_dump_json(),
            "created_at": now(),
        }
        workspace.store.append("graders", [row])


def _stored_definition(workspace: Workspace, name: str, version: str) -> Definition:
    with workspace.connect() as connection:
        stored = rows(connection, "FROM stored.graders WHERE grader = $name ORDER BY created_at", name=name)
    matches = [row for row in stored if row["version"].startswith(version)]
    if len(matches) != 1:
        known = ", ".join(row["version"] for row in stored) or "none"
        problem = "matches several versions" if matches else "is not a stored version"
        raise JudgeflowError(f"{name}@{version} {problem}. Versions of {name}: {known}.")
    return Definition.model_validate_json(matches[0]["definition"])
