"""What a release gate was asked when it sent for labels, so that the review app can tell when they are enough."""

from contextlib import suppress

from judgeflow.analysis.runs import Runs
from judgeflow.errors import CannotWrite
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import GateRunsOptions
from judgeflow.schemas.results import Result
from judgeflow.schemas.rows import FindingRow, SampleRow
from judgeflow.store.snapshot import Snapshot

_KIND = "question"


class OpenQuestion(Result):
    """It waits for a `sample`, for any that `compares` its runs, or for the next one drawn from `drawn_from`.

    One that `is_implied` comes from `sample --compare`, and gives way to any that a gate was asked.
    """

    grader: str
    criterion: str
    runs: Runs
    min_rate: float | None = None
    margin: float | None = None
    max_errors: float = GateRunsOptions.max_errors
    sample: str | None = None
    compares: str | None = None
    drawn_from: str | None = None
    is_implied: bool = False

    @property
    def bar(self) -> GateRunsOptions:
        return GateRunsOptions(self.runs.names, min_rate=self.min_rate, margin=self.margin, max_errors=self.max_errors)


def keep_question(workspace: Workspace, question: OpenQuestion) -> None:
    with suppress(CannotWrite):  # nor can such a store take labels
        workspace.store.add([FindingRow(kind=_KIND, subject=question.criterion, result=question.model_dump_json())])


def question_behind(snapshot: Snapshot, sample: SampleRow) -> OpenQuestion | None:
    others = snapshot.read(SampleRow, criterion=sample.criterion, dataset=sample.dataset)
    found = []
    for row in snapshot.read(FindingRow, kind=_KIND, subject=sample.criterion):
        question = OpenQuestion.model_validate_json(row.result or "")
        drawn_next = next((one.sample for one in others if one.drawn_at > row.recorded_at), None)
        if (
            question.sample == sample.sample
            or (sample.compares and question.compares == sample.compares)
            or (question.drawn_from == sample.dataset and drawn_next == sample.sample)
        ):
            found.append(question)
    return next(reversed([one for one in found if not one.is_implied] or found), None)
