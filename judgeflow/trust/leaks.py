"""The leak check: a judge that was shown a dev or test trace cannot be measured on it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import SplitRow
from judgeflow.store.traces import stream_traces

_WORDS_IN_A_QUOTE = 12
_WORDS_IN_A_WHOLE_PASSAGE = 8
_WORDS_IN_AN_EXCHANGE = 4
_WORDS_IN_A_COPIED_PASSAGE = 4
_MOST_TRACES_SHARING_A_QUOTE = 10

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")
_LINE_NUMBER_OR_ESCAPE = re.compile(r"\[\d+\]|\\[nt]")

Holder = tuple[str, str]  # a trace and its split


class Leak(JudgeflowError):
    """A grader was shown traces that it would be measured on."""


def check_examples(workspace: Workspace, grader: AnyGrader) -> None:
    """Examples that came with a pinned file or the lock file were in the train split of another store."""
    shown = {trace_id for judge in grader.judges for trace_id in judge.example_ids}
    with workspace.snapshot() as snapshot:
        held_out = [row for row in snapshot.read(SplitRow) if row.trace_id in shown and row.split != "train"]
    if held_out:
        raise Leak(
            f"{grader.name} has trace {held_out[0].trace_id} as an example, and in this store that trace is in the "
            f"{held_out[0].split} split. Measure it in a store with the splits that `judgeflow labels export` gives."
        )


def check_leaks(workspace: Workspace, grader: AnyGrader) -> bool:
    """Returns whether it quotes train."""
    if not _words(text := grader.written_text()):
        return False
    with workspace.snapshot() as snapshot:
        splits = {row.trace_id: row.split for row in snapshot.read(SplitRow)}
        holders = _holders(text, stream_traces(snapshot, splits), splits)
    _refuse(grader, _leaked(holders))
    return any(len(traces) <= _MOST_TRACES_SHARING_A_QUOTE for traces in holders.values())


class DevQuotes:
    """The same check for what tunes a grader, which may not read the test split even to check it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def in_text(self, text: str) -> list[str]:
        """The dev traces that it quotes."""
        return [trace_id for trace_id, _ in self._leaked(text)]

    def added_to(self, before: str, after: str) -> list[str]:
        """The dev traces that a revision newly quotes. Its writer was shown them, so a shorter message counts too."""
        old, new = (_holders(text, *self._open_traces, _WORDS_IN_A_COPIED_PASSAGE) for text in (before, after))
        return [trace_id for trace_id, _ in _leaked({quote: new[quote] for quote in new if quote not in old})]

    def check(self, grader: AnyGrader) -> None:
        _refuse(grader, self._leaked(grader.written_text()))

    def _leaked(self, text: str) -> dict[Holder, str]:
        return _leaked(_holders(text, *self._open_traces)) if _words(text) else {}

    @cached_property
    def _open_traces(self) -> tuple[list[Trace], dict[str, str]]:
        with self._workspace.snapshot() as snapshot:
            splits = {row.trace_id: row.split for row in snapshot.read(SplitRow) if row.split != "test"}
            return list(stream_traces(snapshot, splits)), splits


def _holders(
    written: str, traces: Iterable[Trace], splits: Mapping[str, str], shortest: int = _WORDS_IN_A_WHOLE_PASSAGE
) -> dict[str, list[Holder]]:
    """Who has each passage that the text quotes."""
    words, holders = _words(written), defaultdict(list)
    text, runs = f" {' '.join(words)} ", set(_runs(words))
    for trace in traces:
        for quote in dict.fromkeys(_quotes(trace, text, runs, shortest)):
            holders[quote].append((trace.trace_id, splits[trace.trace_id]))
    return holders


def _leaked(holders: Mapping[str, list[Holder]]) -> dict[Holder, str]:
    """Text that a train trace has too, or that many traces share, is no leak."""
    leaked: dict[Holder, str] = {}
    for quote, traces in holders.items():
        if len(traces) <= _MOST_TRACES_SHARING_A_QUOTE and all(split != "train" for _, split in traces):
            for holder in traces:
                leaked.setdefault(holder, quote)
    return leaked


def _refuse(grader: AnyGrader, leaked: Mapping[Holder, str]) -> None:
    if leaked:
        lines = [f'  {trace_id} ({split}): "{shorten(quote)}"' for (trace_id, split), quote in leaked.items()]
        raise Leak(
            "\n".join(
                [
                    f"The prompt, rule or schema of {grader.name} quotes traces that it would be measured on:",
                    *lines,
                    "Take them out. For examples, use `examples: 4`, which draws on the train split.",
                ]
            )
        )


def _quotes(trace: Trace, text: str, runs: set[str], shortest: int) -> Iterator[str]:
    passages = [trace.input, trace.output, trace.output_1, trace.output_2]
    passages += [step.content or step.tool_arguments for step in trace.steps if step.role != "system"]
    for words in map(_words, passages):
        if len(words) >= _WORDS_IN_A_QUOTE:
            yield from (run for run in _runs(words) if run in runs)
        elif len(words) >= shortest and f" {' '.join(words)} " in text:
            yield " ".join(words)
    # A short question and its short answer give a trace away together.
    exchange = [_words(trace.input), _words(trace.output)]
    if sum(map(len, exchange)) >= _WORDS_IN_AN_EXCHANGE:
        question, answer = (" ".join(words) for words in exchange)
        after = text.partition(f" {question} ")[2].split()[: len(exchange[1]) + _WORDS_IN_A_QUOTE]
        if question and answer and f" {answer} " in f" {' '.join(after)} ":
            yield f"{question} … {answer}"


def _words(text: str | None) -> list[str]:
    return _WORD.findall(_LINE_NUMBER_OR_ESCAPE.sub(" ", text or "").casefold())


def _runs(words: list[str]) -> Iterator[str]:
    return (" ".join(words[i : i + _WORDS_IN_A_QUOTE]) for i in range(len(words) - _WORDS_IN_A_QUOTE + 1))
