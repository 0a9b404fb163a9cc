"""A judge that answers several yes-or-no items in one call. Code works out the outcome from them."""

from typing import Any

from judgeflow.graders.base import Cause
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.reply import chosen, evidence_then, one_of, record
from judgeflow.graders.pass_rule import Said, credit, decide
from judgeflow.project.json_schema import Schema
from judgeflow.schemas.judges import RubricConfig
from judgeflow.schemas.records import Answer, CannotGrade

_ANSWERS = ["pass", "fail", "unsure"]


class Rubric(Judge[RubricConfig]):
    config_model = RubricConfig
    score_range = (0.0, 1.0)

    def task(self) -> str:
        lines = ["Answer each item of this rubric on its own. Say unsure only when the material cannot settle it."]
        lines.append("<rubric>")
        for item in self.config.items:
            lines.append(f"{item.name}: {item.criterion.rule}")
            lines += [f"  Passes: {example}" for example in item.pass_examples]
            lines += [f"  Fails: {example}" for example in item.fail_examples]
        return "\n".join([*lines, "</rubric>"])

    def default_schema(self, categories: list[str]) -> Schema:
        return record({item.name: evidence_then(outcome=one_of(_ANSWERS)) for item in self.config.items})

    def part_outcomes(self) -> dict[str, str]:
        return {item.name: f"details ->> '$.items[{place}].outcome'" for place, item in enumerate(self.config.items)}

    def causes(self) -> list[Cause]:
        return [
            Cause(name, f"({said}) = 'fail'", evidence=f"details ->> '$.items[{place}].evidence'")
            for place, (name, said) in enumerate(self.part_outcomes().items())
        ]

    def decision(self) -> object:
        return [self.config.unsure, self.config.rule.model_dump(exclude_defaults=True)]

    def answer(self, reply: dict[str, Any]) -> Answer:
        items = []
        for name in (item.name for item in self.config.items):
            given = chosen(reply[name]["outcome"], _ANSWERS, name)
            outcome = self.config.unsure if given == "unsure" else given
            items.append({**reply[name], "name": name, "outcome": outcome, "unsure": given == "unsure"})
        said = {item["name"]: Said(item["outcome"]) for item in items}
        state, details = decide(self.config.rule, said), {"items": items}
        if state == "error":
            unsure = ", ".join(item["name"] for item in items if item["unsure"])
            raise CannotGrade("unsure", f"The judge is unsure of {unsure}, which decides it.", details=details)
        missed = [f"{item['name']}: {item['evidence']}" for item in items if item["outcome"] != "pass"]
        evidence = " ".join([f"{len(items) - len(missed)} of {len(items)} items pass.", *missed])
        score = float(credit(self.config.rule, said))
        return Answer("pass" if state == "pass" else "fail", evidence, None, score, details)
