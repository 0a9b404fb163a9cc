"""The demo's story."""

from judgeflow.render import agreement
from judgeflow.render.calibration import findings, grader_status
from judgeflow.render.query import query_result
from judgeflow.render.summaries import change_folder
from judgeflow.render.terminal import Block, Unfolded, bold, table
from judgeflow.render.watching import drift_findings, judges_gate
from judgeflow.schemas.results import Demo

_DRIFT = "drift stand-in --dataset production"


def story(demo: Demo) -> list[Block]:
    sizes = ", ".join(f"{count.split} {count.passes + count.fails}" for count in demo.splits.counts)
    return [
        *_chapter(
            "1. Traces and labels",
            "ingest data/traces.jsonl",
            "labels import data/labels.csv --sampling by-label",
            "split",
        ),
        f"{demo.ingested.added} synthetic traces of a coding agent, with labels planted in eight categories. "
        f"The labels are split by use: {sizes}.",
        "The planted labels play the part of people's, and the judges are stand-ins: a Python function that "
        "reads each transcript in place of a model. Nothing here needs a key or a network.",
        *_chapter(
            f"2. A lazy judge is {demo.lazy.accuracy.value:.0%} accurate, and is {demo.lazy.trust}",
            "certify lazy",
        ),
        bold(agreement.answer(demo.lazy, demo.lazy.grader)),
        bold(agreement.gate(demo.lazy), like=demo.lazy.gate),
        "",
        table(agreement.RATES_HEADER, agreement.rate_rows(demo.lazy), numeric=(1,)),
        *_chapter("3. A better judge is certified", "calibrate stand-in", "certify stand-in"),
        *findings(demo.certificate),
        *_chapter("4. Someone adds a line to its prompt, and trust lapses", "status"),
        *grader_status(demo.lapsed),
        "",
        f"The edit mattered. On dev: {agreement.answer(demo.edited, demo.edited.grader)}",
        *_chapter("5. The verdicts of both versions are kept, and you can query them", f'sql "{demo.query}"'),
        *query_result(demo.verdicts),
        *_chapter("6. The edit is undone, and a week of production looks the same", _DRIFT),
        *drift_findings(demo.weeks[0]),
        *_chapter("7. The next week the traffic shifts, and labels are requested", _DRIFT),
        *drift_findings(demo.weeks[1]),
        *_chapter(
            "8. Fresh labels raise the alarm, and the gate closes",
            f"sample --dataset production --size {len(demo.sample.trace_ids)} --since {demo.sample.since:%Y-%m-%d}",
            "labels import data/week-3-labels.csv",
            _DRIFT,
            "gate judges stand-in",
        ),
        *drift_findings(demo.weeks[2]),
        "",
        judges_gate(demo.gate)[0],
        "",
        f"All of this is on one page: {demo.report}",
        "",
        bold("The project is yours to explore:"),
        *(f"  {command}" for command in change_folder(demo.project)),
        "  judgeflow status",
        "  judgeflow review              # label, and settle disagreements, in a browser",
        "  judgeflow calibrate stand-in  # where it goes wrong",
        "  judgeflow calibrate claude    # a real judge; needs ANTHROPIC_API_KEY, and costs money",
    ]


def _chapter(title: str, *commands: str) -> list[Block]:
    return ["", bold(f"── {title}"), *(Unfolded(f"$ judgeflow {command}") for command in commands), ""]
