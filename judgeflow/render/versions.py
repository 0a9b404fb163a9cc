"""A grader's versions: listed, compared and restored."""

from judgeflow.errors import counted, shorten
from judgeflow.render.figures import figure
from judgeflow.render.terminal import Block, bold, diff_lines, dollars, next_step, table
from judgeflow.schemas.results import (
    Restored,
    VersionHistory,
    VersionNoted,
    VersionsDiffed,
    VersionSummary,
)

_LISTED = 10


def history(result: VersionHistory) -> list[Block]:
    header = ("", "version", "date", "dev TPR", "TNR", "kappa", "cost per trace", "trust", "note")
    blocks: list[Block] = [
        bold(f"{result.grader} has {counted(len(result.versions), 'version')}. A star marks the files as they stand."),
        "",
        table(header, map(_version_row, result.versions), numeric=range(3, 7)),
    ]
    if len(result.versions) < 2:
        return blocks
    old, new = (f"{result.grader}@{one.name or one.version}" for one in result.versions[-2:])
    return [*blocks, *next_step(f"judgeflow diff {old} {new}")]


def _version_row(one: VersionSummary) -> list[object]:
    rates = [one.dev.tpr.value, one.dev.tnr.value, one.dev.kappa.value] if one.dev else [None] * 3
    changed = f"changed: {', '.join(one.changed)}" if one.changed else ""
    return [
        f"{one.name or ''}{'*' if one.is_current else ''}",
        one.version,
        f"{one.created_at:%Y-%m-%d}" if one.created_at else "not run",
        *("" if rate is None else figure(rate) for rate in rates),
        "" if one.cost_per_trace_usd is None else dollars(one.cost_per_trace_usd),
        bold(one.trust, like=one.trust),
        shorten(one.note or changed, 80),
    ]


def noted(result: VersionNoted) -> list[Block]:
    return [bold(f"Noted on {result.grader}@{result.version}: {result.note}")]


def diffed(result: VersionsDiffed) -> list[Block]:
    changed = f"differ in: {', '.join(result.changed)}" if result.changed else "are the same version"
    blocks: list[Block] = [bold(f"{result.a} and {result.b} {changed}."), *diff_lines(result.diff), ""]
    if not result.compared:
        advice = "They have no verdicts on the same traces, outside the test split. This gives both some:"
        return [*blocks[:-1], *next_step(f"judgeflow compare judges {result.a} {result.b}", advice)]
    blocks.append(bold(f"Verdicts that flipped: {result.flipped:,} of {result.compared:,}. Test traces are left out."))
    if result.flipped:
        blocks.append(f"Against people's labels, {result.fixed:,} are fixed and {result.broken:,} broken.")
    for flip in result.flips[:_LISTED]:
        blocks.append(
            f"  {flip.trace_id}: {flip.before} to {flip.after}{f'; people said {flip.label}' if flip.label else ''}"
        )
        blocks += [f"    {shorten(flip.evidence, 200)}"] if flip.evidence else []
    return [*blocks, *(["  --json lists more."] if result.flipped > _LISTED else [])]


def restored(result: Restored) -> list[Block]:
    if not result.files and not result.differs:
        return [bold(f"The files of {result.grader} are version {result.wanted} already.")]
    blocks: list[Block] = [bold(f"Wrote {', '.join(result.files) or 'no file'}.")]
    if result.differs:
        problem = (
            f"{result.grader} is still not version {result.wanted}: it differs in {', '.join(result.differs)}. "
            "The store keeps only a hash of a folder or a binary file, and examples follow their labels and any "
            "pinned file."
        )
        blocks.append(bold(problem, like="error"))
    else:
        blocks.append(f"{result.grader} is version {result.wanted} again.")
    blocks += [f"What they replaced is kept in {result.backup}."] if result.backup else []
    return [*blocks, *result.notes, *next_step("judgeflow status")]
