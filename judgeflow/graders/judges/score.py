"""A judge that gives a score in a range, which passes at a threshold."""

from typing import Any

from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.reply import evidence_then
from judgeflow.project.json_schema import Schema
from judgeflow.schemas.judges import ScoreConfig
from judgeflow.schemas.records import Answer, CannotGrade


class ScoreJudge(Judge[ScoreConfig]):
    config_model = ScoreConfig

    @property
    def score_range(self) -> tuple[float, float]:
        return self.config.range

    def task(self) -> str:
        return "Score the run from {:g}, the worst, to {:g}, the best.".format(*self.config.range)

    def default_schema(self, categories: list[str]) -> Schema:
        low, high = map(float, self.config.range)
        return evidence_then(score={"type": "number", "minimum": low, "maximum": high})

    def decision(self) -> object:
        return float(self.config.threshold)

    def answer(self, reply: dict[str, Any]) -> Answer:
        score, (low, high) = reply.pop("score", None), self.config.range
        if type(score) not in (int, float) or not low <= score <= high:
            raise CannotGrade("schema", f"The reply's score is {score!r}, not a number from {low:g} to {high:g}.")
        return Answer(
            "pass" if score >= self.config.threshold else "fail", reply.pop("evidence", None), None, score, reply
        )
