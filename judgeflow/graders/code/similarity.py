"""How much the text resembles the reference, against a threshold."""

from collections.abc import Iterator
from contextlib import contextmanager

from judgeflow.errors import shorten
from judgeflow.graders.base import ComputingGrader, Grade
from judgeflow.graders.code.fields import references, subject
from judgeflow.graders.code.metrics import DEFAULT_MODELS, open_metric
from judgeflow.graders.scan import Check
from judgeflow.providers.calling import Allowance
from judgeflow.schemas.checks import SimilarityConfig
from judgeflow.schemas.records import Answer
from judgeflow.sql import Row


class Similarity(ComputingGrader[SimilarityConfig]):
    config_model = SimilarityConfig
    needs_trust_by_default = True

    @property
    def score_range(self) -> tuple[float, float]:
        return (1.0, 0.0) if self.config.less_is_better else (0.0, 1.0)

    def identity(self) -> dict[str, object]:
        model = (
            self.sources.fingerprint(self.model) if self.model and self.sources.is_folder(self.model) else self.model
        )
        return {"settings": self.settings("model"), "model": model}

    @property
    def model(self) -> str | None:
        return self.config.model or DEFAULT_MODELS.get(self.config.metric)

    def needs_processes(self, traces: int) -> bool:
        """A model uses every core already."""
        return self.model is None and super().needs_processes(traces)

    def reads(self, check: Check) -> dict[str, str]:
        return {"wanted": references(check, self.config), "text": subject(check, self.config)}

    @contextmanager
    def open(self, allowance: Allowance) -> Iterator[Grade]:
        config = self.config
        metric = open_metric(config, self.sources.path(""))

        def grade(row: Row) -> Answer:
            # Rounded, so that identical texts reach a threshold of 1.
            scores = [(round(metric(row["text"], wanted), 6), wanted) for wanted in row["wanted"]]
            score, nearest = min(scores) if config.less_is_better else max(scores)
            passed = score <= config.threshold if config.less_is_better else score >= config.threshold
            evidence = (
                f'{config.metric} is {score:g} against "{shorten(nearest)}"; the threshold is {config.threshold:g}.'
            )
            return Answer("pass" if passed else "fail", evidence, score=score)

        yield grade
