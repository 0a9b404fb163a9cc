"""What a run of a grader did, or would do."""

from judgeflow.errors import counted, shorten
from judgeflow.render.agreement import causes
from judgeflow.render.terminal import Block, bold, dollars, next_step, table, tally
from judgeflow.schemas.results import Graded, Planned
from judgeflow.schemas.results.grading import OUTPUTS_LOOKED_AT

_SET_PRICE = "Add its price under `prices` in judgeflow.yaml."


def planned(result: Planned) -> list[Block]:
    calls = ("at most " if result.calls_are_at_most else "") + counted(result.calls, "call")
    blocks: list[Block] = [
        bold(f"{result.grader} would grade {result.to_grade:,} of {counted(result.traces, 'trace')}, with {calls}.")
    ]
    blocks += tally({"Images, frames and PDFs to send": result.images})
    minutes = {"to transcribe": result.minutes_to_transcribe, "for a judge to hear": result.minutes_listened_to}
    blocks += [f"Minutes of sound {use}: {amount:,g}." for use, amount in minutes.items() if amount]
    if result.cannot_grade:
        blocks.append(bold(f"Some would get an error, with no call: {causes(result.cannot_grade)}.", like="error"))
    if result.estimated_cost_usd is None or result.most_cost_usd is None:
        blocks.append("The cost is not known, because a model's price is not.")
        blocks += [f"Add it to judgeflow.yaml, {price}." for price in result.prices_to_add]
    elif result.calls and not result.most_cost_usd:
        blocks.append("None of these calls is billed.")
    elif result.calls:
        likely, most = dollars(result.estimated_cost_usd), dollars(result.most_cost_usd)
        blocks.append(f"About {likely} before caching, and {most} if every reply ran to max_tokens.")
    return [*blocks, "No call was made. Leave out --dry-run to grade, and add --budget USD for a ceiling."]


def graded(result: Graded) -> list[Block]:
    answered = result.passes + result.fails
    if result.pass_rate is not None:
        share = f"{result.passes:,} of the {counted(answered, 'trace')} it answered ({result.pass_rate:.1%})"
        answer = f"{result.grader} passed {share}."
    elif result.winners:
        first, second, ties = (result.winners.get(winner, 0) for winner in ("1", "2", "tie"))
        answer = f"{result.grader} preferred output 1 in {first:,} pairs and output 2 in {second:,}, and tied {ties:,}."
    else:
        answer = f"{result.grader} answered none of the traces." if result.traces else "No trace was selected."
    blocks: list[Block] = [bold(answer)]
    if result.errors:
        blocks.append(
            bold(
                f"Errors, which are neither passes nor fails: {result.errors:,} ({causes(result.errors_by_cause)}).",
                like="error",
            )
        )
        blocks += [f"  For example: {shorten(result.first_error, 300)}"] if result.first_error else []
    blocks += [*tally({"Not applicable": result.not_applicable}), *_checks(result), *_thinking(result)]
    blocks.append(f"Version {result.version}: {result.graded:,} graded now, {result.reused:,} already stored.")
    blocks += _spending(result)
    if (status := result.status) and status.lacks_trust:
        return [
            *blocks,
            *next_step(status.next, f"Do not lean on this rate: {result.grader} is not trusted ({status.trust})."),
        ]
    if status and status.warning:
        return [*blocks, *next_step(status.next, status.warning)]
    query = f"select trace_id, outcome, evidence, error from verdicts where version = '{result.version}'"
    return [*blocks, *next_step(f'judgeflow sql "{query}"')]


def _thinking(result: Graded) -> list[str]:
    if not result.outputs_with_thinking:
        return []
    among = f"the first {OUTPUTS_LOOKED_AT:,}" if result.traces > OUTPUTS_LOOKED_AT else f"{result.traces:,}"
    return [
        f"Outputs with thinking, such as a <think> block: {result.outputs_with_thinking:,} of {among}. "
        "A check reads that too, unless it has `extract: after_thinking`."
    ]


def _checks(result: Graded) -> list[Block]:
    if not result.checks:
        return []
    rates = [
        (
            check.stage or "",
            check.name,
            f"{check.passes:,} of {check.passes + check.fails:,}",
            "" if check.pass_rate is None else f"{check.pass_rate:.1%}",
            *(f"{count:,}" if count else "" for count in (check.errors, check.skipped, check.not_applicable)),
        )
        for check in result.checks
    ]
    header = ("stage", "check", "passed", "rate", "errors", "skipped", "not applicable")
    saved = tally({"Judge calls saved by earlier stages": result.calls_saved})
    return ["", table(header, rates, numeric=range(2, 7)), "", *saved]


def _spending(result: Graded) -> list[str]:
    if not (result.input_tokens or result.unpriced_calls or result.cost_usd):
        return []
    used = f"{counted(result.calls, 'call')} used {result.input_tokens:,} tokens in and {result.output_tokens:,} out"
    if not result.input_tokens:
        used = f"It made {counted(result.calls, 'call')}"
    if result.cost_usd is None:
        return [f"{used}, at a cost that is not known. {_SET_PRICE}"]
    saved = result.cache_saved_usd or 0
    caching = f" Caching {'saved' if saved > 0 else 'added'} {dollars(abs(saved))}." if abs(saved) >= 0.0001 else ""
    return [f"{used}, for {dollars(result.cost_usd)}.{caching}"]
