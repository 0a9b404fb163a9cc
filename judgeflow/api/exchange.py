"""The methods that bring traces and verdicts in, and take verdicts out."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from judgeflow.api.base import Base, taking, taking_many
from judgeflow.schemas.options import (
    ConvertOptions,
    ExportVerdictsOptions,
    ImportVerdictsOptions,
    IngestOptions,
    IngestSourceOptions,
    PushVerdictsOptions,
)

if TYPE_CHECKING:
    from judgeflow.schemas import results


class Exchanging(Base):
    @taking_many(IngestOptions)
    def ingest(self, options: IngestOptions) -> results.Ingested:
        """Add traces, from a table or another tool's log.

        Fields: trace_id, time, group, input, output, reference, messages, system, state and attachments.
        Pairs have output_1, output_2, system_1 and system_2. Every other column is metadata.
        """
        from judgeflow.tasks.ingesting import ingest_files

        if options.dry_run:
            return ingest_files(self._open(), options)
        if self._prefect and all(isinstance(file, str | os.PathLike) for file in options.files):
            from judgeflow.flows import watching

            return self._launch(watching.ingest_given, replace(options, files=list(map(os.fspath, options.files))))
        with self._writing() as workspace:
            return ingest_files(workspace, options)

    @taking(IngestSourceOptions)
    def ingest_source(self, options: IngestSourceOptions) -> results.Ingested:
        """Add the new traces of a source that judgeflow.yaml names: files, Langfuse or MLflow."""
        from judgeflow.flows import watching

        return self._launch(watching.ingest, options)

    @taking(ImportVerdictsOptions)
    def import_verdicts(self, options: ImportVerdictsOptions) -> results.VerdictsImported:
        """Add the verdicts of a judge that ran elsewhere.

        Fields: trace_id, outcome, category, evidence, score and, for pairs, shown_first. An empty outcome is an error.
        """
        from judgeflow.exchange.answers import opened_answers
        from judgeflow.exchange.verdicts import OutsideJudge, import_verdicts

        judge = OutsideJudge(options.grader, options.revision, options.criterion)
        with opened_answers(options, options.map or {}) as answers, self._writing() as workspace:
            return import_verdicts(workspace, answers, judge)

    @taking(ExportVerdictsOptions)
    def export_verdicts(self, options: ExportVerdictsOptions) -> results.VerdictsExported:
        """Write verdicts to a file."""
        from judgeflow.exchange.export import export_verdicts

        return export_verdicts(self._open(), Path(options.file), options.grader, options.dataset, force=options.force)

    @taking(PushVerdictsOptions)
    def push_verdicts(self, options: PushVerdictsOptions) -> results.VerdictsPushed:
        """Attach stored verdicts to their traces in Langfuse, MLflow or an OTLP backend. A repeat adds no duplicate."""
        from judgeflow.flows import watching

        return self._launch(watching.push, options)

    @taking(ConvertOptions)
    def convert(self, options: ConvertOptions) -> results.Converted:
        """Turn the criteria of OpenAI's Evals API into grader files. Pass the map that ingest was given."""
        from judgeflow.exchange.convert.criteria import convert_criteria

        return convert_criteria(self._open(), Path(options.file), options.map or {})
