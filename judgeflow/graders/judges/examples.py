"""Few-shot examples, which come from the train split and nowhere else."""

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, counted
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import Example
from judgeflow.schemas.records import Trace


class ExamplesUnavailable(JudgeflowError):
    """The labels that a judge's prompt needs are not there, so it has no version yet."""


def choose_examples(wanted: int | list[str], criterion: str, sources: Sources) -> list[Example]:
    if sources.definition.examples is None:
        sources.definition.examples = _choose(wanted, criterion, sources) if wanted else []
    return sources.definition.examples


def example_hashes(wanted: int | list[str], criterion: str, sources: Sources) -> list[str]:
    """What a version counts of its examples. The lock file holds these, so that no label's note need be in it."""
    locked = sources.project.locked_examples
    if locked is None or not wanted:
        return [digest(example.model_dump()) for example in choose_examples(wanted, criterion, sources)]
    entry = locked.get(sources.name, {})
    return list(entry["hashes"]) if entry.get("wanted") == wanted else ["not known"]


def with_traces(examples: list[Example], sources: Sources) -> list[tuple[Example, Trace]]:
    if not examples:
        return []
    found = sources.project.example_traces([example.trace_id for example in examples])
    by_content = {(trace.trace_id, trace.content_hash): trace for trace in found}
    if len(by_content.keys() & {(one.trace_id, one.content_hash) for one in examples}) < len(examples):
        raise ExamplesUnavailable(
            f"An example of this version of {sources.name} was forgotten. Run the present version."
        )
    return [(example, by_content[example.trace_id, example.content_hash]) for example in examples]


def _choose(wanted: int | list[str], criterion: str, sources: Sources) -> list[Example]:
    labelled = sources.project.possible_examples(criterion)
    splits = {example.trace_id: split for example, split in labelled}
    train = {example.trace_id: example for example, split in labelled if split == "train"}
    if isinstance(wanted, int):
        if len(train) < wanted:
            raise ExamplesUnavailable(
                f"{sources.name} asks for {counted(wanted, 'example')}, and the train split has {len(train)}. "
                "Import labels and run `judgeflow split`, or lower `examples`."
            )
        return list(train.values())[:wanted]
    for trace_id in wanted:
        if trace_id not in train:
            found = f"is in the {splits[trace_id]} split" if splits.get(trace_id) else "is not labelled and split"
            raise ExamplesUnavailable(
                f"{sources.name} uses trace {trace_id} as an example, but it {found}. Examples come from "
                "the train split only: `judgeflow sql \"select trace_id from labels where split = 'train'\"`."
            )
    return [train[trace_id] for trace_id in wanted]
