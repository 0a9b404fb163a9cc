"""Calibrations, certificates and trust, for the terminal."""

from collections.abc import Sequence

from rich.text import Text

from judgeflow.errors import counted, shorten
from judgeflow.render import agreement
from judgeflow.render.terminal import Block, Unfolded, bold, next_step, plain, table, tally
from judgeflow.schemas.results import Annotators, Calibration, CheckedJudges, GraderStatus, Revalidation

_DISAGREEMENTS_LISTED = 10


def calibration(result: Calibration) -> list[Block]:
    return [*findings(result), *next_step(result.next, _advice(result))]


def checked(result: CheckedJudges) -> list[Block]:
    return [
        *findings(result, listed=0),
        *(block for other in result.other_judges for block in ["", "", *findings(other, listed=0)]),
        *next_step(result.next, "To keep this data as a project, with a held-out test split:"),
    ]


def findings(result: Calibration, listed: int = _DISAGREEMENTS_LISTED) -> list[Block]:
    blocks: list[Block] = [
        bold(agreement.answer(result, result.grader)),
        bold(agreement.gate(result), like=result.gate),
        "",
        agreement.scope(result),
        *agreement.coverage(result),
    ]
    for header, rows in agreement.tables(result):
        blocks += ["", table(header, rows, numeric=(1,) if header == agreement.RATES_HEADER else (1, 2))]
    blocks += [*_slices(result), *(["", *people(result.annotators)] if result.annotators else [])]
    blocks += [*_since_version(result), *_steps_cited(result), *_disagreements(result, listed)]
    blocks += [
        "",
        *([agreement.evidence(result)] if result.n else []),
        *agreement.threshold(result),
        *result.notes,
        *agreement.looks(result),
    ]
    granted = "" if result.split == "test" or result.trust == "trusted" else " Only `certify` grants trust."
    return [*blocks, Text.assemble("Trust: ", bold(result.trust, like=result.trust), f".{granted}")]


def people(result: Annotators) -> list[Block]:
    pairs = [
        (f"{p.first} and {p.second}", f"{p.n:,}", agreement.spread(p.kappa))
        for p in [*result.pairs, *result.with_grader]
    ]
    blocks: list[Block] = [bold(result.finding), *([table(("", "traces", "kappa"), pairs, (1,))] if pairs else [])]
    if result.alpha is not None:
        blocks.append(f"Krippendorff's alpha among people is {result.alpha:.3f}, on {result.traces:,} traces.")
    return [*blocks, *tally({"Ties that wait for adjudication": len(result.ties)})]


def _slices(result: Calibration) -> list[Block]:
    rows = [
        (
            s.value or "(none)",
            f"{s.n:,}",
            f"{s.errors:,}",
            *(agreement.spread(rate, digits=2) for rate in (s.tpr, s.tnr, s.accuracy)),
            ", ".join(s.worse).upper(),
        )
        for s in result.slices
    ]
    return (
        ["", table((result.by or "", "traces", "errors", "TPR", "TNR", "accuracy", "much worse"), rows, (1, 2))]
        if rows
        else []
    )


def status(found: Sequence[GraderStatus]) -> list[Block]:
    if not found:
        advice = "Write a judge in graders/NAME.yaml, or measure one that you already run."
        return [
            "There are no graders yet.",
            *next_step("judgeflow verdicts import FILE --grader NAME", advice),
        ]
    needing = [grader for grader in found if grader.needs_trust]
    trusted = sum(grader.trust == "trusted" for grader in needing)
    blocks: list[Block] = [bold(f"Trusted: {trusted} of the {len(needing)} graders that need it.")]
    exempt = [grader for grader in found if not grader.needs_trust and grader.trust == "unvalidated"]
    for grader in found:
        if grader not in exempt:
            blocks += ["", *grader_status(grader)]
    if exempt:
        blocks += ["", f"Need no trust: {', '.join(grader.grader for grader in exempt)}."]
    return blocks


