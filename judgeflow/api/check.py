"""The one command that needs no project."""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from judgeflow.api.base import function_taking
from judgeflow.errors import JudgeflowError
from judgeflow.schemas.options import CheckOptions

if TYPE_CHECKING:
    from judgeflow.schemas import results


@function_taking(CheckOptions)
def check(options: CheckOptions) -> results.Calibration:
    """Measure a judge from one table of labels and verdicts. Needs no project."""
    from judgeflow.exchange.reading.files import find_files
    from judgeflow.exchange.sheet import Answers
    from judgeflow.trust import check as measuring

    with TemporaryDirectory(prefix="judgeflow-") as scratch:
        first, *more = find_files([options.file], Path(scratch), options.encoding)
        if more:
            raise JudgeflowError(f"{options.file} leads to several files, and `check` reads one. Name it.")
        answers = Answers(first, {"human": options.human, "judge": options.judge}, options.values or {})
        result = measuring.check(answers, pairwise=options.pairwise)
    if options.report:
        from judgeflow.web.report.write import write_check_report

        write_check_report(result, Path(first.name).name, Path(options.report))
    return result
