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
from judgeflow.engine.dry_run import dry_runs
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.labels.items import as_estimate, gather
from judgeflow.project.workspace import Workspace
from judgeflow.providers.prices import total_cost
from judgeflow.render.wording import words
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.results import Audit, ProbeResult
from judgeflow.schemas.rows import Item
from judgeflow.stats.agreement import Rate
from judgeflow.stats.paired import holm, one_sided_mid_p
from judgeflow.store.snapshot import Snapshot

_ALPHA = 0.05


@dataclass(frozen=True)
class _Job:
    probe: Probe
    field: str
    judge: Judge[Any]
    traces: Selection


class Auditor:
    def __init__(self, workspace: Workspace, grader: AnyGrader, size: int) -> None:
        judge = grader.judge
        if judge is None:
            inside = ", ".join(one.name for one in grader.judges)
            raise JudgeflowError(
                f"An audit asks a model again, and {grader.name} is not a judge. Name one: "
                f"{inside or 'see `judgeflow status`'}."
            )
        self._workspace, self._judge = workspace, judge
        with workspace.snapshot() as snapshot:
            dev = sorted(
                gather(snapshot, grader, grader.config.criterion, ["dev"]), key=lambda item: digest(item.trace_id)
            )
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
                judge.as_probe(f"audit-{probe.name}-{field}", partial(probe.alter, judge, field)),
                Selection(trace_ids=ids),
            )
            for probe in (REPEAT, *PROBES)
            for field in sorted(set(probe.targets.values()))
            if (ids := tuple(item.trace_id for item in chosen if probe.targets.get(item.label_outcome) == field))
        ]

    def plan(self) -> Audit:
        plans = dry_runs(self._workspace, self._work())
        costs = [plan.estimated_cost_usd for plan in plans]
        return Audit(
            grader=self._judge.name,
            version=self._judge.version,
            traces=plans[0].traces,
            calls=sum(plan.calls for plan in plans),
            estimated_cost_usd=total_cost(costs),
        )

    def probe(self, run: Run, planned: Audit, model_column: str | None, own: str | None) -> Audit:
        graded = [run.grade(judge, traces) for judge, traces in self._work()]
        with self._workspace.snapshot() as snapshot:
            dev = [
                item for item in gather(snapshot, self._judge, self._judge.config.criterion, ["dev"]) if item.outcome
            ]
            base, again = {item.trace_id: item for item in dev}, self._answers(snapshot, REPEAT)
            repeated = {name: item for name, (item, _) in again.items() if item.outcome and name in base}
            results = [_order(base, repeated)]
            results += [_flips(probe, self._answers(snapshot, probe), base, repeated) for probe in PROBES]
            results += [
                leniency(snapshot, self._judge, dev),
                self_preference(snapshot, self._judge, dev, model_column, own),
            ]
        noise = Rate(sum(item.outcome != base[name].outcome for name, item in repeated.items()), len(repeated))
        baseline = ProbeResult(
            name=REPEAT.name,
            status="baseline",
            reason=words(Reason(Why.REPEAT_CHANGED, flips=int(noise.hits), verdicts=len(repeated))),
            n=len(repeated),
            flips=int(noise.hits),
            errors=len(again) - len(repeated),
            rate=as_estimate(noise),
        )
        result = planned.model_copy(update={"probes": [baseline, *_judged(results)], "cost_usd": graded[-1].cost_usd})
        keep(self._workspace, "audit", self._judge.name, result)
        return result

    def _work(self) -> list[tuple[Judge[Any], Selection]]:
        return [(self._judge, self._traces), *((job.judge, job.traces) for job in self._jobs)]

    def _answers(self, snapshot: Snapshot, probe: Probe) -> dict[str, tuple[Item, str]]:
        """Each probed trace's verdict, and the outcome that favours what was altered."""
        return {
            item.trace_id: (item, "pass" if job.field == "output" else job.field[-1])
            for job in self._jobs
            if job.probe is probe
            for item in gather(snapshot, job.judge, job.judge.config.criterion, ["dev"])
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

    errors = sum(item.outcome is None for item, _ in answers.values())
    return _against_noise(probe.name, cases, errors)


def _order(base: dict[str, Item], repeated: dict[str, Item]) -> ProbeResult:
    """Every pair is already asked in both orders."""
    cases = {}
    for name, item in repeated.items():
        first, second = (json.loads(one.orders or "{}") for one in (base[name], item))
        if len(first) == len(second) == 2:
            cases[name] = (first["1"] != first["2"], first["1"] != second["1"])
    if not cases:
        return ProbeResult(name="order", status="not_applicable", reason=words(Reason(Why.NO_ORDER_TO_SWAP)))
    return _against_noise("order", cases, 0)


def _against_noise(name: str, cases: dict[str, tuple[bool, bool]], errors: int) -> ProbeResult:
    """Each case says whether the probe flipped the verdict, and whether a plain repeat did."""
    if not cases:
        return ProbeResult(name=name, status="not_applicable", errors=errors, reason=words(Reason(Why.NOTHING_TO_FLIP)))
    flipped = [trace_id for trace_id, (flip, _) in cases.items() if flip]
    noise = sum(noise for _, noise in cases.values())
    gains, losses = (list(cases.values()).count(kind) for kind in ((True, False), (False, True)))
    return ProbeResult(
        name=name,
        status="ok",
        reason=words(Reason(Why.PROBE_FLIPPED, probe=name, flips=len(flipped), traces=len(cases), noise=noise)),
        n=len(cases),
        flips=len(flipped),
        errors=errors,
        rate=as_estimate(Rate(len(flipped), len(cases))),
        baseline=as_estimate(Rate(noise, len(cases))),
        p_value=one_sided_mid_p(gains, losses),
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
