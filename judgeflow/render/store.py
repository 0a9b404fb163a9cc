"""The state of the store, for the terminal."""

from judgeflow.errors import counted, shorten
from judgeflow.render.terminal import Block, bold, next_step, table, tally
from judgeflow.schemas.results import Checkup, Maintained

_IF_ROWS_WERE_LOST = {
    "traces": "If traces are missing, ingest their files again.",
    "labels": "If labels are missing, import their sheet again, and then each later sheet with --again.",
    "calibrations": "A calibration that was lost no longer counts as a test look. If one was, certify on new labels.",
}


def maintained(result: Maintained) -> list[Block]:
    return [
        bold(f"The store's tables went from {counted(result.files_before, 'file')} to {result.files_after:,}."),
        f"Deleted {counted(result.files_deleted, 'file')} that nothing uses.",
        *tally({"Traces forgotten, being past retention": result.forgotten}),
    ]


def checkup(result: Checkup) -> list[Block]:
    blocks: list[Block] = []
    if result.repaired:
        blocks.append(f"Repaired: {', '.join(result.repaired)}. Any broken files are in .judgeflow/set-aside.")
        blocks += [_IF_ROWS_WERE_LOST[name] for name in result.repaired if name in _IF_ROWS_WERE_LOST]
    if result.status == "ok":
        sizes = [(one.table, f"{one.rows:,}", f"{one.files:,}") for one in result.tables if one.files]
        listed: list[Block] = ["", table(("table", "rows", "files"), sizes, numeric=(1, 2))] if sizes else []
        return [*blocks, bold("The store is whole.", like="pass"), *listed]
    blocks.append(bold(f"The store in {result.store} is damaged.", like="fail"))
    if lost := result.traces_with_lost_recordings:
        found = f"Recordings are missing or broken in {counted(len(lost), 'trace')}: {shorten(', '.join(lost), 300)}"
        return [
            *blocks,
            found,
            "Ingest those traces again with --replace, which costs no label or verdict, or forget them.",
        ]
    if result.format_problem:
        blocks += ["", bold("format"), f"  {result.format_problem}", "  It can be written again, with nothing lost."]
    for one in result.tables:
        if one.problems:
            saved = f"  Can be saved: {counted(one.rows, 'row')}, from {counted(one.files, 'readable file')}."
            blocks += ["", bold(one.table), *(f"  {problem}" for problem in one.problems), saved]
    if whole := [one.table for one in result.tables if one.files and not one.problems]:
        blocks += ["", f"Whole: {', '.join(whole)}."]
    advice = "Nothing will be deleted from it. Restore it from a backup or, to keep what can be saved:"
    return [*blocks, *next_step("judgeflow doctor --repair", advice)]
