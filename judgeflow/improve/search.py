"""The search for a better prompt: GEPA's loop, steered by the gate's weakest measure. It works on plain values."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import Any

from judgeflow.improve.scoring import Scorer
from judgeflow.schemas.rows import Item

# A prompt's verdicts on these traces, in their order.
Trial = Callable[[str, Sequence[str]], Sequence[Item]]
# A new prompt, from the old one, what it said of some traces, and the number of the round. None if there is none.
Revise = Callable[[str, Sequence[Item], int], str | None]

_PROMPT = "prompt"
_WEAKEST_SHOWN, _MISTAKES_SHOWN, _RIGHT_OF_A_CLASS = 5, 7, 2
_MOST_ROUNDS_IN_VAIN = 3
MOST_SHOWN = _MISTAKES_SHOWN + 2 * _RIGHT_OF_A_CLASS


class PromptSearch:
    """Each round revises the best prompt so far. One that does better on the traces shown is tried on them all.

    It is GEPA's adapter, candidate selector, batch sampler and logger, whose methods have the names that GEPA calls.
    """

    def __init__(self, trace_ids: Sequence[str], trial: Trial, revise: Revise, scorer: Scorer, seed: int) -> None:
        self._trace_ids, self._trial, self._revise, self._scorer = list(trace_ids), trial, revise, scorer
        self._chance, self._seed = Random(seed), seed
        self._round = self._rounds_in_vain = 0
        self._stopped: BaseException | None = None
        self._class_sizes: Counter[str] = Counter()

    def best_prompt(self, start: str, rounds: int) -> str:
        from gepa.api import optimize

        self._class_sizes = Counter(item.label_outcome for item in self._trial(start, self._trace_ids))

        def is_over(state: Any) -> bool:
            is_perfect = not self._scorer.mistakes(self._of_the_best(state.program_candidates))
            has_stalled = self._rounds_in_vain >= _MOST_ROUNDS_IN_VAIN
            return bool(self._stopped) or state.i + 1 >= rounds or is_perfect or has_stalled

        roles: dict[str, Any] = dict.fromkeys(
            ("adapter", "candidate_selection_strategy", "batch_sampler", "logger"), self
        )
        stopper: Any = is_over
        found = optimize(
            {_PROMPT: start},
            self._trace_ids,
            stop_callbacks=stopper,
            skip_perfect_score=False,
            seed=self._seed,
            **roles,
        )
        if self._stopped:
            raise self._stopped
        return found.candidates[self._best(found.candidates)][_PROMPT]

    def evaluate(self, batch: Sequence[str], candidate: Mapping[str, str], capture_traces: bool = False) -> Any:
        """Each class weighs the same, so that the rare one is not traded for the common one."""
        from gepa.core.adapter import EvaluationBatch

        items = list(self._trial(candidate[_PROMPT], batch))
        mistaken = {item.trace_id for item in self._scorer.mistakes(items)}
        scores = [(item.trace_id not in mistaken) / self._class_sizes[item.label_outcome] for item in items]
        return EvaluationBatch([item.outcome for item in items], scores, items if capture_traces else None)

    def make_reflective_dataset(self, candidate: object, evaluated: Any, components: object) -> dict[str, Any]:
        return {_PROMPT: [{"item": item} for item in evaluated.trajectories]}

    def propose_new_texts(self, candidate: Mapping[str, str], shown: Any, components: object) -> dict[str, str]:
        if self._stopped:
            return {}
        self._round += 1
        try:
            revised = self._revise(candidate[_PROMPT], [one["item"] for one in shown[_PROMPT]], self._round)
        except Exception as error:  # GEPA would log it and carry on
            self._stopped = error
            return {}
        self._rounds_in_vain = 0 if revised else self._rounds_in_vain + 1
        return {_PROMPT: revised} if revised else {}

    def select_candidate_idx(self, state: Any) -> int:
        return self._best(state.program_candidates)

    def next_minibatch_ids(self, loader: object, state: Any) -> list[int]:
        """Mistakes, most of them in the weakest measure, and a few right answers that a revision must keep."""
        items = list(self._of_the_best(state.program_candidates))
        self._chance.shuffle(items)
        weakest, mistakes = self._scorer.hurting_the_weakest(items), self._scorer.mistakes(items)
        wrong = [item.trace_id for item in [*weakest[:_WEAKEST_SHOWN], *mistakes]]
        shown = list(dict.fromkeys(wrong))[:_MISTAKES_SHOWN]
        for label, _ in self._class_sizes.most_common(2):
            right = [item.trace_id for item in items if item.label_outcome == label and item.trace_id not in wrong]
            shown += right[:_RIGHT_OF_A_CLASS]
        return [self._trace_ids.index(trace_id) for trace_id in shown]

    def log(self, message: str) -> None:
        """GEPA's log quotes every prompt, and progress is shown elsewhere."""

    def _best(self, candidates: Sequence[Mapping[str, str]]) -> int:
        merits = [self._scorer.merit(self._trial(one[_PROMPT], self._trace_ids)) for one in candidates]
        return merits.index(max(merits))

    def _of_the_best(self, candidates: Sequence[Mapping[str, str]]) -> Sequence[Item]:
        return self._trial(candidates[self._best(candidates)][_PROMPT], self._trace_ids)
