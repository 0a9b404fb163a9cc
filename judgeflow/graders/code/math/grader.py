"""Whether the final answer and the reference are the same mathematics, by Math-Verify."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.errors import extra_needed, shorten
from judgeflow.graders.base import ComputingGrader, Grade
from judgeflow.graders.code.fields import references, subject
from judgeflow.graders.scan import Check
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import MathConfig
from judgeflow.schemas.records import Answer, CannotGrade
from judgeflow.sql import Row


class Math(ComputingGrader[MathConfig]):
    config_model = MathConfig

    def needs_processes(self, traces: int) -> bool:
        """Always: its time limit is a signal, which only a process's main thread gets."""
        return True

    def reads(self, check: Check) -> dict[str, str]:
        return {"wanted": references(check, self.config), "text": subject(check, self.config)}

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        with extra_needed("math", "kind: math"):
            from judgeflow.graders.code.math.equivalence import Equivalence
        from judgeflow.graders.code.math.answers import final_answer, whole_reference

        equivalence = Equivalence(self.config.timeout_seconds)

        def grade(row: Row) -> Answer:
            wanted = [one for one in map(whole_reference, row["wanted"]) if one]
            if not wanted:
                raise CannotGrade("bad_reference", "The reference is empty.")
            if (answer := final_answer(row["text"])) is None:
                return Answer("fail", f'Found no answer in "{shorten(row["text"], 80)}".')
            listed = " or ".join(f'"{shorten(one)}"' for one in wanted)
            evidence = f'Read "{shorten(answer)}"; the reference is {listed}.'
            return Answer("pass" if equivalence.equals_any(answer, wanted) else "fail", evidence)

        yield grade