def grader_status(grader: GraderStatus, *, with_next: bool = True) -> list[Block]:
    name = f"{grader.grader}@{grader.version}" if grader.version else grader.grader
    heading = Text.assemble(bold(f"{name}: "), bold(grader.trust, like=grader.trust))
    warning = [bold(f"  {grader.warning}", like="error")] if grader.warning else []
    return [heading, f"  {grader.reason}", *warning, *([f"  Next: {grader.next}"] if with_next else [])]


def revalidation(results: Sequence[Revalidation]) -> list[Block]:
    if not results:
        return [
            "No grader's trust has lapsed, so there is nothing to revalidate.",
            *next_step("judgeflow status"),
        ]
    blocks: list[Block] = []
    for result in results:
        blocks += [bold(f"{result.grader} is {result.trust}.", like=result.trust), result.reason]
        if last := result.certificate or result.dev:
            blocks += ["", *findings(last)]
        if result.dev and result.dev.gate == "insufficient":
            blocks.append("Dev could not decide, so no test look was spent.")
        blocks += _flips(result)
        blocks += [*next_step(result.next), ""]
    return blocks[:-1]


def _flips(result: Revalidation) -> list[Block]:
    if not result.compared_with:
        return []
    mended = sum(flip.after == flip.label for flip in result.flips)
    listed = [
        f"  {f.trace_id}: {f.before} to {f.after}; people said {f.label}" for f in result.flips[:_DISAGREEMENTS_LISTED]
    ]
    title = f"Dev verdicts that flipped since version {result.compared_with} was trusted: {len(result.flips):,}"
    return ["", bold(f"{title}, of which {mended:,} are now right." if result.flips else f"{title}."), *listed]


def _since_version(result: Calibration) -> list[Block]:
    if (since := result.since_version) is None:
        return []
    counts = f"{len(since.fixed):,} fixed and {len(since.broken):,} broken"
    listed = {"Fixed": since.fixed, "Broken": since.broken}
    return [
        "",
        bold(f"Since version {since.version}: {counts}, of {counted(since.labels, 'label')} that both graded."),
        *(f"  {title}: {shorten(', '.join(ids), 200)}" for title, ids in listed.items() if ids),
    ]


def _steps_cited(result: Calibration) -> list[Block]:
    if (steps := result.first_wrong_step) is None:
        return []
    return [
        "",
        f"Of {counted(steps.labels, 'label')} with a first wrong step, {result.grader} failed {steps.failed:,} "
        f"and cited that step in {steps.cited:,}: {agreement.spread(steps.rate, digits=2)}.",
    ]


def _disagreements(result: Calibration, listed: int) -> list[Block]:
    total = len(result.disagreements)
    if not total or not listed:
        return []
    held_back = " (test traces are not listed)" if result.split == "all" and result.calibration_id else ""
    blocks: list[Block] = ["", bold(f"Disagreements: {total:,}{held_back}")]
    for one in result.disagreements[:listed]:
        human, given = _said(one.label_outcome, one.label_category), _said(one.outcome, one.category)
        blocks.append(f"  {one.trace_id}: people said {human}, {result.grader} said {given}")
        blocks += [
            f"    {title}: {shorten(text, 200)}"
            for title, text in (("evidence", one.evidence), ("note", one.note))
            if text
        ]
    if total > listed and result.calibration_id:
        query = f"from disagreements where version = '{result.version}'"
        blocks.append(Unfolded(plain(f'  {total - listed:,} more: judgeflow sql "{query}"')))
    return blocks


def _said(outcome: str, category: str | None) -> str:
    return f"{outcome} ({category})" if category else outcome


def _advice(result: Calibration) -> str:
    if result.gate != "fail" or result.errors > result.wrong:
        return ""
    if result.split == "test":
        return "Improve it against the dev split, then certify the new version."
    return (
        "Read where it went wrong, mend the grader or the label, and calibrate again. "
        f"`judgeflow improve {result.grader}` says if the labels are the limit, and can revise a judge's prompt."
    )
