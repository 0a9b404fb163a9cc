"""One item of a rubric as a grader of its own, so that it can be calibrated. It makes no call of its own."""

from collections.abc import Sequence

from judgeflow.graders.base import Grader, Member
from judgeflow.graders.load import load_member
from judgeflow.project.sources import Sources
from judgeflow.schemas.graders import GraderConfig


class RubricItemGrader(Grader[GraderConfig]):
    config_model = GraderConfig

    def __init__(self, config: GraderConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        rubric, _, self.item = self.name.rpartition(".")
        self.rubric = load_member(sources, rubric)

    def identity(self) -> dict[str, object]:
        return {"rubric": self.rubric.version, "item": self.item}

    @property
    def needs_trust(self) -> bool:
        return False  # a release leans on the rubric

    @property
    def members(self) -> Sequence[Member]:
        return [Member(self.item, self.rubric)]
