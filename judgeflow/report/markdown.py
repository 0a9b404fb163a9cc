"""A calibration as Markdown. It leaves the machine, so it holds figures and no trace text."""

import re
from collections.abc import Iterable, Sequence

from judgeflow.report import agreement
from judgeflow.schemas.results import Calibration


def calibration_markdown(result: Calibration) -> str:
    sections = [
        f"# {escape(agreement.scope(result))}",
        f"**{escape(agreement.answer(result, result.grader))}**",
        escape(agreement.gate(result)),
        *(table(*one) for one in agreement.tables(result)),
        *map(escape, [agreement.evidence(result), *result.notes, *agreement.looks(result)]),
        f"Trust: **{result.trust}**.",
    ]
    return "\n\n".join(section for section in sections if section) + "\n"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def escape(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#])", r"\\\1", " ".join(text.split()))
