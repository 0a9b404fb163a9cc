"""Writing a judge's examples to a file, and taking away a file that holds a forgotten trace."""

from collections.abc import Collection
from pathlib import Path

from judgeflow.errors import JudgeflowError, writing_to
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.examples import with_traces
from judgeflow.graders.judges.pinned import PinFile, as_shown, pin_path, pin_paths, read_pin
from judgeflow.progress import warn
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import ExamplesPinned
from judgeflow.store.atomic import replace_file


def pin_examples(workspace: Workspace, grader: AnyGrader) -> ExamplesPinned:
    """Those of every judge inside it too."""
    if not grader.sources.live:
        raise JudgeflowError(f"Only a grader as its files stand can be pinned. Name it as {grader.name}.")
    pins = {}
    for judge in (judge for judge in grader.judges if judge.example_hashes):
        shown = with_traces(judge.sources, judge.metadata_fields)
        pins[pin_path(workspace, judge.name)] = PinFile(
            wanted=judge.config.examples,
            criterion=judge.config.criterion,
            metadata_fields=list(judge.metadata_fields),
            examples=[example for example, _ in shown],
            traces=[as_shown(trace, list(judge.metadata_fields)) for _, trace in shown],
        )
    if not pins:
        raise JudgeflowError(f"{grader.name} has no examples, so any checkout can run it as it is.")
    for path, pin in pins.items():
        with writing_to(path):
            replace_file(path, pin.sealed().model_dump_json(indent=2) + "\n")
    return ExamplesPinned(
        grader=grader.name,
        version=grader.version,
        files=[workspace.name_of(path) for path in pins],
        trace_ids=sorted({example.trace_id for pin in pins.values() for example in pin.examples}),
    )


def pinned_traces(paths: Collection[Path]) -> set[str]:
    return {trace.trace_id for path in paths if (pin := read_pin(path)) for trace in pin.traces}


def unpin_forgotten(workspace: Workspace) -> list[str]:
    """Returns the files that it deleted."""
    deleted = []
    for path in pin_paths(workspace):
        try:
            if workspace.forgotten_among(pinned_traces([path])):
                path.unlink()
                deleted.append(workspace.name_of(path))
        except JudgeflowError as error:
            warn(f"a file of examples could not be checked for forgotten traces. {error}")
    return deleted
