"""The option letters that a reply picks, against the reference's."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.errors import shorten
from judgeflow.graders.base import ComputingGrader, Grade
from judgeflow.graders.code.choice.reading import only_letters, picked
from judgeflow.graders.code.fields import references, subject
from judgeflow.graders.scan import Check
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import ChoiceConfig
from judgeflow.schemas.records import Answer, CannotGrade
from judgeflow.sql import Row


class MultipleChoice(ComputingGrader[ChoiceConfig]):
    config_model = ChoiceConfig
    is_quick = True

    def reads(self, check: Check) -> dict[str, str]:
        return {"wanted": references(check, self.config), "text": subject(check, self.config)}

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        yield self._grade

    def _grade(self, row: Row) -> Answer:
        listed = [self._reference(text) for text in row["wanted"]]
        together = frozenset[str]().union(*listed)
        pick = picked(row["text"], self.config.options)
        if pick is None:
            return Answer("fail", f'Found no choice in "{shorten(row["text"], 80)}".')
        if pick.is_hedged:
            return Answer("fail", f"It does not decide between {_named(pick.letters)}.")
        wanted = self._accepted(listed, together, pick.letters)
        evidence = f"Chose {_named(pick.letters)}; the reference is {' or '.join(map(_named, wanted))}."
        return Answer("pass" if pick.letters in wanted else "fail", evidence)

    def _reference(self, text: str) -> frozenset[str]:
        pick = only_letters(text, self.config.options)
        if pick is None or pick.is_hedged:
            raise CannotGrade(
                "bad_reference",
                f'The reference "{shorten(text)}" is not one or more of the letters {self.config.options}. '
                "Give letters, or list the question's under `options`.",
            )
        return pick.letters

    def _accepted(
        self, listed: list[frozenset[str]], together: frozenset[str], chosen: frozenset[str]
    ) -> list[frozenset[str]]:
        if self.config.match is None and chosen in listed and chosen != together:
            raise CannotGrade(
                "bad_reference",
                f"It chose {_named(chosen)}, and the reference is a list. If it must choose all that are listed, set "
                "`match: all`. If any one is right, set `match: any`.",
            )
        return listed if self.config.match == "any" else [together]


def _named(letters: frozenset[str]) -> str:
    return " and ".join(sorted(letters))
