"""Few-shot examples, which come from the train split and nowhere else."""

from collections.abc import Collection

from judgeflow.digest import digest
from judgeflow.graders.judges.choosing import ExamplesUnavailable, from_train
from judgeflow.graders.judges.pinned import pin_path, read_pin
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import Example
from judgeflow.schemas.lock import LOCK_FILE
from judgeflow.schemas.records import Trace


def choose_examples(wanted: int | list[str], criterion: str, sources: Sources) -> list[str]:
    """Put them in the definition, and return the hashes that a version counts.

    The lock file holds only these hashes. So a checkout can know a version without having its examples.
    """
    definition, project = sources.definition, sources.project
    if definition.examples is not None or not wanted:
        definition.examples = definition.examples or []
    elif (pin := read_pin(pin_path(project, sources.name))) and (pin.wanted, pin.criterion) == (wanted, criterion):
        definition.examples = pin.examples
    elif locked := project.locked_examples(sources.name, wanted):
        either_way = [
            example.model_copy(update={"is_abridged": is_abridged})
            for example, _ in project.possible_examples(criterion)
            for is_abridged in (False, True)
        ]
        here = {_hash(example): example for example in either_way}
        if not here.keys() >= set(locked):
            return locked
        definition.examples = [here[one] for one in locked]
    else:
        definition.examples = from_train(wanted, criterion, sources)
    definition.examples_stay = True
    return list(map(_hash, definition.examples))


def with_traces(sources: Sources, metadata_fields: Collection[str]) -> list[tuple[Example, Trace]]:
    examples, project, name = sources.definition.examples, sources.project, sources.name
    if examples is None:
        raise ExamplesUnavailable(
            f"The examples of {name} are in the store that wrote {LOCK_FILE}, and not here. There, run `judgeflow "
            f"examples pin {name}` and commit its file. Or ingest those traces with the same options as there, and "
            "import that store's exported labels."
        )
    if not examples:
        return []
    trace_ids, pin = [example.trace_id for example in examples], read_pin(pin_path(project, name))
    lacking_fields = sorted(set(metadata_fields) - set(pin.metadata_fields)) if pin else []
    found = [*(pin.traces if pin and not lacking_fields else ()), *project.example_traces(trace_ids)]
    by_content = {(trace.trace_id, trace.content_hash): trace for trace in found}
    is_lacking = any((one.trace_id, one.content_hash) not in by_content for one in examples)
    if is_lacking and lacking_fields:
        raise ExamplesUnavailable(
            f"The prompt of {name} shows metadata.{lacking_fields[0]}, which its pinned examples lack. Where the store "
            f"is, run `judgeflow examples pin {name}` again."
        )
    if is_lacking or project.forgotten_among(trace_ids):
        remedy = (
            f"Delete {pin_path(project, name)}." if pin and pin.examples == examples else "Run the present version."
        )
        raise ExamplesUnavailable(f"An example of this version of {name} was forgotten. {remedy}")
    return [(example, by_content[example.trace_id, example.content_hash]) for example in examples]


def _hash(example: Example) -> str:
    return digest(example.model_dump())
