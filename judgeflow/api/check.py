"""The one command that needs no project."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from judgeflow.api.base import function_taking
from judgeflow.schemas.options import CheckOptions

if TYPE_CHECKING:
    from judgeflow.schemas import results


@function_taking(CheckOptions)
def check(options: CheckOptions) -> results.CheckedJudges:
    """Measure a judge from one table of labels and verdicts. Needs no project."""
    from judgeflow.exchange.answers import opened_answers
    from judgeflow.trust import check as measuring

    with opened_answers(options, {}, options.answer_columns) as answers:
        result = measuring.check(answers, options)
    if options.report:
        from judgeflow.web.report.write import write_check_report

        write_check_report(result, Path(answers.name).name, Path(options.report))
    return result
