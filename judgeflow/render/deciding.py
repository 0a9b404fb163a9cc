"""Pass rates, comparisons, rankings and audits, in words."""

from collections.abc import Iterator

from judgeflow.errors import counted, shorten
from judgeflow.render.agreement import spread
from judgeflow.render.terminal import Block, bold, dollars, next_step, table
from judgeflow.schemas.results import Audit, Estimated, JudgesCompared, Ranking, RunsCompared, RunsGate

Grid = tuple[tuple[str, ...], list[tuple[str, ...]]]


def estimate_answer(result: Estimated) -> str:
    rate, seen = (
        result.pass_rate,
        f"{result.grader} passed {_percent(result.observed)} of {counted(result.traces - result.errors, 'trace')}",
    )
    if rate.value is None:
        return f"The pass rate of {result.dataset} cannot be estimated. {seen}, uncorrected."
    return (
        f"The pass rate of {result.dataset} is {rate.value:.1%} (95% interval {rate.low:.1%} to "
        f"{rate.high:.1%}). {seen}."
    )


def estimated(result: Estimated) -> list[Block]:
    blocks: list[Block] = [bold(estimate_answer(result)), *_warning(result.warning)]
    if result.method and result.labels:
        blocks.append(f"It is corrected by {counted(result.labels, 'label')} (method: {result.method}).")
    blocks += result.notes
    if result.labels_wanted:
        blocks.append(f"About {result.labels_wanted:,} more labels would bring it within 5 points either way.")
    if result.slices:
        rows = [
            (
                s.value or "(none)",
                f"{s.traces:,}",
                _percent(s.observed),
                spread(s.pass_rate),
                s.notes[0]
                if s.pass_rate.value is None
                else f"{s.method}{', unchecked' if s.assumptions_unchecked else ''}",
                f"{s.labels:,}",
            )
            for s in result.slices
        ]
        blocks += ["", table((result.by or "", "traces", "observed", "corrected", "method", "labels"), rows, (1, 2, 5))]
    if result.trials:
        rows_by_k = [(t.k, f"{t.pass_at_k:.3f}", f"{t.pass_hat_k:.3f}") for t in result.trials]
        blocks += ["", table(("k", "observed pass@k (any)", "observed pass^k (all)"), rows_by_k, (0, 1, 2))]
    return [*blocks, *next_step(result.next)]


def judges_compared(result: JudgesCompared) -> list[Block]:
    answer = {
        "b_better": f"{result.b} is better than {result.a}",
        "a_better": f"{result.b} is worse than {result.a}",
        "mixed": f"{result.b} is better than {result.a} on one class and worse on another",
        "inconclusive": f"{result.a} and {result.b} cannot be told apart",
    }[result.conclusion]
    rows = [
        (
            c.label,
            c.n,
            f"{c.a:.3f}",
            f"{c.b:.3f}",
            spread(c.difference, "+"),
            len(c.fixed),
            len(c.broken),
            f"{c.p_value:.3f}",
        )
        for c in result.classes
    ]
    header = ("people said", "traces", "A right", "B right", "B minus A", "fixed", "broken", "p")
    blocks: list[Block] = [
        bold(f"{answer}, on {counted(result.n, 'dev label')}."),
        "",
        table(header, rows, (1, 2, 3, 5, 6, 7)),
        "",
    ]
    for kind in ("fixed", "broken"):
        if names := [name for one in result.classes for name in getattr(one, kind)]:
            blocks.append(f"{kind.capitalize()}: {shorten(', '.join(names), 300)}")
    costs = ["not known" if cost is None else dollars(1000 * cost) for cost in (result.cost_a_usd, result.cost_b_usd)]
    blocks += [f"Cost of 1,000 traces: A {costs[0]}, B {costs[1]}.", *result.notes]
    if result.labels_wanted:
        blocks.append(f"If the gap held, about {result.labels_wanted:,} more dev labels would show it.")
    return blocks


def change_tables(result: RunsCompared) -> Iterator[Grid]:
    names = (result.a.name, result.b.name)
    for title, changes in (("check, passed", result.checks), ("category, share", result.categories)):
        if changes:
            yield (
                (title, *names, "difference, on shared tasks" if result.paired else "difference"),
                [(c.name, _percent(c.a), _percent(c.b), spread(c.difference, "+")) for c in changes],
            )
    if both := list(zip(result.a.trials, result.b.trials, strict=False)):
        header = ("k", *(f"{kind} of {name}" for kind in ("pass@k", "pass^k") for name in names))
        yield (
            header,
            [
                (str(a.k), *(f"{v:.3f}" for v in (a.pass_at_k, b.pass_at_k, a.pass_hat_k, b.pass_hat_k)))
                for a, b in both
            ],
        )


