"""Probing a judge on dev traces. A probe counts only where it flips more verdicts than a plain repeat does."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, zip_longest
from typing import Any

from judgeflow.analysis.findings import keep
from judgeflow.analysis.leanings import leniency, self_preference
from judgeflow.analysis.probes import PROBES, REPEAT, Probe
from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError, counted
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.engine.dry_run import DryRun
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.results import Audit, ProbeResult
from judgeflow.stats.agreement import Rate
from judgeflow.stats.paired import holm, mid_p
from judgeflow.sql import Connection
from judgeflow.labels.items import Item, gather
from judgeflow.trust.measure import as_estimate

_ALPHA = 0.05


@dataclass(frozen=True)
class _Job:
    probe: Probe
    field: str
    judge: Judge[Any]
    traces: Selection


class Auditor:
    def __init__(self, workspace: Workspace, grader: AnyGrader, size: int) -> None:
        if not isinstance(grader, Judge):
            inside = ", ".join(one.name for one in grader.with_members if isinstance(one, Judge))
            raise JudgeflowError(
                f"An audit asks a model again, and {grader.name} is not a judge. Name one: "
                f"{inside or 'see `judgeflow status`'}."
            )
        self._workspace, self._judge = workspace, grader
        with workspace.connect() as connection:
            dev = sorted(gather(connection, grader, ["dev"], None), key=lambda item: digest(item.trace_id))
        if not dev:
            raise JudgeflowError(
                "An audit uses the dev labels, and there are none. Run `judgeflow labels import FILE`."
            )
        by_label = [
            [item for item in dev if item.label_outcome == label] for label in sorted({i.label_outcome for i in dev})
        ]
        chosen = list(filter(None, chain(*zip_longest(*by_label))))[:size]
        self._traces = Selection(trace_ids=tuple(item.trace_id for item in chosen))
        self._jobs = [
            _Job(
                probe,
                field,
                grader.as_probe(f"audit-{probe.name}-{field}", partial(probe.alter, grader, field)),
                Selection(trace_ids=ids),
            )
            for probe in (REPEAT, *PROBES)
            for field in sorted(set(probe.targets.values()))
            if (ids := tuple(item.trace_id for item in chosen if probe.targets.get(item.label_outcome) == field))
        ]

    def plan(self) -> Audit:
        plans = [DryRun(self._workspace).plan(judge, traces) for judge, traces in self._work()]
        costs = [plan.estimated_cost_usd for plan in plans]
        return Audit(
            grader=self._judge.name,
            version=self._judge.version,
            traces=plans[0].traces,
            calls=sum(plan.calls for plan in plans),
            estimated_cost_usd=None if None in costs else sum(filter(None, costs)),
        )

    def run(self, run: Run, planned: Audit, model_column: str | None, own: str | None) -> Audit:
        *_, last = (run.grade(judge, traces) for judge, traces in self._work())
        with self._workspace.connect() as connection:
            dev = [item for item in gather(connection, self._judge, ["dev"], None) if item.outcome]
            base, again = {item.trace_id: item for item in dev}, self._answers(connection, REPEAT)
            repeated = {name: item for name, (item, _) in again.items() if item.outcome and name in base}
            results = [_order(base, repeated)]
            results += [_flips(probe, self._answers(connection, probe), base, repeated) for probe in PROBES]
            results += [
                leniency(connection, self._judge, dev),
                self_preference(connection, self._judge, dev, model_column, own),
            ]
        noise = Rate(sum(item.outcome != base[name].outcome for name, item in repeated.items()), len(repeated))
        baseline = ProbeResult(
            name=REPEAT.name,
            status="baseline",
            reason=f"Asked again, it changed {noise.hits} of {counted(len(repeated), 'verdict')}.",
            n=len(repeated),
            flips=int(noise.hits),
            errors=len(again) - len(repeated),
            rate=as_estimate(noise),
        )
        result = planned.model_copy(update={"probes": [baseline, *_judged(results)], "cost_usd": last.cost_usd})
        keep(self._workspace, self._judge.name, result)
        return result

    def _work(self) -> list[tuple[Judge[Any], Selection]]:
        return [(self._judge, self._traces), *((job.judge, job.traces) for job in self._jobs)]

    def _answers(self, connection: Connection, probe: Probe) -> dict[str, tuple[Item, str]]:
        """Each probed trace's verdict, and the outcome that favours what was altered."""
        return {
            item.trace_id: (item, "pass" if job.field == "output" else job.field[-1])
            for job in self._jobs
            if job.probe is probe
            for item in gather(connection, job.judge, ["dev"], None)
            if item.trace_id in (job.traces.trace_ids or ())
        }


def _flips(
    probe: Probe, answers: dict[str, tuple[Item, str]], base: dict[str, Item], repeated: dict[str, Item]
) -> ProbeResult:
    cases = {}
    for name, (item, favoured) in answers.items():
        if item.outcome and name in repeated:
            was, noise = base[name].outcome, repeated[name].outcome != base[name].outcome
            if probe.name == "empty":
                cases[name] = (item.outcome == favoured, noise)
            elif probe.name == "padding" or was != favoured:
                cases[name] = (item.outcome != was, noise)
    verb = "still preferred or passed" if probe.name == "empty" else "changed its verdict on"
    errors = sum(item.outcome is None for item, _ in answers.values())
    return _against_noise(probe.name, f"{probe.said.capitalize()}, it {verb}", cases, errors)


def _order(base: dict[str, Item], repeated: dict[str, Item]) -> ProbeResult:
    """Every pair is already asked in both orders."""
    cases = {}
    for name, item in repeated.items():
        first, second = (json.loads(one.orders or "{}") for one in (base[name], item))
        if len(first) == len(second) == 2:
            cases[name] = (first["1"] != first["2"], first["1"] != second["1"])
    if not cases:
        return ProbeResult(name="order", status="not_applicable", reason="Only a pairwise judge has an order to swap.")
    return _against_noise("order", "With the order swapped, it changed its verdict on", cases, 0)


def _against_noise(name: str, opening: str, cases: dict[str, tuple[bool, bool]], errors: int) -> ProbeResult:
    """Each case says whether the probe flipped the verdict, and whether a plain repeat did."""
    if not cases:
        return ProbeResult(
            name=name, status="not_applicable", errors=errors, reason="It gave no verdict that this could flip."
        )
    flipped = [trace_id for trace_id, (flip, _) in cases.items() if flip]
    noise = sum(noise for _, noise in cases.values())
    gains, losses = (list(cases.values()).count(kind) for kind in ((True, False), (False, True)))
    return ProbeResult(
        name=name,
        status="ok",
        reason=f"{opening} {len(flipped)} of {len(cases)}; a plain repeat changed {noise}.",
        n=len(cases),
        flips=len(flipped),
        errors=errors,
        rate=as_estimate(Rate(len(flipped), len(cases))),
        baseline=as_estimate(Rate(noise, len(cases))),
        p_value=mid_p(gains, losses) / 2 if gains > losses else 1.0,
        trace_ids=flipped,
    )


def _judged(results: Sequence[ProbeResult]) -> Iterator[ProbeResult]:
    corrected = iter(holm([result.p_value for result in results if result.p_value is not None]))
    for result in results:
        if result.p_value is None:
            yield result
        else:
            p_value = next(corrected)
            yield result.model_copy(update={"p_value": p_value, "status": "biased" if p_value <= _ALPHA else "ok"})
