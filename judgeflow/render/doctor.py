"""What `doctor GRADER` found, in words."""

from collections.abc import Sequence

from judgeflow.errors import counted
from judgeflow.render.terminal import Block, bold, dollars, next_step, table
from judgeflow.schemas.config import Price
from judgeflow.schemas.records import Call
from judgeflow.schemas.results import JudgeCheckup

NOT_TRIED = "Not found out."
KEY_ACCEPTED = "The provider accepts the calls."
NO_REPLY = "The call that tests it got no reply."
ENFORCED = "Asked for prose, the model still answered in the schema."
NOT_ENFORCED = "The schema is not enforced. A reply that misses it is tried again, and is then an error."
NO_USAGE = "Replies count no tokens, so neither a cost nor a cut prompt can be seen."

_COLOURS = {"ok": "pass", "warning": "error", "failed": "fail"}
_MAKE_ROOM = "Raise the server's limit, or set `shorten_to`."


def judge_checkup(result: JudgeCheckup) -> list[Block]:
    blocks: list[Block] = []
    for judge in result.judges:
        rows = [(check.name, bold(check.state, _COLOURS.get(check.state, "")), check.said) for check in judge.checks]
        cost = "at a cost that is not known" if judge.cost_usd is None else f"for {dollars(judge.cost_usd)}"
        made = f"{judge.grader}: {judge.model} through {judge.provider}. {counted(judge.calls, 'call')}, {cost}."
        blocks += [made, "", table(("check", "result", ""), rows), ""]
    if result.status == "failed":
        return [*blocks, bold(f"{result.grader} failed a check.", like="fail")]
    works = bold(f"{result.grader} can grade. Whether it grades rightly is for `calibrate` to tell.", like="pass")
    return [*blocks, works, *next_step(f"judgeflow grade {result.grader} --dry-run")]


def cost_ahead(judge: str, calls: int, likely: float | None, most: float) -> str:
    if likely is None:
        return f"{judge} will make up to {calls} small calls, at a price that is not known."
    return f"{judge} will make up to {calls} small calls, for about {dollars(likely)}, and {dollars(most)} at most."


def replies_read(count: int) -> str:
    return f"{counted(count, 'tiny trace')} got a verdict that fits the judge's schema."


def model(asked: str, answering: str) -> str:
    if answering == asked:
        return f"{asked} answers."
    return f"{answering} answers for {asked}. If that name moves to another model, the judge lapses."


def several_models(answering: Sequence[str]) -> str:
    return f"{' and '.join(answering)} answered in turn. Each change of model lapses the judge."


def context(limit: int, needed: int) -> str:
    too_long = f" Such traces will be errors. {_MAKE_ROOM}" if needed > limit else ""
    return f"It reads {limit:,} tokens.{_needed(needed)}{too_long}"


def context_untold(read_whole: int | None, needed: int) -> str:
    seen = f" It read a prompt of {read_whole:,} tokens whole." if read_whole else ""
    return f"The server does not tell its limit.{seen}{_needed(needed)}"


def long_prompt_rejected(words: int, needed: int) -> str:
    return f"It rejected a prompt of {words:,} words as too long.{_needed(needed)} {_MAKE_ROOM}"


def usage(calls: Sequence[Call]) -> str:
    sent, written = sum(call.input_tokens or 0 for call in calls), sum(call.output_tokens or 0 for call in calls)
    return f"{sent:,} tokens in and {written:,} out."


def price(rates: Price | None) -> str:
    if rates is None:
        return "Not known, so --budget cannot be used. Add it under `prices` in judgeflow.yaml."
    return f"${rates.input:g} for a million tokens in, and ${rates.output:g} out."


def _needed(tokens: int) -> str:
    return f" The longest stored trace needs about {tokens:,} tokens." if tokens else ""
