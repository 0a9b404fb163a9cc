"""The graders that could take work from a judge, with their stored answers and their prices."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from judgeflow.analysis.costs import paid_graders, price_of, reaching
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import CannotWrite, JudgeflowError, Overtaken, RunStopped, StoreDamaged
from judgeflow.graders.base import AnyGrader
from judgeflow.graders.judges.judge import Judge
from judgeflow.graders.load import load_grader, present_graders
from judgeflow.improve.arrangements import StoredAnswers
from judgeflow.improve.tuning_set import TuningSet
from judgeflow.improve.variants import variant
from judgeflow.providers.calling import priced
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.names import numbered
from judgeflow.trust.leaks import DevQuotes

_ASSUMED_SHARE = 0.1  # of the judge's price, to rank a named grader whose own is not known


class Alternatives:
    """`named` are the models and graders that the user asked to try. `notes` say why any other was left out."""

    def __init__(self, run: Run, grader: AnyGrader, tuning: TuningSet, names: Sequence[str]) -> None:
        self._run, self._grader, self._tuning, self._workspace = run, grader, tuning, run.workspace
        self._present = present_graders(run.workspace)
        self.named = {one.name: one for one in map(self._model_or_grader, names)}
        self.notes: list[Reason] = []
        for judge in (judge for one in self.named.values() for judge in one.judges):
            judge.check_runnable()
            if run.budget:
                priced(judge.provider)

    def in_the_project(self) -> list[AnyGrader]:
        """Those that were not named, and are neither the grader nor made with it."""
        others = (self._present.get(name) for name in self._workspace.grader_names() if name not in self.named)
        return [one for one in others if one and self._grader.name not in (inner.name for inner in one.with_members)]

    def graded(self, trace_ids: tuple[str, ...]) -> dict[str, AnyGrader]:
        """Those that were named, every free check, and other judges of the criterion whose verdicts are stored."""
        found, quotes = dict(self.named), DevQuotes(self._workspace)
        for named in self.named.values():
            quotes.check(named)
            self._run.grade(named, Selection(trace_ids=trace_ids))
        for one in self.in_the_project():
            if not paid_graders(one):
                if self._has_run(one, trace_ids):
                    found[one.name] = one
            elif one.config.criterion == self._tuning.criterion and not quotes.in_text(one.written_text()):
                if any(item.attempt is None for item in self._tuning.items(one, trace_ids)):
                    self.notes.append(Reason(Why.LACKS_VERDICTS, grader=one.name))
                else:
                    found[one.name] = one
        return found

    def record(self, graders: Mapping[str, AnyGrader], trace_ids: Sequence[str]) -> StoredAnswers:
        """One whose price is not known is left out, unless it was named."""
        dollars = self._dollars(graders, trace_ids)
        prices = {one.name: dollars.get(one.name, 1) for one in paid_graders(self._grader)}
        assumed = _ASSUMED_SHARE * max(prices.values())
        for one in (one for grader in self.named.values() for one in paid_graders(grader)):
            prices.setdefault(one.name, assumed)
        prices |= dollars
        said, asked = {}, {}
        for name, grader in graders.items():
            if any(one.name not in prices for one in paid_graders(grader)):
                self.notes.append(Reason(Why.PRICE_UNKNOWN, grader=name))
                continue
            outcomes = {item.trace_id: item.outcome or "error" for item in self._tuning.items(grader, trace_ids)}
            with self._workspace.snapshot() as snapshot:
                reached = reaching(snapshot, grader, list(outcomes))
            said[name] = {trace_id: outcomes.get(trace_id, "not_applicable") for trace_id in trace_ids}
            asked[name] = {
                trace_id: frozenset(one for one in reached if trace_id in reached[one]) for trace_id in trace_ids
            }
        return StoredAnswers(self._grader.name, said, asked, prices, in_dollars=frozenset(dollars))

    def _dollars(self, graders: Mapping[str, AnyGrader], trace_ids: Sequence[str]) -> dict[str, float]:
        """The prices that are known. With none for the judge itself, no other can be set against it.

        A function in place of a model may call a paid service of its own, so its price is not known either.
        """
        billed = {one.name: one for grader in graders.values() for one in grader.judges if one.provider.is_billed}
        with self._workspace.snapshot() as snapshot:
            found = {name: price_of(snapshot, one, trace_ids) for name, one in billed.items()}
        if not all(found.get(one.name) for one in paid_graders(self._grader)):
            return {}
        return {name: price for name, price in found.items() if price is not None}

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
        settings = {"model": model, "effort": None, "description": None, "examples": judge.example_ids or None}
        stem = re.sub(r"[^A-Za-z0-9_-]+", "-", f"{judge.name}-{model}").strip("-")[:90]
        name = next(name for name in numbered(stem) if name not in self._workspace.grader_names())
        candidate = variant(judge, settings, name=name)
        return next((one for one in self._present.values() if one.version == candidate.version), candidate)

    def _has_run(self, check: AnyGrader, trace_ids: tuple[str, ...]) -> bool:
        try:
            self._run.grade(check, Selection(trace_ids=trace_ids))
        except (RunStopped, CannotWrite, StoreDamaged, Overtaken):
            raise
        except JudgeflowError as error:
            self.notes.append(Reason(Why.CHECK_CANNOT_RUN, grader=check.name, error=error.headline))
            return False
        return True
