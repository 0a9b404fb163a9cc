"""The leak check: a judge that was shown a dev or test trace cannot be measured on it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.graders.base import AnyGrader
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Trace
from judgeflow.schemas.rows import SplitRow
from judgeflow.store.traces import stream_traces

_WORDS_IN_A_QUOTE = 12
_WORDS_IN_A_WHOLE_PASSAGE = 8
_WORDS_IN_AN_EXCHANGE = 4
_MOST_TRACES_SHARING_A_QUOTE = 10

# Scripts written without spaces count each character as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W\u0e00-\u0e7f\u3040-\u9fff]+")
_LINE_NUMBER_OR_ESCAPE = re.compile(r"\[\d+\]|\\[nt]")


class Leak(JudgeflowError):
    """A grader was shown traces that it would be measured on."""


def check_examples(workspace: Workspace, grader: AnyGrader) -> None:
    """Examples that came with a pinned file or the lock file were in the train split of another store."""
    shown = {one.trace_id for judge in grader.judges for one in judge.sources.definition.examples or ()}
    with workspace.snapshot() as snapshot:
        held_out = [row for row in snapshot.read(SplitRow) if row.trace_id in shown and row.split != "train"]
    if held_out:
        raise Leak(
            f"{grader.name} has trace {held_out[0].trace_id} as an example, and in this store that trace is in the "
            f"{held_out[0].split} split. Measure it in a store with the splits that `judgeflow labels export` gives."
        )


def check_leaks(workspace: Workspace, grader: AnyGrader) -> bool:
    """Text that a train trace has too, or that many traces share, is no leak. Returns whether it quotes train."""
    written = _words(grader.written_text())
    if not written:
        return False
    holders: dict[str, list[tuple[str, str]]] = defaultdict(list)
    text, runs = f" {' '.join(written)} ", set(_runs(written))
    with workspace.snapshot() as snapshot:
        splits = {row.trace_id: row.split for row in snapshot.read(SplitRow)}
        for trace in stream_traces(snapshot, splits):
            for quote in dict.fromkeys(_quotes(trace, text, runs)):
                holders[quote].append((trace.trace_id, splits[trace.trace_id]))
    leaked: dict[tuple[str, str], str] = {}
    for quote, traces in holders.items():
        if len(traces) <= _MOST_TRACES_SHARING_A_QUOTE and all(split != "train" for _, split in traces):
            for holder in traces:
                leaked.setdefault(holder, quote)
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
    return any(len(traces) <= _MOST_TRACES_SHARING_A_QUOTE for traces in holders.values())


def _quotes(trace: Trace, text: str, runs: set[str]) -> Iterator[str]:
    passages = [trace.input, trace.output, trace.output_1, trace.output_2]
    passages += [step.content or step.tool_arguments for step in trace.steps if step.role != "system"]
    for words in map(_words, passages):
        if len(words) >= _WORDS_IN_A_QUOTE:
            yield from (run for run in _runs(words) if run in runs)
        elif len(words) >= _WORDS_IN_A_WHOLE_PASSAGE and f" {' '.join(words)} " in text:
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
