"""Graders made of other graders: stacks, whose stages run in order, and panels, which vote."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from judgeflow.graders.base import Evaluator, Grader, Member, Settings
from judgeflow.graders.load import load_member
from judgeflow.graders.pass_rule import Said, credit, decide
from judgeflow.project.sources import Sources
from judgeflow.schemas.stacks import PanelConfig, PassRule, StackConfig, Stage
from judgeflow.sql import literal


@dataclass(frozen=True)
class Ruling:
    """`blamed` is the member whose evidence or error explains it."""

    state: str
    said: str
    score: float | None = None
    blamed: str | None = None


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
        """From the members of the stages so far. A fail is final, whatever later stages would say."""

    @property
    def members(self) -> Sequence[Member]:
        return self._members

    def evaluate_with(self, evaluator: Evaluator) -> None:
        evaluator.stage_by_stage(self)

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

    def ruling(self, said: Mapping[str, Said]) -> Ruling:
        by_stage = [(s, {name: said.get(name, Said("skipped")) for name in s.checks}) for s in self.stages]
        reached = [(s, own, decide(s.rule, own)) for s, own in by_stage if s.checks[0] in said]
        credits = [credit(s.rule, own) for s, own in by_stage if decide(s.rule, own) != "not_applicable"]
        score = float(sum(credits) / len(credits)) if credits else None
        for wanted, word in (("fail", "Failed"), ("error", "No answer")):
            for stage, own, state in reached:
                if state == wanted:
                    names = [name for name, one in own.items() if one.state == wanted]
                    why = ", ".join(names) or "the weighted score is too low"
                    return Ruling(state, f"{word} at stage {stage.name}: {why}.", score, next(iter(names), None))
        return Ruling("pass", "Passed every stage.", score) if credits else Ruling("not_applicable", "")


class Panel(Composite[PanelConfig]):
    config_model = PanelConfig
    takes_a_category = True

    @property
    def stages(self) -> Sequence[Stage]:
        return [Stage(name="panel", checks=self.config.judges)]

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
