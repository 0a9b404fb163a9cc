"""The two outputs of a pair as a person sees them: A and B, in an order of that person's own."""

from judgeflow.digest import digest
from judgeflow.schemas.rows import LabelRow

_OTHER = {"1": "2", "2": "1"}


def shown_as_a(annotator: str, trace_id: str) -> str:
    return "2" if int(digest([annotator, trace_id]), 16) % 2 else "1"


def turned(outcome: str | None, first: str | None) -> str | None:
    """From a side's place on the page to its output's number, or back. `first` is the output that is shown as A."""
    return _OTHER.get(outcome or "", outcome) if first == "2" else outcome


def note_with_sides(label: LabelRow) -> str | None:
    """For a reader who did not see the page. The `labels` view says the same."""
    return f"{label.note} (A is output {label.shown_as_a}.)" if label.note and label.shown_as_a else label.note
