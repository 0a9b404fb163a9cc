"""Which labels a new certificate may use. It works on plain values."""

from dataclasses import dataclass
from datetime import datetime

from judgeflow.labels.evidence import Choice, Place


@dataclass(frozen=True)
class Alarm:
    """Fresh labels found `grader` wrong on a dataset's traces from `since` on, ingested from `arrived_since` on.

    `is_kin` says that the grader in question is that one, or a later version or a copy of it, or contains it.
    `is_open` says that no certificate has passed since. `only` is the column and value that it was sampled by.
    """

    moment: datetime
    reason: str
    grader: str = ""
    dataset: str = ""
    since: datetime | None = None
    arrived_since: datetime | None = None
    is_kin: bool = True
    is_open: bool = True
    only: tuple[str, str] | None = None

    def concerns(self, place: Place) -> bool:
        is_late_enough = (self.since or place.time) <= place.time
        return (
            place.dataset == self.dataset and is_late_enough and (self.arrived_since or place.arrived) <= place.arrived
        )

    def admits(self, choice: Choice) -> bool:
        """Only a draw from that same traffic can answer an alarm. Labels from before it would hide the fault."""
        is_later = choice.at > self.moment
        if self.concerns(choice.place):
            can_answer = choice.shows_error_rates and choice.frame.only == self.only
            return (is_later or not self.is_kin) and (can_answer or not self.is_open)
        return is_later and not self.is_open and choice.place.dataset != self.dataset


@dataclass(frozen=True)
class LabelWindow:
    """A label counts if it was given after `since`, and if the last alarm admits it.

    `valid_from` is when the certificate's life began, if that is not now.
    """

    since: datetime | None = None
    alarm: Alarm | None = None
    valid_from: datetime | None = None

    def admits(self, choice: Choice) -> bool:
        is_recent = self.since is None or (choice.labelled_at or choice.at) > self.since
        return is_recent and (self.alarm is None or self.alarm.admits(choice))
