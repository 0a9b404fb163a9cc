"""Few-shot examples, which come from the train split and nowhere else."""

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, counted
from judgeflow.project.sources import Example, Sources
from judgeflow.schemas.records import Trace
from judgeflow.sql import rows
from judgeflow.traces.rows import TRACE_COLUMNS, as_trace


class ExamplesUnavailable(JudgeflowError):
    """The labels that a judge's prompt needs are not there, so it has no version yet."""


def choose_examples(wanted: int | list[str], criterion: str, sources: Sources) -> list[Example]:
    if sources.definition.examples is None:
        sources.definition.examples = _choose(wanted, criterion, sources) if wanted else []
    return sources.definition.examples


def example_hashes(wanted: int | list[str], criterion: str, sources: Sources) -> list[str]:
    """What a version counts of its examples. The lock file holds these, so that no label's note need be in it."""
    locked = sources.workspace.locked_examples
    if locked is None or not wanted:
        return [digest(example.model_dump()) for example in choose_examples(wanted, criterion, sources)]
    entry = locked.get(sources.name, {})
    return list(entry["hashes"]) if entry.get("wanted") == wanted else ["not known"]


def with_traces(examples: list[Example], sources: Sources) -> list[tuple[Example, Trace]]:
    if not examples:
        return []
    with sources.workspace.connect() as connection:
        found = rows(
            connection,
            f"SELECT {TRACE_COLUMNS} FROM stored.traces WHERE trace_id IN (SELECT unnest($ids))",
            ids=[example.trace_id for example in examples],
        )
    by_content = {(row["trace_id"], row["content_hash"]): as_trace(row) for row in found}
    if len(by_content.keys() & {(one.trace_id, one.content_hash) for one in examples}) < len(examples):
        raise ExamplesUnavailable(
            f"An example of this version of {sources.name} was forgotten. Run the present version."
        )
    return [(example, by_content[example.trace_id, example.content_hash]) for example in examples]


def _choose(wanted: int | list[str], criterion: str, sources: Sources) -> list[Example]:
    # Earliest batch first, so that later labels change no judge's examples, and so no version.
    # Within a batch, fails and passes alternate.
    with sources.workspace.connect() as connection:
        labelled = rows(
            connection,
            """
            SELECT l.trace_id, r.content_hash, l.outcome, l.category, l.note, l.split
            FROM labels l
            JOIN resolved.labels r USING (trace_id, criterion, rule_hash)
            LEFT JOIN stored.splits s USING (trace_id)
            WHERE l.criterion = $criterion
            ORDER BY s.assigned_at,
                row_number() OVER (PARTITION BY s.assigned_at, l.split, l.outcome ORDER BY s.position),
                l.outcome
            """,
            criterion=criterion,
        )
    splits = {row["trace_id"]: row.pop("split") for row in labelled}
    train = {row["trace_id"]: Example(**row) for row in labelled if splits[row["trace_id"]] == "train"}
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
