"""`improve --for cost`: the cheapest stack that agrees with people as well as the judge does, within a margin."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from judgeflow.analysis.costs import paid_graders
from judgeflow.engine.dry_run import dry_runs
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import JudgeflowError
from judgeflow.graders.base import AnyGrader
from judgeflow.improve.alternatives import Alternatives
from judgeflow.improve.arrangements import Arrangement, StoredAnswers, cheapest_first, loss, loss_in_a_class
from judgeflow.improve.conclusions import SearchEnd
from judgeflow.improve.proposals import keep_proposal
from judgeflow.improve.proposed_files import cheaper_stack
from judgeflow.improve.scoring import Scorer, count_wrong
from judgeflow.improve.tuning_set import TuningSet
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import ImproveOptions
from judgeflow.schemas.proposals import Edit
from judgeflow.schemas.results import Saving
from judgeflow.schemas.rows import Item


class CostSearch:
    """It refuses bad set-up at once, and pays for nothing until `search`."""

    def __init__(self, run: Run, grader: AnyGrader, tuning: TuningSet, options: ImproveOptions) -> None:
        self._grader, self._tuning, self._margin, self._workspace = grader, tuning, options.allowed_loss, run.workspace
        criterion = run.workspace.criterion(tuning.criterion)
        if not paid_graders(grader):
            raise JudgeflowError(f"{grader.name} asks no model, so there is nothing to save.")
        if criterion.pairwise:
            raise JudgeflowError(f"{grader.name} compares pairs, and a stack cannot. Use `judgeflow compare judges`.")
        self._scorer = Scorer(criterion, run.workspace.config.trust, tuning.groups)
        self._alternatives = Alternatives(run, grader, tuning, options.models)
        applying = tuning.items(grader, tuning.trace_ids)
        answered = tuning.without_failed_calls(grader, [item for item in applying if item.attempt is not None])
        # On outcomes alone, since a stack's verdict has no category.
        self._items = [replace(item, category=None) for item in answered]
        self._trace_ids, self._ungraded = tuple(item.trace_id for item in self._items), len(applying) - len(self._items)
        self._check_enough_verdicts()

    def plan(self) -> SearchEnd:
        selection = Selection(trace_ids=self._trace_ids)
        plans = dry_runs(self._workspace, [(one, selection) for one in self._alternatives.named.values()])
        checks = [one.name for one in self._alternatives.in_the_project() if not paid_graders(one)]
        notes = [Reason(Why.WOULD_RUN_CHECKS, graders=checks, labels=len(self._trace_ids))] if checks else []
        costs = [(plan.estimated_cost_usd, 1) for plan in plans]
        return SearchEnd.planned(sum(plan.calls for plan in plans), costs, notes)

    def search(self) -> SearchEnd:
        graders = {**self._alternatives.graded(self._trace_ids), self._grader.name: self._grader}
        record = self._alternatives.record(graders, self._trace_ids)
        shown = {one for grader in graders.values() for judge in grader.judges for one in judge.example_ids}
        items, held_out = [item for item in self._items if item.trace_id not in shown], set(self._tuning.held_out)
        searched = [item for item in items if item.trace_id not in held_out]
        unseen = [item for item in items if item.trace_id in held_out]
        promising = cheapest_first(record, searched, self._margin)
        objections = {one: self._objection(record, one, items, unseen) for one in promising}
        if chosen := next((one for one in promising if objections[one] is None), None):
            ending = self._proposed(record, chosen, cheaper_stack(self._grader, chosen, graders), items)
            ending.held_out = self._scorer.held_out(unseen, record.replay(chosen, unseen)[0]) if unseen else None
        elif objection := next(filter(None, objections.values()), None):
            ending = SearchEnd("could_be_noise", objection)
        else:
            tried = sorted(record.said.keys() - {record.judge})
            ending = SearchEnd("nothing_better", Reason(Why.NOTHING_CHEAPER, graders=tried))
        if self._ungraded and self._grader.judges:
            ending.notes.append(Reason(Why.JUDGE_UNGRADED, labels=self._ungraded, grader=self._grader.name))
        ending.notes += self._alternatives.notes
        ending.tried = len(record.said) - 1
        return ending

    def _check_enough_verdicts(self) -> None:
        least, classes = self._workspace.config.trust.min_per_class, Counter(item.label_outcome for item in self._items)
        if min(classes["pass"], classes["fail"]) < least:
            raise JudgeflowError(
                f"{self._grader.address} has verdicts on {classes['pass']} train and dev labels that pass and "
                f"{classes['fail']} that fail, and this needs {least} of each. Run `judgeflow calibrate "
                f"{self._grader.name}`, or label more."
            )

    def _objection(
        self, record: StoredAnswers, arrangement: Arrangement, items: Sequence[Item], unseen: Sequence[Item]
    ) -> Reason | None:
        after, names = record.replay(arrangement, items)[0], [name for name, _ in arrangement]
        on_held_out = loss(unseen, record.replay(arrangement, unseen)[0])
        if (
            most := max(self._scorer.most_loss(items, after), loss_in_a_class(items, after), on_held_out)
        ) > self._margin:
            return Reason(Why.LOSS_UNSURE, graders=names, most=most, margin=self._margin, labels=len(items))
        if self._scorer.merit(after)[0] < 0 <= self._scorer.merit(items)[0]:
            return Reason(Why.WOULD_MISS_THE_GATE, graders=names)
        return None

    def _proposed(
        self, record: StoredAnswers, arrangement: Arrangement, edit: Edit, items: Sequence[Item]
    ) -> SearchEnd:
        alone, (after, paid) = record.alone(record.judge), record.replay(arrangement, items)
        calls = {one.name: 1.0 for one in paid_graders(self._grader)}
        is_priced = record.in_dollars >= frozenset(calls).union(*paid)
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
        met = {one.name for one in self._scorer.measures(items) if one.met}
        lost = [one.name for one in self._scorer.measures(after) if one.name in met and not one.met]
        notes = [Reason(Why.FALLS_BELOW, measures=lost)] if lost else []
        if assumed := sorted(frozenset().union(*paid) - record.in_dollars - calls.keys()):
            notes.append(Reason(Why.ASSUMED_CHEAPER, graders=assumed))
        return SearchEnd("proposed", reason, proposal, edit, saving=saving, notes=notes)
