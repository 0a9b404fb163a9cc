"""Ranked failure modes, for the terminal and as Markdown."""

from judgeflow.errors import counted, shorten
from judgeflow.render import markdown
from judgeflow.render.terminal import Block, bold, next_step, table
from judgeflow.schemas.results import FailureMode, FailureModes, TimeWindow

_MODES_WITH_EXAMPLES = 10


def mode_name(check: str | None, category: str | None) -> str:
    return ": ".join(filter(None, [check, category])) or "(no category)"


def failures(result: FailureModes) -> list[Block]:
    blocks: list[Block] = [bold(_answer(result)), bold(_trust(result), like="error" if result.warning else "")]
    if result.modes:
        header, rows = _ranking(result)
        blocks += ["", table(header, rows, numeric=range(1, len(header)))]
    for mode in (mode for mode in result.modes[:_MODES_WITH_EXAMPLES] if mode.examples):
        blocks += ["", bold(mode.name), *(f"  {one.trace_id}: {shorten(one.text or '', 200)}" for one in mode.examples)]
    return [*blocks, "", *_notes(result), *next_step(result.next)]


def failures_markdown(result: FailureModes) -> str:
    """Unlike the other Markdown it quotes evidence, and so can hold a trace's text."""
    escape = markdown.escape
    sections = [
        f"# Why traces{f' of {escape(result.dataset)}' if result.dataset else ''} fail",
        escape(_answer(result)),
    ]
    sections += [f"**{escape(_trust(result))}**", *([markdown.table(*_ranking(result))] if result.modes else [])]
    for mode in (mode for mode in result.modes if mode.examples):
        quoted = (f"- **{escape(one.trace_id)}**: {escape(shorten(one.text or '', 600))}" for one in mode.examples)
        sections += [f"## {escape(mode.name)}", "\n".join(quoted)]
    sections += ["## About these figures", *map(escape, _notes(result))]
    sections.append("Numbers in brackets are lines of a transcript, as `judgeflow show TRACE_ID` prints it.")
    return "\n\n".join(sections) + "\n"


def _answer(result: FailureModes) -> str:
    window, where = result.window, f" of {result.dataset}" if result.dataset else ""
    share = f" ({window.fails / window.answered:.1%})" if window.answered else ""
    failed = f"{window.fails:,} of {counted(window.answered, 'trace')}{where}{_span(window)}"
    answer = f"{result.grader}@{result.version} failed {failed}{share}."
    if window.errors:
        answer += f" It gave no answer on {window.errors:,} more."
    if before := result.window_before:
        answer += f" Before that,{_span(before)}, it failed {before.fails:,} of {before.answered:,}."
    return answer


def _span(window: TimeWindow) -> str:
    ends = (("from", window.since), ("until", window.until))
    return "".join(f" {word} {time:%Y-%m-%d %H:%M}".removesuffix(" 00:00") for word, time in ends if time)


def _trust(result: FailureModes) -> str:
    if result.warning:
        return result.warning
    return f"{result.grader} {'is trusted' if result.trust == 'trusted' else 'needs no trust'}."


def _ranking(result: FailureModes) -> tuple[tuple[str, ...], list[tuple[str, ...]]]:
    header = (
        "mode",
        "traces",
        "of traces",
        "of fails",
        *(("before", "change, in points") if result.window_before else ()),
    )
    rows = [
        (mode.name, f"{mode.count:,}", f"{mode.share:.1%}", f"{mode.share_of_fails:.0%}", *_change(mode))
        for mode in result.modes
    ]
    return header, rows


def _change(mode: FailureMode) -> tuple[str, ...]:
    if mode.share_before is None:
        return ()
    if mode.change.value is None:
        return f"{mode.share_before:.1%}", "undefined"
    value, low, high = (100 * (one or 0) for one in (mode.change.value, mode.change.low, mode.change.high))
    return f"{mode.share_before:.1%}", f"{value:+.1f} ({low:+.1f} to {high:+.1f})"


def _notes(result: FailureModes) -> list[str]:
    uncorrected = "Shares are as the grader saw them, and are not corrected for its errors. No example is a test trace."
    return [uncorrected, *result.notes]
