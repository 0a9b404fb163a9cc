"""What `doctor GRADER` found, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from judgeflow.errors import counted
from judgeflow.render.terminal import Block, bold, dollars, next_step, table
from judgeflow.schemas.config import Price
from judgeflow.schemas.records import Call
from judgeflow.schemas.results import JudgeCheck, JudgeCheckup

_ORDER = ("key", "model", "reply", "schema", "context", "usage", "price")
_COLOURS = {"ok": "pass", "warning": "error", "failed": "fail"}


def judge_checkup(result: JudgeCheckup) -> list[Block]:
    blocks: list[Block] = []
    for judge in result.judges:
        rows = [(check.name, bold(check.state, _COLOURS.get(check.state, "")), check.said) for check in judge.checks]
        cost = "at a cost that is not known" if judge.cost_usd is None else f"for {dollars(judge.cost_usd)}"
        made = f"{judge.grader}: {judge.model} through {judge.provider}. {counted(judge.calls, 'call')}, {cost}."
        blocks += [made, "", table(("check", "result", ""), rows), ""]
    if result.status == "failed":
        return [*blocks, bold(f"{result.grader} cannot grade until the failed check is mended.", like="fail")]
    works = bold(f"{result.grader} can grade. Whether it grades rightly is for `calibrate` to tell.", like="pass")
    return [*blocks, works, *next_step(f"judgeflow grade {result.grader} --dry-run")]


def cost_ahead(judge: str, calls: int, likely: float | None, most: float) -> str:
    cost = (
        "at a price that is not known"
        if likely is None
        else f"for about {dollars(likely)}, and {dollars(most)} at most"
    )
    return f"{judge} will make up to {calls} small calls, {cost}."


def in_order(checks: Mapping[str, JudgeCheck]) -> list[JudgeCheck]:
    return [checks.get(name) or _check(name, "unknown", "Not tried.") for name in _ORDER]


def stopped(name: str, why: str) -> JudgeCheck:
    return _check(name, "failed", why)


def key_accepted() -> JudgeCheck:
    return _check("key", "ok", "The provider lets the calls in.")


def replies_read(count: int) -> JudgeCheck:
    return _check("reply", "ok", f"{counted(count, 'tiny trace')} got a verdict that fits the judge's schema.")


def model(asked: str, answering: Sequence[str]) -> JudgeCheck:
    if len(answering) > 1:
        return _check("model", "failed", f"{' and '.join(answering)} both answered. Each change would lapse the judge.")
    if answering[0] != asked:
        advice = "If that name moves to another model, the judge lapses."
        return _check("model", "warning", f"{answering[0]} answers for {asked}. {advice}")
    return _check("model", "ok", f"{asked} answers.")


def schema(is_enforced: bool | None) -> JudgeCheck:
    if is_enforced is None:
        return _check("schema", "unknown", "The call that tests it got no reply.")
    if is_enforced:
        return _check("schema", "ok", "Asked for prose, the model still answered in the schema.")
    return _check(
        "schema", "warning", "The schema is not enforced. A reply that misses it is tried again, then is an error."
    )


def context(limit: int | None, at_least: int | None, longest: int | None) -> JudgeCheck:
    needed = f" The longest stored trace needs about {longest:,}." if longest else ""
    if limit is None:
        seen = f"It read a prompt of {at_least:,} tokens whole." if at_least else "The server does not tell its limit."
        return _check("context", "ok" if at_least and at_least >= (longest or 0) else "unknown", seen + needed)
    if longest and longest > limit:
        advice = "Such traces will be errors. Raise the server's limit, or set `shorten_to`."
        return _check("context", "warning", f"It reads {limit:,} tokens.{needed} {advice}")
    return _check("context", "ok", f"It reads {limit:,} tokens.{needed}")


def usage(calls: Sequence[Call]) -> JudgeCheck:
    if any(call.input_tokens is None for call in calls):
        return _check("usage", "warning", "Replies count no tokens, so neither a cost nor a cut prompt can be seen.")
    sent, written = sum(call.input_tokens or 0 for call in calls), sum(call.output_tokens or 0 for call in calls)
    return _check("usage", "ok", f"{sent:,} tokens in and {written:,} out.")


def price(rates: Price | None) -> JudgeCheck:
    if rates is None:
        return _check(
            "price", "warning", "Not known, so --budget cannot be used. Add it under `prices` in judgeflow.yaml."
        )
    return _check("price", "ok", f"${rates.input:g} for a million tokens in, and ${rates.output:g} out.")


def _check(name: Any, state: Any, said: str) -> JudgeCheck:
    return JudgeCheck(name=name, state=state, said=said)
