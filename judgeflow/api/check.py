"""The one command that needs no project."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from judgeflow.api.base import PathLike
from judgeflow.errors import JudgeflowError
from judgeflow.exchange.sheet import Answers
from judgeflow.exchange.reading.files import find_files
from judgeflow.schemas.results import Calibration
from judgeflow.trust import check as measuring


def check(
    file: Any,
    *,
    human: str,
    judge: str,
    values: Mapping[str, str] | None = None,
    pairwise: bool = False,
    encoding: str | None = None,
    report: PathLike | None = None,
) -> Calibration:
    """Measure a judge from one file or table that holds labels and verdicts. It grants no trust."""
    with TemporaryDirectory(prefix="judgeflow-") as scratch:
        first, *more = find_files([file], Path(scratch), encoding)
        if more:
            raise JudgeflowError(f"{file} leads to several files, and `check` reads one. Name it.")
        result = measuring.check(Answers(first, {"human": human, "judge": judge}, values or {}), pairwise=pairwise)
    if report:
        from judgeflow.web.report.write import write_check_report

        write_check_report(result, Path(first.name).name, Path(report))
    return result
