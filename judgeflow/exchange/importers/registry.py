"""Choosing an importer by a file's content."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.exchange.importers.base import Importer, Record
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import records
from judgeflow.project.plugins import Registry

TABLE = "table"
IMPORTERS = Registry(
    "judgeflow.importers",
    {
        "atif": "judgeflow.exchange.importers.atif:Atif",
        "braintrust": "judgeflow.exchange.importers.braintrust:Braintrust",
        "claude-code": "judgeflow.exchange.importers.claude_code:ClaudeCode",
        "codex": "judgeflow.exchange.importers.codex:Codex",
        "deepeval": "judgeflow.exchange.importers.deepeval:Deepeval",
        "inspect": "judgeflow.exchange.importers.inspect_ai:InspectLog",
        "label-studio": "judgeflow.exchange.importers.label_studio:LabelStudio",
        "langfuse": "judgeflow.exchange.importers.langfuse:Langfuse",
        "langsmith": "judgeflow.exchange.importers.langsmith:Langsmith",
        "mlflow": "judgeflow.exchange.importers.mlflow:Mlflow",
        "otel": "judgeflow.exchange.importers.otel:OpenTelemetry",
        "promptfoo": "judgeflow.exchange.importers.promptfoo:Promptfoo",
        "scout": "judgeflow.exchange.importers.inspect_ai:ScoutTranscripts",
        "swe-agent": "judgeflow.exchange.importers.swe_agent:SweAgent",
    },
)
_SAME_IMPORTER = {"agent-sdk": "claude-code", "openinference": "otel"}
_RECORDS_LOOKED_AT = 20


class Formats:
    """The importers, loaded once for all the files of a command."""

    def __init__(self) -> None:
        self.importers: dict[str, Importer] = {name: IMPORTERS[name]() for name in IMPORTERS.names()}

    def named(self, chosen: str) -> str:
        name, known = _SAME_IMPORTER.get(chosen.lower(), chosen.lower()), [TABLE, *self.importers]
        if name not in known:
            raise JudgeflowError(f'There is no format "{chosen}". {suggest(chosen, known)}')
        return name

    def of(self, file: File, own_columns: Collection[str] = ()) -> str:
        """A user who names `own_columns` of a log, which converting it would lose, means to read it as a table."""
        first = []
        if file.container == "zip":
            with file.archive() as archive:
                first = [{"members": archive.namelist()}]
        else:
            with suppress(JudgeflowError):  # reading it as a table says what is wrong
                first = [record for _, record in islice(records(file, Problems()), _RECORDS_LOOKED_AT)]
        return self.of_records(first, own_columns)

    def of_records(self, first: Sequence[Record], own_columns: Collection[str]) -> str:
        name = next((name for name, one in self.importers.items() if first and one.recognises(first)), TABLE)
        if name != TABLE and (named := {re.split(r"[.\[]", column)[0] for column in own_columns} & first[0].keys()):
            return name if self.importers[name].keeps(named) else TABLE
        return name
