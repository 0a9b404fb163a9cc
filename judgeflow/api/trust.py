"""The methods that grade, and that decide and watch trust."""

from __future__ import annotations

from typing import TYPE_CHECKING

from judgeflow.api.base import Base, taking, taking_many
from judgeflow.schemas.options import (
    CalibrateOptions,
    CertifyOptions,
    DriftOptions,
    DryRunOptions,
    EvaluatorOptions,
    GateJudgesOptions,
    GradeOptions,
    PinExamplesOptions,
    RevalidateOptions,
    ServeOptions,
)

if TYPE_CHECKING:
    from judgeflow.live.evaluator import Evaluator
    from judgeflow.schemas import results


class Validating(Base):
    @taking(GradeOptions)
    def grade(self, options: GradeOptions) -> results.Graded:
        """Grade the traces that have no verdict from this version."""
        from judgeflow.flows import validating

        return self._launch(validating.grade, options, needs_prefect=bool(self._open().config.dask_scheduler))

    @taking(EvaluatorOptions)
    def evaluator(self, options: EvaluatorOptions) -> Evaluator:
        """A function that grades one trace now, inside your own program. It needs no store."""
        from judgeflow.live.evaluator import Evaluator

        return Evaluator(self.path, options)

    @taking(DryRunOptions)
    def dry_run(self, options: DryRunOptions) -> results.Planned:
        """The calls that `grade` would make, and their cost. It makes none, and needs no key."""
        from judgeflow.engine.dry_run import dry_run
        from judgeflow.engine.selection import selection_of
        from judgeflow.graders.load import load_grader
        from judgeflow.trust.publishing import with_present_graders

        workspace = self._open()
        selection = with_present_graders(workspace, selection_of(options))
        grader = load_grader(workspace, options.grader)
        return dry_run(workspace, grader, selection, retry_errors=options.retry_errors, batch=options.batch)

    @taking(CalibrateOptions)
    def calibrate(self, options: CalibrateOptions) -> results.Calibration:
        """Measure a grader against labels, and list where they disagree."""
        from judgeflow.flows import validating

        return self._launch(validating.calibrate, options)

    @taking(CertifyOptions)
    def certify(self, options: CertifyOptions) -> results.Calibration:
        """Measure a grader on the test split. Only this grants trust."""
        from judgeflow.flows import validating

        return self._launch(validating.certify, options)

    @taking(RevalidateOptions)
    def revalidate(self, options: RevalidateOptions) -> results.ResultList[results.Revalidation]:
        """Calibrate on dev, and certify only if that passes."""
        from judgeflow.flows import validating
        from judgeflow.schemas.results import ResultList, Revalidation

        return ResultList(Revalidation, self._launch(validating.revalidate, options))

    @taking(PinExamplesOptions)
    def pin_examples(self, options: PinExamplesOptions) -> results.ExamplesPinned:
        """Write a judge's examples to a file beside it. Its version stays. Committing that puts trace text in git."""
        from judgeflow.graders.load import load_grader
        from judgeflow.trust.pinning import pin_examples

        workspace = self._open()
        return pin_examples(workspace, load_grader(workspace, options.grader))

    def status(self) -> results.ResultList[results.GraderStatus]:
        """Say which graders are trusted, why, and what to do next."""
        from judgeflow.schemas.results import GraderStatus, ResultList
        from judgeflow.trust.publishing import published_statuses

        return ResultList(GraderStatus, published_statuses(self._open()))

    @taking(DriftOptions)
    def drift(self, options: DriftOptions) -> results.Drift:
        """Check whether the judge, the traffic or its agreement with fresh labels has changed."""
        from judgeflow.flows import watching

        return self._launch(watching.drift, options)

    @taking(ServeOptions)
    def serve(self, options: ServeOptions) -> None:
        """Run the schedules, revalidate graders as they change, and receive live traces."""
        from judgeflow.serve.loop import serve

        serve(self._open(), options)

    @taking_many(GateJudgesOptions)
    def gate_judges(self, options: GateJudgesOptions) -> results.JudgesGate:
        """Check that every grader that needs trust has it. With no store, it reads judgeflow.lock."""
        from judgeflow.project.files import write_output
        from judgeflow.render.markdown import judges_gate_markdown
        from judgeflow.trust.lock import gate_judges

        result = gate_judges(self._open(), options.graders)
        if options.markdown:
            write_output(options.markdown, judges_gate_markdown(result))
        return result
