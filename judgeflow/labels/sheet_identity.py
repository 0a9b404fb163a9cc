"""Knowing a sheet of labels again, so that importing it twice cannot undo a correction made in between."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple, dataclass, replace

from judgeflow.digest import digest
from judgeflow.exchange.sheet import Entry, Sheet
from judgeflow.schemas.rows import LabelRow, SheetRow
from judgeflow.store.redaction import Redactor


@dataclass(frozen=True)
class Vote:
    outcome: str
    category: str | None
    note: str | None
    annotator: str
    adjudicated: bool
    first_wrong_step: int | None = None


class SheetIdentity:
    """A sheet is its answers: not its bytes, and not what the store has forgotten or redacts today."""

    def __init__(
        self, sheet: Sheet, entries: Sequence[Entry[Vote]], forgotten: Collection[str], redactor: Redactor
    ) -> None:
        answers = [(entry.trace_id, entry.value) for entry in entries]
        self.hash = _hash(answers)
        self._forgotten = forgotten
        # Format 1 hashed a sheet after redacting its notes and leaving out forgotten traces.
        redacted = [(trace_id, replace(vote, note=redactor.text(vote.note))) for trace_id, vote in answers]
        remembered = [answer for answer in redacted if answer[0] not in forgotten]
        # As it read while the criterion listed no categories.
        as_typed = [(one.trace_id, replace(one.value, category=sheet.rows[one.place]["category"])) for one in entries]
        self._hashes = {self.hash, _hash(redacted), _hash(remembered), _hash(as_typed)}
        self._answers = {(trace_id, vote.annotator, vote.outcome, vote.note) for trace_id, vote in remembered}

    def is_among(self, history: Sequence[LabelRow], others: Sequence[SheetRow]) -> bool:
        """`history` has every label ever given under the rules of `rules_behind`."""
        if any(sheet.source_hash == self.hash for sheet in others):
            return True
        by_sheet = defaultdict(list)
        for label in history:
            by_sheet[label.source_hash].append(label)
        by_sheet.pop(None, None)
        return any(sheet in self._hashes or self._is_what_remains_of(labels) for sheet, labels in by_sheet.items())

    def _is_what_remains_of(self, labels: Sequence[LabelRow]) -> bool:
        """Someone who forgets a trace may well take its row out of their sheet too."""
        remaining = [label for label in labels if label.trace_id not in self._forgotten]
        answers = {(label.trace_id, label.annotator, label.outcome, label.note) for label in remaining}
        return len(remaining) < len(labels) and answers == self._answers


def rules_behind(rule: str, history: Sequence[LabelRow]) -> set[str]:
    """It, and those that labels were carried to it from. A sheet that was imported under any of them is known."""
    rule_of = {label.label_id: label.rule_hash for label in history}
    carried = {(rule_of[one.carried_from or ""], one.rule_hash) for one in history if one.carried_from in rule_of}
    found = {rule}
    while earlier := {old for old, new in carried if new in found} - found:
        found |= earlier
    return found


def _hash(answers: Iterable[tuple[str, Vote]]) -> str:
    return digest(sorted(str((trace_id, _hashed(vote))) for trace_id, vote in answers))


def _hashed(vote: Vote) -> tuple[object, ...]:
    """A sheet that names no step keeps the hash that it had before labels could."""
    return astuple(vote) if vote.first_wrong_step else astuple(vote)[:-1]
