"""One item of a rubric as a grader of its own, so that it can be calibrated. It makes no call of its own."""

from collections.abc import Sequence

from judgeflow.graders.base import DerivedGrader, Member
from judgeflow.graders.load import load_member
from judgeflow.graders.scan import Finding
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import GraderConfig
from judgeflow.sql import literal


class RubricItemGrader(DerivedGrader[GraderConfig]):
    config_model = GraderConfig

    def __init__(self, config: GraderConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        rubric, _, self.item = self.name.rpartition(".")
        self.rubric = load_member(sources, rubric)

    def finding(self) -> Finding:
        shape = literal('[{"name": "VARCHAR", "outcome": "VARCHAR", "evidence": "VARCHAR"}]')
        item = f"list_filter(from_json(details -> 'items', {shape}), lambda i: i.name = {literal(self.item)})[1]"
        return Finding(
            state=f"coalesce({item}.outcome, outcome, status)",
            said=f"coalesce({item}.evidence, error)",
            cause=f"if({item} IS NULL, error_cause, 'unsure')",
        )

    def identity(self) -> dict[str, object]:
        return {"rubric": self.rubric.version, "item": self.item}

    @property
    def needs_trust(self) -> bool:
        return False  # a release leans on the rubric

    @property
    def members(self) -> Sequence[Member]:
        return [Member(self.item, self.rubric)]
