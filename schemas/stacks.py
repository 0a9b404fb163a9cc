"""Graders made of other graders, and the rules that combine their answers."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from judgeflow.schemas.config import AnyCase, Config, Outcome, Several
from judgeflow.schemas.graders import GraderConfig


class PassRule(Config):
    """With no key set, all must pass."""

    must_have: Several = Field(default=[], description="Each of these must pass")
    at_least: int | None = Field(default=None, ge=0, description="How many of the rest must pass")
    weights: dict[str, Annotated[float, Field(ge=0)]] = Field(
        default={}, description="The weight of each score. One that is not listed weighs 1"
    )
    threshold: float | None = Field(default=None, ge=0, le=1, description="Least weighted mean of the scores")

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        if self.weights and self.threshold is None:
            raise ValueError("weights need a threshold, from 0 to 1")
        if self.at_least is not None and self.threshold is not None:
            raise ValueError("give at_least or threshold, not both")
        if self.must_have and self.at_least is None and self.threshold is None:
            raise ValueError("say how many of the rest must pass, with at_least; 0 is allowed")
        return self

    def check_against(self, names: Sequence[str]) -> None:
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f'"{name}" is listed twice')
        for name in [*self.must_have, *self.weights]:
            if name not in names:
                raise ValueError(f'pass names "{name}", which is not one of {", ".join(names)}')
        if (self.at_least or 0) > (rest := len(set(names) - set(self.must_have))):
            raise ValueError(f"at_least is {self.at_least}, and there are {rest} besides the must-haves")
        if not any(self.weights.get(name, 1) for name in names):
            raise ValueError("every weight is 0")


Rule = Annotated[PassRule, BeforeValidator(lambda value: {} if str(value).lower() == "all" else value)]
RULE_FIELD = Field(default=PassRule(), alias="pass", description="The pass rule. Default: all")


class Stage(Config):
    name: str = Field(description="What verdicts call the stage")
    checks: Several = Field(min_length=1, description="Names of graders")
    rule: Rule = RULE_FIELD
    decides: Annotated[Outcome, AnyCase] = Field(
        default="fail", description="The outcome that ends the stack here. With the other, a trace goes on"
    )

    @model_validator(mode="after")
    def _fits(self) -> Self:
        self.rule.check_against(self.checks)
        return self


class StackConfig(GraderConfig):
    stages: list[Stage] = Field(min_length=1, description="In order. A trace that one decides skips the rest")

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        PassRule().check_against([name for stage in self.stages for name in stage.checks])
        PassRule().check_against([stage.name for stage in self.stages])
        if self.stages[-1].decides == "pass":
            raise ValueError("the last stage has `decides: pass`, so nothing could fail. Add a stage after it")
        return self


class PanelConfig(GraderConfig):
    judges: list[str] = Field(min_length=2, description="Names of graders")
    vote: Annotated[Literal["majority", "all", "any"], AnyCase] = Field(
        default="majority", description="`majority` (more than half), `all` or `any`"
    )
    on_error: Annotated[Literal["decisive", "abstain", "error"], AnyCase] = Field(
        default="decisive",
        description="A judge's error is the panel's if its vote could be `decisive`, never (`abstain`), or always",
    )

    @model_validator(mode="after")
    def _each_once(self) -> Self:
        PassRule().check_against(self.judges)
        return self
