"""Proposals for a better or a cheaper grader."""

from rich.text import Text

from judgeflow.errors import counted
from judgeflow.render.categories import recoding
from judgeflow.render.figures import MEASURE_NAMES, figure
from judgeflow.render.terminal import Block, bold, diff_lines, next_step, spent, table
from judgeflow.schemas.results import (
    Accepted,
    HeldOut,
    Improved,
)

_LISTED = 10


def improved(result: Improved) -> list[Block]:
    blocks: list[Block] = [bold(result.reason), *diff_lines(result.diff), *_held_out(result.held_out)]
    if result.second_look:
        blocks += ["", bold("Labels most worth a second look")]
    for look in result.second_look[:_LISTED]:
        votes = ", ".join(f"{name} {outcome}" for name, outcome in look.votes.items())
        said = f"labelled {look.label}, and {result.grader} said {look.verdict}" if look.label else "a tie"
        blocks.append(f"  {look.trace_id}: {said}{f' ({votes})' if len(look.votes) > 1 else ''}")
    closing = [*result.notes, *([] if result.conclusion == "planned" else spent(result.calls, result.cost_usd))]
    blocks += ["", *closing] if closing else []
    advice = "Nothing has changed yet, and only `certify` grants trust." if result.proposal else ""
    return [*blocks, *(next_step(result.next, advice) if result.next else [])]


def _held_out(held_out: HeldOut | None) -> list[Block]:
    if held_out is None:
        return []
    rows: list[tuple[str | Text, ...]] = [
        (
            MEASURE_NAMES[one.name],
            *("undefined" if value is None else figure(value, one.threshold) for value in (one.before, one.after)),
            f"≥ {one.threshold:g}",
        )
        for one in held_out.measures
    ]
    rows.append(("wrong", f"{held_out.wrong_before:,}", f"{held_out.wrong_after:,}", ""))
    return [
        "",
        f"On {counted(held_out.labels, 'dev label')} held out from the search, with {len(held_out.fixed):,} fixed and "
        f"{len(held_out.broken):,} broken:",
        table(("", "before", "after", "gate"), rows, numeric=(1, 2)),
    ]


def accepted(result: Accepted) -> list[Block]:
    blocks: list[Block] = [bold(f"Accepted {result.proposal}.")]
    if result.labels:
        return [
            *blocks,
            *recoding(result.labels),
            "The `assigned_categories` view has each trace's theme.",
            *next_step(result.next),
        ]
    blocks.append(f"Wrote {', '.join(result.files)}." if result.files else "Its files were written already.")
    return [*blocks, f"{result.grader} is version {result.version}.", *next_step(result.next)]
