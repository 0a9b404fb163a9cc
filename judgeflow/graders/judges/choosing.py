"""Which labels of the train split a judge shows as its examples."""

from collections import Counter
from collections.abc import Mapping, Sequence

from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.judges.abridging import abridged
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import Definition, Example
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.traces.transcript import transcript


class ExamplesUnavailable(JudgeflowError):
    """The labels that a judge's prompt needs are not there."""


def from_train(wanted: int | list[str], criterion: str, sources: Sources) -> list[Example]:
    """A judge keeps those that it last ran with, so that neither new labels nor an upgrade change its version."""
    labelled = sources.project.possible_examples(criterion)
    train = {example.trace_id: example for example, split in labelled if split == "train"}
    _check_available(wanted, {example.trace_id: split for example, split in labelled}, sources.name)
    earlier = _asking_for(wanted, criterion, sources)
    if not all(definition.examples_stay for definition in earlier):
        return list(train.values())[:wanted] if isinstance(wanted, int) else [train[name] for name in wanted]
    last = (earlier[-1].examples if earlier else None) or []
    kept = [train[one.trace_id] for one in last if one.trace_id in train]
    if last and len(kept) == len(last):
        return _flagged(kept, [one.is_abridged for one in last])
    if isinstance(wanted, int):
        chosen = balanced(list(train.values()), sources.project.tasks_of(train), wanted, kept)
    else:
        chosen = [train[name] for name in wanted]
    revisions = sources.project.example_traces([one.trace_id for one in chosen])
    by_content = {(one.trace_id, one.content_hash): one for one in revisions}
    traces = [by_content[one.trace_id, one.content_hash] for one in chosen]
    return _flagged(chosen, [abridged(one, traces[:place]) != transcript(one) for place, one in enumerate(traces)])


def balanced(
    candidates: Sequence[Example], tasks: Mapping[str, str], count: int, kept: Sequence[Example] = ()
) -> list[Example]:
    """As many of each outcome as there can be, and then as many tasks. Otherwise the earlier ones."""
    chosen = list(kept)
    while len(chosen) < count and (left := [one for one in candidates if one not in chosen]):
        outcomes, used = Counter(one.outcome for one in chosen), Counter(tasks[one.trace_id] for one in chosen)
        fewest = min(outcomes[one.outcome] for one in left)
        due = [one for one in left if outcomes[one.outcome] == fewest]
        # A task that has both outcomes is kept for the one that may find no other.
        offers = Counter(task for task, _ in {(tasks[one.trace_id], one.outcome) for one in left})
        chosen.append(min(due, key=lambda one: (used[tasks[one.trace_id]], offers[tasks[one.trace_id]])))
    return chosen


def _flagged(examples: Sequence[Example], are_abridged: Sequence[bool]) -> list[Example]:
    return [one.model_copy(update={"is_abridged": flag}) for one, flag in zip(examples, are_abridged, strict=True)]


def _asking_for(wanted: int | list[str], criterion: str, sources: Sources) -> list[Definition]:
    """Its stored versions that asked for these examples, oldest first. With none, those of a judge that it copies."""

    def asking(grader: str | None) -> list[Definition]:
        stored = (Definition.model_validate_json(row.definition) for row in sources.project.stored_versions(grader))
        return [
            one
            for one in stored
            if (one.config.get("examples"), one.config.get("criterion", DEFAULT_CRITERION)) == (wanted, criterion)
        ]

    return asking(sources.name) or [one for one in asking(None) if _unnamed(one) == _unnamed(sources.definition)]


def _unnamed(definition: Definition) -> object:
    """What a copy or a renaming leaves the same."""
    settings = {
        key: value for key, value in definition.config.items() if key not in ("description", "prompt", "schema")
    }
    return settings, sorted(definition.files.values())


def _check_available(wanted: int | list[str], splits: Mapping[str, str | None], judge: str) -> None:
    if isinstance(wanted, int):
        if (available := list(splits.values()).count("train")) < wanted:
            raise ExamplesUnavailable(
                f"{judge} asks for {counted(wanted, 'example')}, and the train split has {available}. "
                "Import labels and run `judgeflow split`, or lower `examples`."
            )
        return
    for trace_id in wanted:
        if splits.get(trace_id) != "train":
            found = f"is in the {splits[trace_id]} split" if splits.get(trace_id) else "is not labelled and split"
            raise ExamplesUnavailable(
                f"{judge} uses trace {trace_id} as an example, but it {found}. Examples come from "
                "the train split only: `judgeflow sql \"select trace_id from labels where split = 'train'\"`."
            )
