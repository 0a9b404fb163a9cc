"""A judge that picks a label. Some labels pass."""

from collections.abc import Sequence
from typing import Any

from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.reply import chosen, evidence_then, one_of
from judgeflow.project.json_schema import Schema
from judgeflow.schemas.config import Outcome
from judgeflow.schemas.judges import LabelConfig
from judgeflow.schemas.records import Answer


class LabelJudge(Judge[LabelConfig]):
    config_model = LabelConfig

    @property
    def own_categories(self) -> Sequence[str]:
        return self.config.labels

    def task(self) -> str:
        return f"Give the one label that fits best: {', '.join(self.config.labels)}."

    def default_schema(self, categories: list[str]) -> Schema:
        return evidence_then(label=one_of(self.config.labels))

    def decision(self) -> object:
        return sorted(self.config.passing)

    def answer(self, reply: dict[str, Any]) -> Answer:
        label = chosen(reply.pop("label", None), self.config.labels, "label")
        outcome: Outcome = "pass" if label in self.config.passing else "fail"
        category = self.criterion.category_named(label) if self.criterion.categories else label
        return Answer(outcome, reply.pop("evidence", None), category, details={**reply, "label": label})
