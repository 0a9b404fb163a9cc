"""A grader as a reward function, in the signature that TRL's trainers call."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from judgeflow.errors import JudgeflowError, shorten, suggest
from judgeflow.exchange.in_memory import TraceReader
from judgeflow.exchange.reading.records import spelling
from judgeflow.graders.base import AnyGrader
from judgeflow.live.per_process import PerProcess
from judgeflow.progress import warn
from judgeflow.schemas.results import TraceVerdict
from judgeflow.traces.messages.reader import read_messages

# The other fields are the prompt's and the completion's to give. A data set's `output` is often the right answer.
_FROM_COLUMNS = ("reference", "state", "group", "attachments")
_NOT_COLUMNS = ("completion_ids", "environments")


class Reward:
    def __init__(self, here: PerProcess, partial_credit: bool) -> None:
        self._here, self._partial_credit, self._named = here, partial_credit, here.options.map or {}
        grader = here.grading.loaded.ready.grader
        if grader.sources.criterion(grader.config.criterion).pairwise:
            raise JudgeflowError(f"{grader.name} compares pairs, so it has no reward for one completion.")
        if others := sorted(self._named.keys() - set(_FROM_COLUMNS)):
            raise JudgeflowError(f"A reward's map names only {', '.join(_FROM_COLUMNS)}. Leave out {others[0]}.")
        self.__name__ = grader.name  # under which the trainer logs it

    def __call__(self, prompts: Sequence[Any], completions: Sequence[Any], **given: Any) -> list[float | None]:
        """`given` has the data set's other columns, with a value for each completion."""
        if len(prompts) != len(completions):
            raise JudgeflowError(f"There are {len(prompts):,} prompts and {len(completions):,} completions.")
        columns = {
            name: values
            for name, values in given.items()
            if _is_a_column(values) and len(values) == len(completions) and name not in _NOT_COLUMNS
        }
        fields = self._fields_in(columns)
        records = [
            {**_run(prompt, completion), **_beside({name: values[n] for name, values in columns.items()}, fields)}
            for n, (prompt, completion) in enumerate(zip(prompts, completions, strict=True))
        ]
        grading = self._here.grading
        loaded, _ = grading.current(grading.deadline())
        verdicts = grading.verdicts(TraceReader({}, grading.options.dataset, loaded.redactor).records(records))
        _warn_of_errors(verdicts)
        return [self._reward(loaded.ready.grader, verdict) for verdict in verdicts]

    def _fields_in(self, columns: Mapping[str, Any]) -> dict[str, str]:
        for name in self._named.values():
            if name and name not in columns:
                raise JudgeflowError(f'The data set has no column "{name}". {suggest(name, columns)}')
        found = {spelling(name): name for name in columns if spelling(name) in _FROM_COLUMNS}
        return {field: name for field, name in {**found, **self._named}.items() if name}

    def _reward(self, grader: AnyGrader, verdict: TraceVerdict) -> float | None:
        if verdict.status != "ok":
            return None
        credit = grader.scaled(verdict.score)
        if not self._partial_credit or credit is None:
            return float(verdict.passed)
        is_lowered = any(one.status == "error" and one.grader in grader.scored_members for one in verdict.members)
        return None if is_lowered else credit


def _is_a_column(values: object) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0


def _run(prompt: Any, completion: Any) -> dict[str, Any]:
    if prompt is None or completion is None:
        raise JudgeflowError("A prompt or a completion is None. Give text, or a list of messages.")
    if isinstance(prompt, str) and isinstance(completion, str):
        # A trace with no text at all would be refused, where an empty completion should only fail.
        return {"input": prompt, "output": completion} if prompt else {"output": completion}
    asked, replied = (
        [{"role": role, "content": said}] if isinstance(said, str) else list(said)
        for role, said in (("user", prompt), ("assistant", completion))
    )
    # Or a completion with no text would be graded on the last answer in its prompt.
    output = {} if read_messages(replied).last_said_by("assistant") else {"output": ""}
    return {"messages": [*asked, *replied], **output}


def _beside(values: Mapping[str, Any], fields: Mapping[str, str]) -> dict[str, Any]:
    others = {name: value for name, value in values.items() if name not in fields.values() and value is not None}
    nested = others.pop("metadata") if isinstance(others.get("metadata"), dict) else {}
    return {
        **{field: values[name] for field, name in fields.items()},
        "metadata": {**nested, **dict(sorted(others.items()))},
    }


def _warn_of_errors(verdicts: Sequence[TraceVerdict]) -> None:
    errors = [next((one for one in (verdict, *verdict.members) if one.error), None) for verdict in verdicts]
    if said := Counter(one.error or "" for one in errors if one is not None):
        [(commonest, _)] = said.most_common(1)
        warn(f"{verdicts[0].grader} met an error on {said.total():,} of {len(verdicts):,}. {shorten(commonest, 200)}")
