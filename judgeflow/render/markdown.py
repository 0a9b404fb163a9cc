"""Results as Markdown. They leave the machine, so they hold figures and no trace text."""

import re
from collections.abc import Iterable, Sequence

from judgeflow.render import agreement, deciding
from judgeflow.schemas.results import Calibration, JudgesGate, RunsGate


def calibration_markdown(result: Calibration) -> str:
    sections = [
        f"# {escape(agreement.scope(result))}",
        f"**{escape(agreement.answer(result, result.grader))}**",
        escape(agreement.gate(result)),
        *(table(*one) for one in agreement.tables(result)),
        *map(
            escape, [agreement.evidence(result), *agreement.coverage(result), *result.notes, *agreement.looks(result)]
        ),
        f"Trust: **{result.trust}**.",
    ]
    return "\n\n".join(section for section in sections if section) + "\n"


def judges_gate_markdown(result: JudgesGate) -> str:
    rows = [
        (
            one.grader,
            one.trust,
            f"{one.reason} {one.warning or ''}",
            one.next if one.needs_attention else "",
        )
        for one in result.graders
    ]
    listed = table(("Grader", "Trust", "Why", "Next"), rows) if rows else "No grader needs trust."
    return f"## judgeflow: the gate is {'open' if result.gate == 'pass' else 'closed'}\n\n{listed}\n"


def runs_gate_markdown(result: RunsGate) -> str:
    checks = table(("Check", "Result", "Why"), [(check.name, check.gate, check.reason) for check in result.checks])
    changes = [table(*one) for one in deciding.change_tables(result.comparison)] if result.comparison else []
    return (
        "\n\n".join(
            [
                f"## judgeflow: {escape(deciding.gate_answer(result))}",
                checks,
                *changes,
                *([f"Next: {escape(result.next)}"] if result.next else []),
            ]
        )
        + "\n"
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(text.split()))
