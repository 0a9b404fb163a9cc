"""Changes to labels, with what they do to the judges that show them as examples."""

from judgeflow.exchange.sheet import Answers
from judgeflow.labels.importing import import_labels
from judgeflow.labels.recoding import rename_categories
from judgeflow.project.workspace import Workspace
from judgeflow.render.wording import sentences
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import ImportLabelsOptions, RecodeLabelsOptions
from judgeflow.schemas.results import LabelsImported, LabelsRecoded
from judgeflow.trust.examples import Shown, changes, shown_in


def import_sheet(workspace: Workspace, answers: Answers, options: ImportLabelsOptions) -> LabelsImported:
    """Import labels, and say if that changes an example in a prompt."""
    before = shown_in(workspace)
    result = import_labels(workspace, answers, options)
    notes = _about_examples(workspace, before) if result.corrected + result.added else []
    return result.model_copy(update={"notes": [*result.notes, *notes]})


def recode_labels(workspace: Workspace, options: RecodeLabelsOptions) -> LabelsRecoded:
    before = shown_in(workspace)
    result = rename_categories(workspace, options.criterion, options.rename or {}, options.from_rule)
    return result.model_copy(update={"notes": [*result.notes, *_about_examples(workspace, before)]})


def _about_examples(workspace: Workspace, before: Shown) -> list[str]:
    edits = list(changes(before, shown_in(workspace.reread()))) if before else []
    return sentences([*edits, Reason(Why.EXAMPLES_LAPSE)]) if edits else []
