"""The methods that a decision rests on, and those for looking."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from judgeflow.api.base import Base, taking, taking_many
from judgeflow.schemas.options import (
    AuditOptions,
    CompareJudgesOptions,
    CompareRunsOptions,
    EstimateOptions,
    GateRunsOptions,
    RankOptions,
    ReportOptions,
    ShowOptions,
    SqlOptions,
)

if TYPE_CHECKING:
    from judgeflow.schemas import results


class Analysing(Base):
    @taking(EstimateOptions)
    def estimate(self, options: EstimateOptions) -> results.Estimated:
        """Give the pass rate corrected for the grader's errors, with its interval."""
        from judgeflow.flows import deciding

        return self._launch(deciding.estimate, options)

    @taking(CompareJudgesOptions)
    def compare_judges(self, options: CompareJudgesOptions) -> results.JudgesCompared:
        """Compare two graders on the same dev labels."""
        from judgeflow.flows import deciding

        return self._launch(deciding.compare_judges, options)

    @taking(CompareRunsOptions)
    def compare_runs(self, options: CompareRunsOptions) -> results.RunsCompared:
        """Compare two datasets or systems under one version of a grader."""
        from judgeflow.flows import deciding

        return self._launch(deciding.compare_runs, options)

    @taking_many(GateRunsOptions)
    def gate_runs(self, options: GateRunsOptions) -> results.RunsGate:
        """Check that a run clears a minimum rate, and has not regressed.

        The command exits 0 if so, 1 if not, and 3 if the data cannot tell.
        """
        from judgeflow.flows import deciding
        from judgeflow.project.files import write_output
        from judgeflow.render.junit import runs_gate_junit
        from judgeflow.render.markdown import runs_gate_markdown

        result = self._launch(deciding.gate_runs, options)
        for path, render in ((options.junit, runs_gate_junit), (options.markdown, runs_gate_markdown)):
            if path:
                write_output(path, render(result))
        return result

    @taking(RankOptions)
    def rank(self, options: RankOptions) -> results.Ranking:
        """Rank systems from pairwise verdicts or labels, on the Elo scale."""
        from judgeflow.analysis.rank import rank

        with self._writing() as workspace:
            return rank(workspace, options)

    @taking(AuditOptions)
    def audit(self, options: AuditOptions) -> results.Audit:
        """Probe a judge for biases: order, padding, false claims, planted instructions and more."""
        from judgeflow.flows import deciding

        return self._launch(deciding.audit, options)

    @taking(SqlOptions)
    def sql(self, options: SqlOptions) -> results.ResultList[dict[str, Any]]:
        """Query traces, labels, verdicts and trust."""
        from judgeflow.analysis.looking import run_query
        from judgeflow.schemas.results import ResultList

        return ResultList(dict, run_query(self._open(), options.query, options.limit))

    @taking(ShowOptions)
    def show(self, options: ShowOptions) -> results.ShownTrace:
        """Show a trace in the numbered lines that evidence cites, with its labels and verdicts."""
        from judgeflow.analysis.looking import look_up

        return look_up(self._open(), options.trace_id, options.grader)

    @taking(ReportOptions)
    def report(self, options: ReportOptions) -> results.Reported:
        """Write one HTML file that says which graders can be believed."""
        from judgeflow.flows import deciding

        return self._launch(deciding.report, replace(options, output=str(Path(options.output).resolve())))
