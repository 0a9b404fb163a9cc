"""`improve --for cost`: the cheapest stack that agrees with people as well as the judge does, within a margin."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from judgeflow.analysis.costs import paid_graders, price_of, reaching
from judgeflow.engine.dry_run import dry_run
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import CannotWrite, JudgeflowError, Overtaken, RunStopped, StoreDamaged
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import load_grader, present_graders
from judgeflow.improve.arrangements import Arrangement, Record, cheapest_first, loss
from judgeflow.improve.bench import Bench
from judgeflow.improve.conclusions import Ending
from judgeflow.improve.proposals import file_edits, keep_proposal
from judgeflow.improve.scoring import Scorer, count_wrong
from judgeflow.improve.variants import example_ids, numbered, variant
from judgeflow.project.config_edit import with_settings
from judgeflow.providers.calling import priced
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import ImproveOptions
from judgeflow.schemas.proposals import Edit
from judgeflow.schemas.results import Saving
from judgeflow.schemas.rows import Item
from judgeflow.trust.leaks import DevQuotes

_MOST_CONFIRMED = 3
_ASSUMED_SHARE = 0.1  # of the judge's price, to rank a named grader whose own is not known


class Economiser:
    """Making one pays for nothing, and refuses what would only fail later."""

    def __init__(self, run: Run, grader: AnyGrader, bench: Bench, options: ImproveOptions) -> None:
        self._run, self._grader, self._bench, self._margin = run, grader, bench, options.allowed_loss
        self._workspace = workspace = run.workspace
        if not paid_graders(grader):
            raise JudgeflowError(f"{grader.name} asks no model, so there is nothing to save.")
        if workspace.criterion(bench.criterion).pairwise:
            raise JudgeflowError(f"{grader.name} compares pairs, and a stack cannot. Use `judgeflow compare judges`.")
        self._scorer = Scorer(workspace.criterion(bench.criterion), workspace.config.trust, bench.groups)
        self._present = present_graders(workspace)
        self._named = {one.name: one for one in map(self._model_or_grader, options.models)}
        for judge in (judge for one in self._named.values() for judge in one.judges):
            judge.check_runnable()
            if run.budget:
                priced(judge.provider)
        self._notes: list[Reason] = []
        self._items = self._graded_by_the_judge()
        self._selection = Selection(trace_ids=tuple(item.trace_id for item in self._items))

    def plan(self) -> Ending:
        plans = [dry_run(self._workspace, one, self._selection) for one in self._named.values()]
        return Ending.planned(sum(plan.calls for plan in plans), [(plan.estimated_cost_usd, 1) for plan in plans], [])

    def search(self) -> Ending:
        cheaper = self._cheaper_graders()
        record, dollars = self._record(cheaper)
        shown = {
            one for grader in [self._grader, *cheaper.values()] for judge in grader.judges for one in example_ids(judge)
        }
        items, held_out = [item for item in self._items if item.trace_id not in shown], set(self._bench.held_out)
        searched, unseen = ([item for item in items if (item.trace_id in held_out) == side] for side in (False, True))
        # Half the margin, since the rest goes to the interval.
        promising = cheapest_first(record, searched, self._margin / 2)[:_MOST_CONFIRMED]
        objections = {one: self._objection(record, one, items, unseen) for one in promising}
        if chosen := next((one for one in promising if objections[one] is None), None):
            ending = self._proposed(record, dollars, chosen, cheaper, items)
            ending.held_out = self._scorer.held_out(unseen, record.replay(chosen, unseen)[0])
        elif objection := next(filter(None, objections.values()), None):
            ending = Ending("could_be_noise", objection)
        else:
            tried = sorted(record.said.keys() - {record.judge})
            ending = Ending("nothing_better", Reason(Why.NOTHING_CHEAPER, graders=tried))
        ending.notes += self._notes
        ending.tried = len(record.said) - 1
        return ending

    def _model_or_grader(self, name: str) -> AnyGrader:
        if name in (self._grader.name, self._grader.model):
            raise JudgeflowError(f"--model {name} is the grader to make cheaper. Name another.")
        if name in self._workspace.grader_names():
            return load_grader(self._workspace, name)
        if len(self._grader.judges) != 1:
            raise JudgeflowError(
                f'There is no grader "{name}", and {self._grader.name} has no one judge whose prompt that model could '
                "be given. Write a judge for it, and name that with --model."
            )
        return self._with_model(self._grader.judges[0], name)

    def _with_model(self, judge: Judge[Any], model: str) -> AnyGrader:
        """An effort is left out, since models differ in those that they take."""
        settings = {"model": model, "effort": None, "description": None, "examples": example_ids(judge) or None}
        stem = re.sub(r"[^A-Za-z0-9_-]+", "-", f"{judge.name}-{model}").strip("-")[:90]
        name = next(name for name in numbered(stem) if name not in self._workspace.grader_names())
        candidate = variant(judge, settings, name=name)
        return next((one for one in self._present.values() if one.version == candidate.version), candidate)

    def _graded_by_the_judge(self) -> list[Item]:
        """On outcomes alone, since a stack's verdict has no category."""
        items = self._bench.items(self._grader, self._bench.trace_ids)
        items = [replace(item, category=None) for item in items if item.attempt is not None]
        policy, classes = self._workspace.config.trust, Counter(item.label_outcome for item in items)
        if min(classes["pass"], classes["fail"]) < policy.min_per_class:
            raise JudgeflowError(
                f"{self._grader.address} has verdicts on {classes['pass']} train and dev labels that pass and "
                f"{classes['fail']} that fail, and this needs {policy.min_per_class} of each. Run `judgeflow calibrate "
                f"{self._grader.name}`, or label more."
            )
        if len(items) < len(self._bench.trace_ids) and self._grader.judges and not self._grader.config.when:
            self._notes.append(
                Reason(Why.JUDGE_UNGRADED, labels=len(self._bench.trace_ids) - len(items), grader=self._grader.name)
            )
        return items

    def _cheaper_graders(self) -> dict[str, AnyGrader]:
        """Those that were named, every free check, and other judges of the criterion whose verdicts are stored."""
        found, quotes = dict(self._named), DevQuotes(self._workspace)
        for one in self._named.values():
            quotes.check(one)
            self._run.grade(one, self._selection)
        for name in (name for name in self._workspace.grader_names() if name in self._present and name not in found):
            one = self._present[name]
            if self._grader.name in (inner.name for inner in one.with_members):
                continue
            if not paid_graders(one):
                if self._has_run(one):
                    found[name] = one
            elif one.config.criterion == self._bench.criterion and not quotes.in_text(one.written_text()):
                if any(item.attempt is None for item in self._items_of(one)):
                    self._notes.append(Reason(Why.LACKS_VERDICTS, grader=name))
                else:
                    found[name] = one
        return found

    def _has_run(self, check: AnyGrader) -> bool:
        try:
            self._run.grade(check, self._selection)
        except (RunStopped, CannotWrite, StoreDamaged, Overtaken):
            raise
        except JudgeflowError as error:
            self._notes.append(Reason(Why.CHECK_CANNOT_RUN, grader=check.name, error=error.headline))
            return False
        return True

    def _items_of(self, grader: AnyGrader) -> list[Item]:
        return self._bench.items(grader, self._selection.trace_ids or ())

    def _record(self, cheaper: Mapping[str, AnyGrader]) -> tuple[Record, dict[str, float]]:
        """Also gives the prices that are known, in dollars. A grader whose price is not is left out unless named."""
        graders, trace_ids = {**cheaper, self._grader.name: self._grader}, self._selection.trace_ids or ()
        paid = {one.name: one for grader in graders.values() for one in paid_graders(grader)}
        with self._workspace.snapshot() as snapshot:
            reached = {name: reaching(snapshot, one, trace_ids) for name, one in graders.items()}
            dollars = {name: price for name, one in paid.items() if (price := price_of(snapshot, one, trace_ids))}
        own = [one.name for one in paid_graders(self._grader)]
        dollars = dollars if dollars.keys() >= set(own) else {}
        prices = {name: dollars.get(name, 1) for name in own} | dollars
        assumed = _ASSUMED_SHARE * max(prices[name] for name in own)
        prices = {one.name: assumed for grader in self._named.values() for one in paid_graders(grader)} | prices
        said, asked = {}, {}
        for name, grader in graders.items():
            if any(one.name not in prices for one in paid_graders(grader)):
                self._notes.append(Reason(Why.PRICE_UNKNOWN, grader=name))
                continue
            outcomes = {item.trace_id: item.outcome or "error" for item in self._items_of(grader)}
            said[name] = {trace_id: outcomes.get(trace_id, "not_applicable") for trace_id in trace_ids}
            asked[name] = {
                trace_id: frozenset(
                    one for one, traces in reached[name].items() if trace_id in traces and trace_id in outcomes
                )
                for trace_id in trace_ids
            }
        return Record(self._grader.name, said, asked, prices), dollars

    def _objection(
        self, record: Record, arrangement: Arrangement, items: Sequence[Item], unseen: Sequence[Item]
    ) -> Reason | None:
        after, names = record.replay(arrangement, items)[0], [name for name, _ in arrangement]
        on_held_out = loss(unseen, record.replay(arrangement, unseen)[0])
        if (most := max(self._scorer.most_loss(items, after), loss(items, after), on_held_out)) > self._margin:
            return Reason(Why.LOSS_UNSURE, graders=names, most=most, margin=self._margin, labels=len(items))
        if self._scorer.merit(after)[0] < 0 <= self._scorer.merit(items)[0]:
            return Reason(Why.WOULD_MISS_THE_GATE, graders=names)
        return None

    def _proposed(
        self,
        record: Record,
        dollars: Mapping[str, float],
        arrangement: Arrangement,
        cheaper: Mapping[str, AnyGrader],
        items: Sequence[Item],
    ) -> Ending:
        alone, (after, paid) = record.alone(record.judge), record.replay(arrangement, items)
        calls = {one.name: 1.0 for one in paid_graders(self._grader)}
        is_priced = bool(dollars) and dollars.keys() >= frozenset().union(*paid)
        edit = self._edit(arrangement, [{**cheaper, record.judge: self._grader}[name] for name, _ in arrangement])
        saving = Saving(
            stack=edit.grader or "",
            labels=len(items),
            calls_saved=1 - record.cost(arrangement, items, calls) / record.cost(alone, items, calls),
            cost_before_usd=record.cost(alone, items) if is_priced else None,
            cost_after_usd=record.cost(arrangement, items) if is_priced else None,
            wrong_before=count_wrong(items),
            wrong_after=count_wrong(after),
            most_loss=self._scorer.most_loss(items, after),
            margin=self._margin,
        )
        proposal = keep_proposal(self._workspace, self._grader.address, edit, [])
        reason = Reason(Why.SAVING_SHOWN, saving=saving, grader=self._grader.name)
        return Ending("proposed", reason, proposal, edit, saving=saving)

    def _edit(self, arrangement: Arrangement, members: Sequence[AnyGrader]) -> Edit:
        grader, taken = self._grader, self._workspace.grader_names()
        stages = [
            {"name": name, "checks": name, **({"decides": decides} if decides == "pass" else {})}
            for name, decides in arrangement
        ]
        settings = {
            "kind": "stack",
            "criterion": None if self._bench.criterion == DEFAULT_CRITERION else self._bench.criterion,
            "when": grader.config.when,
            "needs_trust": None if any(one.needs_trust for one in members) else grader.needs_trust,
            "stages": stages,
        }
        name = next(name for name in numbered(f"{grader.name[:80]}-cheaper") if name not in taken)
        texts: dict[Path, str] = {
            one.sources.file: with_settings("", one.sources.definition.config) for one in members if one.is_probe
        }
        texts[grader.sources.path(f"{name}.yaml")] = with_settings("", settings)
        return Edit(
            files=file_edits(self._workspace, texts),
            rests_on={one.name: one.version for one in [grader, *members] if not one.is_probe},
            grader=name,
            note=f"improve: a cheaper {grader.name}",
        )
