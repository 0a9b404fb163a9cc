"""The methods that bring data in and out."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from judgeflow.api.base import Base, PathLike
from judgeflow.project.workspace import Workspace
from judgeflow.schemas import results
from judgeflow.schemas.config import DEFAULT_CRITERION


class Data(Base):
    def ingest(
        self,
        *files: Any,
        dataset: str = "default",
        map: Mapping[str, str] | None = None,
        format: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
        allow_files: Sequence[PathLike] = (),
        human: str | None = None,
        judge: str | None = None,
        thresholds: Mapping[str, float] | None = None,
        values: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> results.Ingested:
        """Add traces from files, folders, globs, or Arrow, pandas or Polars tables. `map` gives a field's column."""
        from judgeflow.exchange.traces import Options, ingest_traces

        folders = [Path(folder) for folder in allow_files]
        options = Options(
            dataset,
            map or {},
            format,
            encoding,
            replace,
            dry_run,
            folders,
            human,
            judge,
            thresholds or {},
            values or {},
        )
        if dry_run:
            return ingest_traces(Workspace(self.path), files, options)
        return self._write(ingest_traces, files, options)

    def forget(self, *trace_ids: str) -> results.Forgotten:
        """Remove traces, and all text about them, from every file of the store. It cannot be undone."""
        from judgeflow.store.erasure import forget

        return self._write(forget, trace_ids)

    def ingest_source(self, source: str) -> results.Ingested:
        """Add the traces in the new files of a source that judgeflow.yaml names."""
        from judgeflow.flows import pipelines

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
        values: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> results.LabelsImported:
        """Add people's labels, or correct them. `values` gives the outcome for your own words or scale."""
        from judgeflow.labels.importing import import_labels
        from judgeflow.exchange.sheet import Answers
        from judgeflow.exchange.reading.files import File

        options = {"by": by, "sampling": sampling, "adjudicate": adjudicate, "again": again}
        answers = Answers(File.at(Path(file), encoding), map or {}, values or {})
        return self._write(import_labels, answers, criterion, **options)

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
        from judgeflow.exchange.export import export_labels

        return export_labels(Workspace(self.path), Path(file), criterion, history=history, force=force, sample=sample)

    def carry_labels(
        self, *, criterion: str = DEFAULT_CRITERION, from_rule: str | None = None
    ) -> results.LabelsCarried:
        """Declare an edit of the rule to be wording only, so that its labels count again."""
        from judgeflow.labels.carry import carry_labels

        return self._write(carry_labels, criterion, from_rule)

    def import_verdicts(
        self,
        file: PathLike,
        *,
        grader: str,
        revision: str | None = None,
        criterion: str | None = None,
        map: Mapping[str, str] | None = None,
        values: Mapping[str, str] | None = None,
        encoding: str | None = None,
    ) -> results.VerdictsImported:
        """Add the verdicts of a judge that ran elsewhere."""
        from judgeflow.exchange.sheet import Answers
        from judgeflow.exchange.verdicts import import_verdicts
        from judgeflow.exchange.reading.files import File

        answers = Answers(File.at(Path(file), encoding), map or {}, values or {})
        return self._write(import_verdicts, answers, grader, revision, criterion)

    def export_verdicts(
        self, file: PathLike, *, grader: str | None = None, dataset: str | None = None, force: bool = False
    ) -> results.VerdictsExported:
        """Write the verdicts of one version, or of every grader's present one, as Parquet, CSV, JSON Lines or JSON."""
        from judgeflow.exchange.export import export_verdicts

        return export_verdicts(Workspace(self.path), Path(file), grader, dataset, force=force)

    def convert(self, file: PathLike, *, map: Mapping[str, str] | None = None) -> results.Converted:
        """Write graders for the `testing_criteria` of an OpenAI eval. `map` is the one that `ingest` was given."""
        from judgeflow.exchange.convert.criteria import convert_criteria

        return convert_criteria(Workspace(self.path), Path(file), map or {})

    def maintain(self) -> results.Maintained:
        """Merge the store's small files, and delete those that nothing reads any more."""
        from judgeflow.flows import pipelines

        return self._launch(pipelines.maintain)
