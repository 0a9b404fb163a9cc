"""Samples, drift, the gate and the server, for the terminal."""

from rich.text import Text

from judgeflow.errors import counted
from judgeflow.render.calibration import grader_status
from judgeflow.render.terminal import Block, Unfolded, bold, next_step, table
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.results import Drift, JudgesGate, Reported, Reviewing, Sampled, Serving

_COLOUR_OF = {"ok": "pass", "alarm": "fail", "warning": "error", "too_few_traces": "error"}


def sampled(result: Sampled) -> list[Block]:
    how = "at random" if result.method == "random" else "equally by verdict"
    drawn = f"{len(result.trace_ids):,} of {counted(result.population, 'unlabelled trace')} of {result.dataset}, {how}"
    notes = []
    if result.compare:
        drawn = f"{counted(len(result.trace_ids), 'trace')} of {' and '.join(result.compare)}, paired by task"
        notes.append(f"{counted(result.identical, 'pair is', 'pairs are')} identical, and so in no need of labels.")
    if result.for_certificate:
        notes.append("Its labels go to the test split, unless a trace's group is in another already.")
    if result.explore:
        notes.append("These traces are kept out of the test split, so read them as closely as you like.")
    option = "" if result.criterion == DEFAULT_CRITERION else f", with --criterion {result.criterion},"
    return [
        bold(f"Drew sample {result.sample}: {drawn} (seed {result.seed})."),
        f"Labels that you import{option} for these traces are tied to it.",
        "Label them in the order given. You may stop early, but skipping the hard ones widens every result.",
        *notes,
        Unfolded(f"For a spreadsheet: judgeflow labels export {result.sample}.xlsx --sample {result.sample}"),
        *next_step(f"judgeflow review --sample {result.sample}"),
    ]


def drift_findings(result: Drift) -> list[Block]:
    checks = {"judge": result.judge, "traffic": result.traffic, "agreement": result.agreement}
    return [
        Text.assemble(bold(f"{result.grader} on {result.dataset}: "), bold(result.trust, like=result.trust)),
        *(
            Text.assemble(
                f"  {name}: ",
                bold(check.status.replace("_", " "), _COLOUR_OF.get(check.status, "")),
                f". {check.reason}",
            )
            for name, check in checks.items()
        ),
    ]


def drift(result: Drift) -> list[Block]:
    return [*drift_findings(result), *next_step(result.next)]


def judges_gate(result: JudgesGate) -> list[Block]:
    trusted = sum(grader.trust == "trusted" for grader in result.graders)
    word = "open" if result.gate == "pass" else "closed"
    said = f"trusted: {trusted} of {len(result.graders)}" if result.graders else "no grader needs trust"
    blocks: list[Block] = [bold(f"The gate is {word} ({said}).", like=result.gate)]
    for grader in result.graders:
        blocks += ["", *grader_status(grader, with_next=grader.needs_attention)]
    return [*blocks, *(["", f"Read from judgeflow.lock: {', '.join(result.from_lock)}."] if result.from_lock else [])]


def serving(result: Serving) -> list[Block]:
    runs = [(run.schedule, f"{run.at:%a %Y-%m-%d %H:%M:%S %Z}") for run in result.next_runs]
    return [
        bold(f"Serving. The Prefect UI is at {result.ui}"),
        *([f"Send spans to {result.otlp}"] if result.otlp else []),
        "",
        table(("schedule", "next job"), runs) if runs else "judgeflow.yaml has no schedules.",
        "",
        "Edits to graders and to judgeflow.yaml take effect as you save them. Ctrl-C stops everything.",
    ]


def reviewing(result: Reviewing) -> list[Block]:
    return [
        Unfolded(f"judgeflow review is at {result.url}", style="bold"),
        "This link reaches everything. For a colleague, make one with `judgeflow invite`. Ctrl-C stops it.",
    ]


def reported(result: Reported) -> list[Block]:
    return [bold(f"Wrote {result.file}."), "It holds trace text." if result.traces else "It holds no trace text."]
