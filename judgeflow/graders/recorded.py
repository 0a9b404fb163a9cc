"""Verdicts that were given elsewhere and imported."""

from judgeflow.graders.base import Grader, Ways
from judgeflow.schemas.graders import RecordedConfig


class Recorded(Grader[RecordedConfig]):
    config_model = RecordedConfig
    needs_trust_by_default = True
    compares_pairs = None
    is_imported = True

    def evaluate_with(self, ways: Ways) -> None:
        """A trace that the import did not cover stays without a verdict."""

    def identity(self) -> dict[str, object]:
        # With no content to hash, the name is all that tells two outside judges apart.
        return {"revision": [self.name, self.config.revision]}
