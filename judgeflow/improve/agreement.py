"""`improve --for agreement`: a revised prompt and examples, proposed only if they gain on held-out labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from judgeflow.digest import digest
from judgeflow.engine.dry_run import dry_runs
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import JudgeflowError, RunStopped
from judgeflow.graders.judges.choosing import balanced
from judgeflow.graders.judges.judge import Judge
from judgeflow.improve.assistant import Assistant
from judgeflow.improve.conclusions import SearchEnd
from judgeflow.improve.proposals import keep_proposal
from judgeflow.improve.proposed_files import revised_judge
from judgeflow.improve.revising import Reviser
from judgeflow.improve.scoring import Scorer, has_two_classes
from judgeflow.improve.search import MOST_SHOWN, PromptSearch
from judgeflow.improve.trials import TrialRuns
from judgeflow.improve.tuning_set import TuningSet
from judgeflow.improve.variants import variant
from judgeflow.labels.items import is_right
from judgeflow.progress import tell
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.options import ImproveOptions
from judgeflow.schemas.rows import Item, ProposalRow

_FEW_HELD_OUT = 8
_REVISION_TOKENS = 1500


class AgreementSearch:
    """It refuses bad set-up at once, and pays for nothing until `search`."""

    def __init__(self, run: Run, judge: Judge[Any], tuning: TuningSet, options: ImproveOptions) -> None:
        self._run, self._judge, self._tuning, self._options = run, judge, tuning, options
        self._scorer = Scorer(judge.criterion, run.workspace.config.trust, tuning.groups)
        self._trials = TrialRuns(run, tuning)
        self._assistant = Assistant(run, options.writer, judge)
        self._reviser = Reviser(judge, tuning, self._assistant, options.seed)
        self._searched = self._apart_from(judge.example_ids, tuning.searched)
        for part in (self._searched, tuning.held_out):
            if not has_two_classes(tuning.items(judge, part)):
                raise JudgeflowError(
                    f"Criterion {tuning.criterion} has too few dev labels of each outcome to search on one half and "
                    "measure on the other. Label more: `judgeflow sample --dataset NAME`."
                )

    def plan(self) -> SearchEnd:
        """The most that it can take: every round's prompt, and one set of examples, tried on every searched label."""
        judge, workspace, rounds = self._judge, self._run.workspace, self._options.rounds
        examples = self._examples_among(self._tuning.items(judge, self._searched))
        with_examples = variant(judge, {"examples": examples}) if examples else judge
        parts = [
            (judge, self._tuning.trace_ids, 1),
            (judge.as_probe("plan"), self._searched, rounds),
            (with_examples.as_probe("plan"), [*self._searched, *self._tuning.held_out], 1),
        ]
        parts.sort(key=lambda part: part[2])  # so that transcribing falls to a part that is done once
        planned = dry_runs(workspace, [(one, Selection(trace_ids=tuple(ids))) for one, ids, _ in parts])
        plans = [(plan, times) for plan, (_, _, times) in zip(planned, parts, strict=True)]
        request = self._reviser.request(judge.prompt_text, self._tuning.items(judge, self._searched[:MOST_SHOWN]), 1)
        costs = [(self._assistant.provider.likely_cost(request, _REVISION_TOKENS), rounds)]
        costs += [(plan.estimated_cost_usd, times) for plan, times in plans]
        return SearchEnd.planned(rounds + sum(plan.calls * times for plan, times in plans), costs, self._cautions())

    def search(self) -> SearchEnd:
        judge, options = self._judge, self._options
        searched = [item.trace_id for item in self._trials.of(judge, self._searched)]
        if not self._scorer.mistakes(self._trials.of(judge, searched)):
            return SearchEnd("nothing_better", Reason(Why.NO_MISTAKES, labels=len(searched)))

        def revise(prompt: str, items: Sequence[Item], attempt: int) -> str | None:
            tell(f"Round {attempt} of at most {options.rounds}: asking {self._assistant.model} for a revision.")
            return self._reviser.revise(prompt, items, attempt)

        def trial(prompt: str, trace_ids: Sequence[str]) -> Sequence[Item]:
            return self._trials.of(self._reviser.with_prompt(prompt), trace_ids)

        search = PromptSearch(searched, trial, revise, self._scorer, options.seed)
        best = self._with_best_examples(
            self._reviser.with_prompt(search.best_prompt(judge.prompt_text, options.rounds))
        )
        if best.version == judge.version:
            found = SearchEnd("nothing_better", Reason(Why.NOTHING_BETTER_FOUND))
        else:
            found = self._measured(best)
        found.notes += [*self._reviser.refused, *self._cautions()]
        if self._reviser.refused and not self._reviser.usable:
            found.notes.append(Reason(Why.SET_AN_ASSISTANT))
        found.tried = self._trials.versions - 1
        return found

    def _with_best_examples(self, best: Judge[Any]) -> Judge[Any]:
        """They are kept only if they help on the other labels."""
        items = self._trials.of(best, self._searched)
        chosen = self._examples_among(items) if self._scorer.mistakes(items) else []
        if not chosen or not (others := self._apart_from(chosen, [item.trace_id for item in items])):
            return best
        tell("Trying examples from the train split.")
        with_examples = variant(best, {"examples": chosen})
        return max(best, with_examples, key=lambda one: self._scorer.merit(self._trials.of(one, others)))

    def _examples_among(self, items: Sequence[Item]) -> list[str]:
        """Train traces, and first those that were judged wrongly."""
        if self._judge.criterion.pairwise or self._judge.config.takes_recordings or not self._options.examples:
            return []
        tuning, was_right = self._tuning, {item.trace_id: is_right(item) for item in items}
        train = [one for one, split in tuning.workspace.possible_examples(tuning.criterion) if split == "train"]
        train = sorted((one for one in train if one.trace_id in was_right), key=lambda one: was_right[one.trace_id])
        tasks = tuning.workspace.tasks_of([one.trace_id for one in train])
        return [one.trace_id for one in balanced(train, tasks, self._options.examples)]

    def _measured(self, best: Judge[Any]) -> SearchEnd:
        """The one time that a candidate meets the held-out labels."""
        workspace, tuning, judge = self._run.workspace, self._tuning, self._judge
        asked = self._trials.of(judge, tuning.held_out)
        before = tuning.without_failed_calls(judge, asked)
        if not has_two_classes(before):
            raise RunStopped(f"Calls to {judge.name} failed on too many held-out labels. Run it again to retry them.")
        after = self._trials.of(best, [item.trace_id for item in before])
        this_try = digest([best.version, [(item.trace_id, item.label_outcome) for item in asked]])
        with workspace.snapshot() as snapshot:
            earlier = [row.tried for row in snapshot.read(ProposalRow, subject=judge.address) if row.tried]
        tries = list(dict.fromkeys([*earlier, this_try])).index(this_try) + 1
        held_out = self._scorer.held_out(before, after, tries)
        edit = revised_judge(judge, best) if self._scorer.shows_gain(held_out, after) else None
        proposal = keep_proposal(workspace, judge.address, edit, tuning.searched, this_try)
        if edit:
            found = SearchEnd(
                "proposed", Reason(Why.GAIN_SHOWN, gain=held_out.gain, labels=len(before)), proposal, edit
            )
        elif (held_out.gain.low or 0) > 0:
            found = SearchEnd("could_be_noise", Reason(Why.GAIN_BY_CHANCE, labels=len(before)))
        else:
            found = SearchEnd("could_be_noise", Reason(Why.GAIN_COULD_BE_NOISE, gain=held_out.gain, labels=len(before)))
        found.held_out = held_out
        if failed := len(asked) - len(before):
            found.notes.append(Reason(Why.LEFT_OUT_FOR_FAULTS, labels=failed, grader=judge.name))
        found.notes += [Reason(Why.HELD_OUT_AGAIN, tries=tries)] if tries > 1 else []
        if edit and (missed := [one.name for one in self._scorer.measures(after) if not one.met]):
            found.notes.append(Reason(Why.STILL_BELOW, measures=missed))
        return found

    def _apart_from(self, examples: Sequence[str], trace_ids: Sequence[str]) -> list[str]:
        """A judge is right about its own examples, and their groups, for the wrong reason."""
        shown = {self._tuning.groups.get(trace_id) for trace_id in examples}
        return [trace_id for trace_id in trace_ids if self._tuning.groups[trace_id] not in shown]

    def _cautions(self) -> list[Reason]:
        outcomes = Counter(self._tuning.labels[trace_id]["outcome"] for trace_id in self._tuning.held_out)
        outcome, fewest = outcomes.most_common(2)[-1]
        return [Reason(Why.FEW_HELD_OUT, labels=fewest, outcome=outcome)] if fewest < _FEW_HELD_OUT else []
