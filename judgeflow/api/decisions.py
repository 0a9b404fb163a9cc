"""The methods that a decision rests on."""

from pathlib import Path

from judgeflow.api.base import Base, PathLike
from judgeflow.graders.load import load_grader
from judgeflow.engine.selection import Selection
from judgeflow.project.workspace import Workspace
from judgeflow.schemas import results
from judgeflow.schemas.config import DEFAULT_CRITERION


class Decisions(Base):
    def estimate(
        self,
        grader: str,
        *,
        dataset: str = "default",
        since: str | None = None,
        until: str | None = None,
        where: str | None = None,
        by: str | None = None,
        task: str | None = None,
    ) -> results.Estimated:
        """The pass rate corrected for the grader's errors, from stored verdicts. It calls no model."""
        from judgeflow.flows import decisions

        window = {"since": since, "until": until, "where": where}
        return self._launch(decisions.estimate, grader=grader, dataset=dataset, by=by, task=task, **window)

    def label_agreement(self, *, criterion: str = DEFAULT_CRITERION) -> results.Annotators:
        """How well annotators agree with each other."""
        from judgeflow.labels.annotators import annotators

        workspace = Workspace(self.path)
        workspace.criterion(criterion)
        with workspace.connect() as connection:
            return annotators(connection, criterion, workspace.config.trust)

    def compare_judges(self, a: str, b: str, *, budget: float | None = None) -> results.JudgesCompared:
        """Two graders, or two versions, on the same dev labels."""
        from judgeflow.flows import decisions

        return self._launch(decisions.compare_judges, a=a, b=b, budget=budget)

    def compare_runs(
        self,
        a: str,
        b: str,
        *,
        grader: str | None = None,
        by: str | None = None,
        dataset: str | None = None,
        task: str | None = None,
    ) -> results.RunsCompared:
        """Two datasets or, with `by`, two values of that column. It calls no model."""
        from judgeflow.analysis.compare_runs import Runs
        from judgeflow.flows import decisions

        return self._launch(decisions.compare_runs, runs=Runs((a, b), by, dataset, task), grader=grader)

    def gate_runs(
        self,
        *runs: str,
        grader: str | None = None,
        min_rate: float | None = None,
        margin: float | None = None,
        max_errors: float = 0.05,
        by: str | None = None,
        dataset: str | None = None,
        task: str | None = None,
        junit: PathLike | None = None,
        markdown: PathLike | None = None,
    ) -> results.RunsGate:
        """Whether the last run clears `min_rate`, and is within `margin` of the one before. It calls no model."""
        from judgeflow.analysis.compare_runs import Runs
        from judgeflow.analysis.gate_runs import Bar
        from judgeflow.flows import decisions
        from judgeflow.render.junit import runs_gate_junit
        from judgeflow.render.markdown import runs_gate_markdown

        bar = Bar(min_rate, margin, max_errors)
        result = self._launch(decisions.gate_runs, runs=Runs(runs, by, dataset, task), bar=bar, grader=grader)
        for path, render in ((junit, runs_gate_junit), (markdown, runs_gate_markdown)):
            if path:
                Path(path).write_text(render(result), encoding="utf-8")
        return result

    def gate_judges(self, *graders: str, markdown: PathLike | None = None) -> results.JudgesGate:
        """Whether these graders, or all that need trust, have it. With no store it reads judgeflow.lock."""
        from judgeflow.render.markdown import judges_gate_markdown
        from judgeflow.trust.lock import gate_judges

        result = gate_judges(Workspace(self.path), graders)
        if markdown:
            Path(markdown).write_text(judges_gate_markdown(result), encoding="utf-8")
        return result

    def rank(
        self, grader: str | None = None, *, criterion: str | None = None, dataset: str | None = None, ties: str = "half"
    ) -> results.Ranking:
        """Bradley-Terry strengths from a pairwise grader's verdicts or, with no grader, from labels."""
        from judgeflow.analysis.rank import rank

        loaded = load_grader(Workspace(self.path), grader) if grader else None
        return self._write(rank, loaded, criterion, Selection(dataset=dataset), ties)

    def audit(
        self,
        grader: str,
        *,
        size: int = 60,
        budget: float | None = None,
        dry_run: bool = False,
        model_column: str | None = None,
        own: str | None = None,
    ) -> results.Audit:
        """Probe a judge for biases on dev traces."""
        from judgeflow.flows import decisions

        writers = {"model_column": model_column, "own": own}
        return self._launch(decisions.audit, grader=grader, size=size, budget=budget, dry_run=dry_run, **writers)