def runs_compared(result: RunsCompared) -> list[Block]:
    a, b = result.a, result.b
    answer = {"b_better": "is better than", "a_better": "is worse than", "inconclusive": "cannot be told apart from"}
    how = f"paired on {counted(result.tasks, 'task')}" if result.paired else "unpaired"
    by_labels = result.corrected_difference if result.labels else None
    headline = f"{b.name} {answer[result.conclusion]} {a.name}: the difference is "
    if not result.tasks:
        headline = f"{a.name} and {b.name} cannot be compared."
    elif by_labels:
        headline += f"{spread(by_labels, '+')} by {counted(result.labels, 'label')}, {how}."
    else:
        headline += f"{spread(result.difference, '+')}, {how}."
    blocks: list[Block] = [bold(headline), *_warning(result.warning)]
    if by_labels:
        blocks.append(f"By the verdicts of {result.grader} alone, it is {spread(result.difference, '+')}.")
    elif result.corrected_difference:
        blocks.append(f"Corrected for the errors of {result.grader}, it is {spread(result.corrected_difference, '+')}.")
    sides = [(s.name, f"{s.traces:,}", f"{s.tasks:,}", f"{s.errors:,}", _percent(s.observed)) for s in (a, b)]
    blocks += [
        *result.notes,
        "",
        table((f"{result.grader}@{result.version}", "traces", "tasks", "errors", "passed"), sides, (1, 2, 3, 4)),
    ]
    for header, rows in change_tables(result):
        blocks += ["", table(header, rows, (1, 2))]
    return [*blocks, *(next_step(result.next) if result.next else [])]


def gate_answer(result: RunsGate) -> str:
    word = {"pass": "is open", "fail": "is closed", "inconclusive": "cannot tell"}[result.gate]
    return f"The gate {word}, under {result.grader}@{result.version}."


def runs_gate(result: RunsGate) -> list[Block]:
    checks = [f"  {check.name}: {check.gate}. {check.reason}" for check in result.checks]
    return [bold(gate_answer(result), like=result.gate), *checks, *(next_step(result.next) if result.next else [])]


def ranking_table(result: Ranking) -> Grid:
    controlled = {one.system: spread(one.elo, digits=0) for one in result.style_controlled.systems}
    return ("system", "Elo", "with length and Markdown controlled", "won-lost-tied"), [
        (one.system, spread(one.elo, digits=0), controlled.get(one.system, ""), f"{one.wins}-{one.losses}-{one.ties}")
        for one in result.systems
    ]


def ranking(result: Ranking) -> list[Block]:
    if result.reason:
        return [bold("These systems cannot be ranked."), result.reason]
    blocks: list[Block] = [
        bold(f"{result.systems[0].system} ranks first, from {result.source} on {counted(result.pairs, 'pair')}."),
        *_warning(result.warning),
        "",
        table(*ranking_table(result)),
        "",
        result.style_controlled.reason
        or "Length can be substance, so read both fits. Systems whose intervals overlap may be in either order.",
    ]
    return [
        *blocks,
        *(
            [f"Left out, as errors, dropped ties or without two systems: {result.left_out:,}."]
            if result.left_out
            else []
        ),
    ]


def audit_cost(result: Audit) -> str:
    cost = (
        "a cost that is not known"
        if result.estimated_cost_usd is None
        else f"about {dollars(result.estimated_cost_usd)}"
    )
    return (
        f"Auditing {result.grader} on {counted(result.traces, 'dev trace')} takes "
        f"{counted(result.calls, 'call')}, at {cost}."
    )


def audit_answer(result: Audit) -> str:
    found = [probe.name.replace("_", " ") for probe in result.probes if probe.status == "biased"]
    return (
        f"{result.grader} is biased: {', '.join(found)}."
        if found
        else f"No bias of {result.grader} shows on {counted(result.traces, 'dev trace')}."
    )


def audit_table(result: Audit) -> Grid:
    return ("probe", "finding", "rate", ""), [
        (
            p.name.replace("_", " "),
            p.status.replace("_", " "),
            spread(p.rate, digits=2) if p.n else "",
            p.reason + (f" Errors: {p.errors}." if p.errors else ""),
        )
        for p in result.probes
    ]


def audited(result: Audit) -> list[Block]:
    if not result.probes:
        return [bold(audit_cost(result)), "No call was made."]
    spent = [f"It cost {dollars(result.cost_usd)}."] if result.cost_usd else []
    return [
        bold(audit_answer(result)),
        "",
        table(*audit_table(result)),
        "",
        "A bias as large as the top of an interval is not ruled out.",
        *spent,
    ]


def _warning(text: str | None) -> list[Block]:
    return [bold(text, like="error")] if text else []


def _percent(share: float | None) -> str:
    return "none" if share is None else f"{share:.1%}"
