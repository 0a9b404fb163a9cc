"""Why runs fail: ranked modes and proposed themes."""

from judgeflow.errors import counted, shorten
from judgeflow.render import markdown
from judgeflow.render.terminal import Block, bold, dollars, next_step, table
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Explored, FailureMode, FailureModes, LabelsRecoded, Themes, TimeWindow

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
    sections = [f"# Why runs{f' of {escape(result.dataset)}' if result.dataset else ''} fail", escape(_answer(result))]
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
    value, low, high = (100 * (one or 0) for one in (mode.change.value, mode.change.low, mode.change.high))
    return f"{mode.share_before:.1%}", f"{value:+.1f} ({low:+.1f} to {high:+.1f})"


def _notes(result: FailureModes) -> list[str]:
    uncorrected = "Shares are as the grader saw them, and are not corrected for its errors. No example is a test trace."
    return [uncorrected, *result.notes]


def themes(result: Themes) -> list[Block]:
    read = (
        counted(result.texts, "note")
        if result.source == "notes"
        else f"the evidence on {counted(result.texts, 'fail')}"
    )
    if result.dry_run:
        cost = "" if result.estimated_cost_usd is None else f", for about {dollars(result.estimated_cost_usd)}"
        return [
            bold(f"Grouping {read} with {result.assigned_by} would make at most {counted(result.calls, 'call')}{cost}.")
        ]
    blocks: list[Block] = [
        bold(f"Found {counted(len(result.themes), 'theme')} in {read}."),
        f"They were assigned by {result.assigned_by}, and are not people's labels. Counts are of the texts read.",
    ]
    for theme in result.themes:
        blocks += ["", bold(f"{theme.name} ({len(theme.trace_ids):,})"), f"  {theme.definition}"]
        blocks += [f"  {one.trace_id}: {shorten(one.text or '', 160)}" for one in theme.examples]
    blocks += ["", *([f"In no theme: {len(result.ungrouped):,}."] if result.ungrouped else []), *result.notes]
    blocks += spent(result.calls, result.cost_usd)
    if not result.proposal:
        return blocks
    advice = (
        f"Nothing has changed yet. Accepting adds these categories to criterion {result.criterion} and keeps its "
        "labels. `labels recode` can then rename and merge them. Its graders will need new certificates."
    )
    return [*blocks, *next_step(result.next, advice)]


def spent(calls: int, cost: float | None) -> list[Block]:
    return [f"It made {counted(calls, 'call')}{'' if cost is None else f', for {dollars(cost)}'}."] if calls else []


def explored(result: Explored) -> list[Block]:
    late = [words(Reason(Why.EXPLORED_IN_TEST, trace_ids=result.in_test))] if result.in_test else []
    return [bold(words(Reason(Why.KEPT_OUT_OF_TEST, traces=result.kept_out))), *late]


def recoded(result: LabelsRecoded) -> list[Block]:
    if result.promoted_from:
        return _promoted(result)
    return [*recoding(result), *next_step("judgeflow status")]


def recoding(result: LabelsRecoded) -> list[Block]:
    changed = f"{result.recoded:,} changed category" if result.recoded else "none changed category"
    blocks: list[Block] = [bold(f"Criterion {result.criterion} has {counted(result.labels, 'label')}; {changed}.")]
    if result.file:
        blocks.append(f"Wrote {result.file}. Its graders need a new certificate, since their rule has changed.")
    if result.categories:
        blocks += ["", table(("category", "labels"), [(name, f"{n:,}") for name, n in result.categories.items()], (1,))]
    return [*blocks, *unlisted(result.unlisted), *result.notes]


def unlisted(categories: list[str]) -> list[Block]:
    if not categories:
        return []
    return [
        f"The criterion lacks these, so their labels keep only their outcome: {shorten(', '.join(categories), 300)}. "
        '`judgeflow labels recode --rename "OLD=NEW"` gives them a category.'
    ]


def _promoted(result: LabelsRecoded) -> list[Block]:
    return [
        bold(f"Wrote {result.file}, with {counted(result.labels, 'label')}, of which {result.recoded:,} fail."),
        f"Criterion {result.promoted_from} is as it was. Its passes pass here too.",
        f"Traces with no label here, as they failed for another reason or people differ: {len(result.unanswered):,}.",
        "Without those the labels are no random sample, so they count as hand-picked.",
        *next_step(
            f"judgeflow review --criterion {result.criterion}",
            "Read its rule first; `labels carry` follows a rewording.",
        ),
    ]
