"""Grading labelled traces for a search. Verdicts are stored as in any run, which is what lets a search resume."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from judgeflow.engine.resets import reset_those_of_an_earlier_model
from judgeflow.engine.run import Run
from judgeflow.engine.selection import Selection
from judgeflow.errors import RunStopped
from judgeflow.graders.judges.judge import Judge
from judgeflow.improve.tuning_set import TuningSet
from judgeflow.schemas.rows import Item


class TrialRuns:
    def __init__(self, run: Run, tuning: TuningSet) -> None:
        self._run, self._tuning = run, tuning
        self._known: dict[str, dict[str, Item | None]] = defaultdict(dict)
        self._judges: dict[str, Judge[Any]] = {}

    @property
    def versions(self) -> int:
        return len(self._known)

    def of(self, judge: Judge[Any], trace_ids: Sequence[str]) -> list[Item]:
        """In their order, less those that it does not apply to."""
        known = self._known[judge.version]
        self._judges[judge.version] = judge
        if missing := tuple(trace_id for trace_id in trace_ids if trace_id not in known):
            has_changed = self._run.grade(judge, Selection(trace_ids=missing)).model_changed
            # Or a better model would be taken for a better prompt.
            if reset_those_of_an_earlier_model(self._run.workspace, list(self._judges.values())) or has_changed:
                raise RunStopped("Another model answers now, so the verdicts so far cannot be compared. Run it again.")
            known |= dict.fromkeys(missing) | {item.trace_id: item for item in self._tuning.items(judge, missing)}
        return [item for trace_id in trace_ids if (item := known[trace_id])]
