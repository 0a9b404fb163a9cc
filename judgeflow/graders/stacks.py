"""Graders made of other graders: stacks, whose stages run in order, and panels, which vote."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from judgeflow.graders.base import Cause, Grader, Member, Settings, Ways
from judgeflow.graders.load import load_member
from judgeflow.graders.pass_rule import Said, credit, decide
from judgeflow.project.sources import Sources
from judgeflow.schemas.stacks import PanelConfig, PassRule, StackConfig, Stage
from judgeflow.sql import literal


@dataclass(frozen=True)
class Ruling:
    """`blamed` is the member whose evidence or error explains it. If it `is_final`, no later stage is run."""

    state: str
    said: str
    score: float | None = None
    blamed: str | None = None
    is_final: bool = False


class Composite(Grader[Settings]):
    score_range = (0.0, 1.0)
    takes_a_category: ClassVar[bool] = False  # the commonest among the members that agree with it

    def __init__(self, config: Settings, sources: Sources) -> None:
        super().__init__(config, sources)
        self._members = [
            Member(stage.name, load_member(sources, name)) for stage in self.stages for name in stage.checks
        ]
        for member in self._members:
            if member.grader.sources.criterion(member.grader.config.criterion).pairwise:
                raise sources.error(f"{member.grader.name} compares pairs, so it has no pass or fail to combine.")

    @property
    @abstractmethod
    def stages(self) -> Sequence[Stage]: ...

    @abstractmethod
    def ruling(self, said: Mapping[str, Said]) -> Ruling:
        """From the members of the stages so far."""

    @property
    def members(self) -> Sequence[Member]:
        return self._members

    def evaluate_with(self, ways: Ways) -> None:
        ways.stage_by_stage(self)

    def details(self, said: Mapping[str, Said]) -> str:
        names = (member.grader.name for member in self._members)
        return json.dumps({"checks": {name: said[name].state if name in said else "skipped" for name in names}})

    def part_outcomes(self) -> dict[str, str]:
        return {one.grader.name: f"(details -> 'checks') ->> {literal(one.grader.name)}" for one in self._members}

    def identity(self) -> dict[str, object]:
        versions = {f"member {member.grader.name}": member.grader.version for member in self._members}
        return {"pass rule": self.settings(), **versions}


class Stack(Composite[StackConfig]):
    config_model = StackConfig

    @property
    def stages(self) -> Sequence[Stage]:
        return self.config.stages

    @property
    def scored_members(self) -> Sequence[str]:
        return [name for stage in self.stages if stage.decides == "fail" for name in stage.checks]

    @property
    def can_pass_early(self) -> bool:
        return any(stage.decides == "pass" for stage in self.stages)

    def ruling(self, said: Mapping[str, Said]) -> Ruling:
        return rule_on(self.stages, said)

    def causes(self) -> list[Cause]:
        """Those of the last stage that was reached. An earlier one may have let a failed check go."""
        said, graders = self.part_outcomes(), {one.grader.name: one.grader for one in self.members}
        is_last = [*(f"({said[stage.checks[0]]}) = 'skipped'" for stage in self.stages[1:]), "true"]
        return [
            Cause(name, f"({said[name]}) = 'fail' AND {ends_here}", graders[name])
            for stage, ends_here in zip(self.stages, is_last, strict=True)
            for name in stage.checks
        ]


@dataclass(frozen=True)
class _StageResult:
    stage: Stage
    said: Mapping[str, Said]

    @property
    def state(self) -> str:
        return decide(self.stage.rule, self.said)

    def ruling(self, score: float | None, *, is_final: bool) -> Ruling:
        state = self.state
        names = [name for name, one in self.said.items() if one.state == state]
        word = {"pass": "Passed", "fail": "Failed", "error": "No answer"}[state]
        why = ", ".join(names) or f"the weighted score is {'high enough' if state == 'pass' else 'too low'}"
        return Ruling(state, f"{word} at stage {self.stage.name}: {why}.", score, next(iter(names), None), is_final)


def rule_on(stages: Sequence[Stage], said: Mapping[str, Said]) -> Ruling:
    """An error where a trace could have failed keeps it from passing. One where it could only have passed is let go.

    Otherwise that stage's errors would void the later stages' fails and keep their passes, which inflates a pass rate.
    """
    results = [_StageResult(one, {name: said.get(name, Said("skipped")) for name in one.checks}) for one in stages]
    reached = [one for one in results if one.stage.checks[0] in said]
    deciding = next((one for one in reached if one.state == one.stage.decides), None)
    passed_on = reached[: reached.index(deciding)] if deciding else reached
    outcome = deciding.state if deciding else "pass"
    # A stage that could only have passed a trace, and did not, holds nothing against it.
    if deciding and outcome == "pass":
        scored = [*(one for one in passed_on if one.stage.decides == "fail"), deciding]
    else:
        scored = [one for one in results if one.stage.decides == "fail"]
    credits = [credit(one.stage.rule, one.said) for one in scored if one.state != "not_applicable"]
    score = float(sum(credits) / len(credits)) if credits else None
    in_doubt = (one for one in passed_on if (one.state, one.stage.decides, outcome) == ("error", "fail", "pass"))
    if explaining := next(in_doubt, deciding):
        return explaining.ruling(score, is_final=deciding is not None)
    not_passed = [one for one in reached if one.state in ("fail", "error")]
    if credits:
        return Ruling("pass", "Passed every stage that could fail it." if not_passed else "Passed every stage.", score)
    # No other stage applies. Leaving these out, while those that passed early count, would inflate a pass rate.
    if last_word := next((one for one in not_passed if one.state == "fail"), next(iter(not_passed), None)):
        return last_word.ruling(float(credit(last_word.stage.rule, last_word.said)), is_final=False)
    return Ruling("not_applicable", "")


class Panel(Composite[PanelConfig]):
    config_model = PanelConfig
    takes_a_category = True

    @property
    def stages(self) -> Sequence[Stage]:
        return [Stage(name="panel", checks=self.config.judges)]

    @property
    def scored_members(self) -> Sequence[str]:
        return () if self.config.on_error == "abstain" else self.config.judges

    def ruling(self, said: Mapping[str, Said]) -> Ruling:
        config = self.config
        errors = [name for name, one in said.items() if one.state == "error"]
        silent = ("not_applicable", "error") if config.on_error == "abstain" else ("not_applicable",)
        voting = {name: one for name, one in said.items() if one.state not in silent}
        needed = {"majority": len(voting) // 2 + 1, "all": len(voting), "any": 1}[config.vote]
        state = decide(PassRule(at_least=needed), voting)
        if errors and (config.on_error == "error" or not voting):
            state = "error"
        votes = ", ".join(f"{name} {one.state}" for name, one in said.items())
        blamed = next((name for name, one in said.items() if one.state == state), None)
        return Ruling(state, f"Votes: {votes}.", float(credit(PassRule(), voting)), blamed)
