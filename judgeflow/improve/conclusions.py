"""How a search ended, and that as a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from judgeflow.engine.run import Run
from judgeflow.engine.summary import spending
from judgeflow.graders.base import AnyGrader
from judgeflow.improve.edits import as_diff
from judgeflow.improve.tuning_set import TuningSet
from judgeflow.providers.prices import total_cost
from judgeflow.render.wording import command, sentences, words
from judgeflow.schemas.decisions import Action, NextStep, Reason, Why
from judgeflow.schemas.proposals import Edit
from judgeflow.schemas.results import Conclusion, HeldOut, Improved, PeopleAndGrader, Saving, SecondLook


@dataclass
class SearchEnd:
    conclusion: Conclusion
    reason: Reason
    proposal: str | None = None
    edit: Edit | None = None
    step: NextStep | None = None
    tried: int = 0
    held_out: HeldOut | None = None
    saving: Saving | None = None
    people: PeopleAndGrader | None = None
    second_look: list[SecondLook] = field(default_factory=list)
    planned_calls: int = 0
    estimated_cost_usd: float | None = None
    notes: list[Reason] = field(default_factory=list)

    @classmethod
    def planned(cls, calls: int, costs: Sequence[tuple[float | None, int]], notes: list[Reason]) -> "SearchEnd":
        """`costs` are amounts, each with how often it may be paid."""
        total = total_cost([None if cost is None else cost * times for cost, times in costs])
        reason = Reason(Why.SEARCH_PLANNED, calls=calls, cost=total)
        return cls("planned", reason, planned_calls=calls, estimated_cost_usd=total, notes=notes)


def as_result(run: Run, grader: AnyGrader, tuning: TuningSet, goal: str, ending: SearchEnd) -> Improved:
    with run.workspace.snapshot() as snapshot:
        spent = spending(snapshot, run.run_id)
    weighed = [Reason(Why.REWEIGHTED)] if ending.held_out and set(tuning.weights.values()) != {1} else []
    step = NextStep(Action.ACCEPT, subject=ending.proposal) if ending.proposal else ending.step
    return Improved(
        **{name: value for name, value in vars(ending).items() if name not in ("reason", "notes")},
        grader=grader.name,
        version=grader.version,
        goal=goal,
        reason=words(ending.reason),
        diff=as_diff(ending.edit.files) if ending.edit else "",
        searched=len(tuning.searched),
        calls=ending.planned_calls or spent["calls"],
        cost_usd=spent["cost_usd"],
        notes=list(dict.fromkeys(sentences([*ending.notes, *weighed]))),
        next=command(step) if step else "",
    )
