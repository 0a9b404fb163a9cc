"""The methods that bring data in and out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from judgeflow.api.base import Base, PathLike
from judgeflow.convert.criteria import convert_criteria
from judgeflow.flows import pipelines
from judgeflow.ingest.carry import carry_labels
from judgeflow.ingest.export import export_labels, export_verdicts
from judgeflow.ingest.labels import import_labels
from judgeflow.ingest.traces import ingest_traces
from judgeflow.ingest.verdicts import import_verdicts
from judgeflow.project.workspace import Workspace
from judgeflow.schemas import results
from judgeflow.schemas.config import DEFAULT_CRITERION


class Data(Base):
    def ingest(
        self,
        *files: PathLike,
        dataset: str = "default",
        map: Mapping[str, str] | None = None,
        replace: bool = False,
        allow_files: Sequence[PathLike] = (),
    ) -> results.Ingested:
        """Add traces from Parquet, JSON Lines, JSON or CSV. `map` gives the column for a field."""
        paths, folders = ([Path(path) for path in given] for given in (files, allow_files))
        return self._write(ingest_traces, paths, dataset, map or {}, replace=replace, allow_files=folders)

    def ingest_source(self, source: str) -> results.Ingested:
        """Add the traces in the new files of a source that judgeflow.yaml names."""
        return self._launch(pipelines.ingest, source=source)

    def import_labels(
        self,
        file: PathLike,
        *,
        criterion: str = DEFAULT_CRITERION,
        map: Mapping[str, str] | None = None,
        by: str | None = None,
        sampling: str | None = None,
        adjudicate: bool = False,
        again: bool = False,
    ) -> results.LabelsImported:
        """Add people's labels, or correct them."""
        options = {"by": by, "sampling": sampling, "adjudicate": adjudicate, "again": again}
        return self._write(import_labels, Path(file), criterion, map or {}, **options)

    def export_labels(
        self,
        file: PathLike,
        *,
        criterion: str = DEFAULT_CRITERION,
        history: bool = False,
        force: bool = False,
        sample: str | None = None,
    ) -> results.LabelsExported:
        """Write labels, or a blank sheet for a drawn `sample`, as xlsx, CSV, JSON Lines, JSON or Parquet."""
        return export_labels(Workspace(self.path), Path(file), criterion, history=history, force=force, sample=sample)

    def carry_labels(
        self, *, criterion: str = DEFAULT_CRITERION, from_rule: str | None = None
    ) -> results.LabelsCarried:
        """Declare an edit of the rule to be wording only, so that its labels count again."""
        return self._write(carry_labels, criterion, from_rule)

    def import_verdicts(
        self,
        file: PathLike,
        *,
        grader: str,
        revision: str | None = None,
        criterion: str | None = None,
        map: Mapping[str, str] | None = None,
    ) -> results.VerdictsImported:
        """Add the verdicts of a judge that ran elsewhere."""
        return self._write(import_verdicts, Path(file), grader, map or {}, revision, criterion)

    def export_verdicts(
        self, file: PathLike, *, grader: str | None = None, dataset: str | None = None, force: bool = False
    ) -> results.VerdictsExported:
        """Write the verdicts of one version, or of every grader's present one, as Parquet, CSV, JSON Lines or JSON."""
        return export_verdicts(Workspace(self.path), Path(file), grader, dataset, force=force)

    def convert(self, file: PathLike, *, map: Mapping[str, str] | None = None) -> results.Converted:
        """Write graders for the `testing_criteria` of an OpenAI eval. `map` is the one that `ingest` was given."""
        return convert_criteria(Workspace(self.path), Path(file), map or {})

    def maintain(self) -> results.Maintained:
        """Merge the store's small files, and delete those that nothing reads any more."""
        return self._launch(pipelines.maintain)
