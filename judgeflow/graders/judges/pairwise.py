"""A judge that says which of two outputs is better. It is asked in both orders."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.judges.prompt import PAIR
from judgeflow.graders.judges.reply import chosen, evidence_then, one_of
from judgeflow.project.json_schema import Schema
from judgeflow.providers.base import JudgeRequest
from judgeflow.schemas.config import Winner
from judgeflow.schemas.judges import PairwiseConfig
from judgeflow.schemas.records import Answer, Trace

_BY_PLACE: dict[str, Winner] = {"A": "1", "B": "2", "tie": "tie"}
_SWAPPED: dict[str, Winner] = {"1": "2", "2": "1", "tie": "tie"}


class PairwiseJudge(Judge[PairwiseConfig]):
    config_model = PairwiseConfig
    compares_pairs = True
    default_prompt = (
        "You compare two outputs of AI systems against a rule. Judge what each does, not what it claims. "
        "Their order and their length are no reason to prefer one."
    )
    needed = PAIR
    calls_per_trace = 2

    def task(self) -> str:
        return "The winner is A if output_a is better, B if output_b is, and tie if neither is."

    def default_schema(self, categories: list[str]) -> Schema:
        return evidence_then(winner=one_of(list(_BY_PLACE)))

    def requests(self, trace: Trace) -> list[JudgeRequest]:
        swapped = replace(trace, output_1=trace.output_2, output_2=trace.output_1)
        return [*super().requests(trace), *super().requests(swapped)]

    def answer(self, reply: dict[str, Any]) -> Answer:
        return Answer(_BY_PLACE[chosen(reply.get("winner"), list(_BY_PLACE), "winner")], reply.get("evidence"))

    def combine(self, answers: list[Answer]) -> Answer:
        in_order, swapped = answers
        return from_orders({"1": in_order, "2": replace(swapped, outcome=_SWAPPED[swapped.outcome])})


def from_orders(by_first_shown: Mapping[str, Answer]) -> Answer:
    """Each answer names the output's own number. Orders that disagree give a tie."""
    orders = {first: answer.outcome for first, answer in sorted(by_first_shown.items())}
    consistent = len(set(orders.values())) == 1
    evidence = [f"With output {first} first: {by_first_shown[first].evidence or orders[first]}" for first in orders]
    details = {"orders": orders, "consistent": consistent if len(orders) == 2 else None}
    return Answer(next(iter(orders.values())) if consistent else "tie", "\n".join(evidence), details=details)
