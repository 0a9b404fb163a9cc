"""An import of labels, with what it does to the judges that show them as examples."""

from judgeflow.exchange.sheet import Answers
from judgeflow.labels.importing import import_labels
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import ImportLabelsOptions
from judgeflow.schemas.results import LabelsImported
from judgeflow.trust.examples import changes, shown_in


def import_sheet(workspace: Workspace, answers: Answers, options: ImportLabelsOptions) -> LabelsImported:
    """Import labels, and say if that changes an example in a prompt."""
    before = shown_in(workspace)
    result = import_labels(workspace, answers, options)
    edits = list(changes(before, shown_in(workspace.reread()))) if before and result.corrected + result.added else []
    notes = [*edits, Reason(Why.EXAMPLES_LAPSE)] if edits else []
    return result.model_copy(update={"notes": [*result.notes, *sentences(notes)]})
