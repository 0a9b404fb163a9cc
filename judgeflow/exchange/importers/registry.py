"""Choosing an importer by a file's content."""

from contextlib import suppress
from itertools import islice

from judgeflow.errors import JudgeflowError, suggest
from judgeflow.exchange.reading.files import File
from judgeflow.exchange.reading.problems import Problems
from judgeflow.exchange.reading.records import records
from judgeflow.project.plugins import Registry

TABLE = "table"
IMPORTERS = Registry(
    "judgeflow.importers",
    {
        "atif": "judgeflow.exchange.importers.atif:Atif",
        "claude-code": "judgeflow.exchange.importers.claude_code:ClaudeCode",
        "inspect": "judgeflow.exchange.importers.inspect_ai:InspectLog",
        "langfuse": "judgeflow.exchange.importers.langfuse:Langfuse",
        "otel": "judgeflow.exchange.importers.otel:OpenTelemetry",
        "promptfoo": "judgeflow.exchange.importers.promptfoo:Promptfoo",
        "scout": "judgeflow.exchange.importers.inspect_ai:ScoutTranscripts",
    },
)
_SAME_IMPORTER = {"agent-sdk": "claude-code", "openinference": "otel"}
_RECORDS_LOOKED_AT = 20


def format_of(file: File, chosen: str | None) -> str:
    if chosen:
        if (name := _SAME_IMPORTER.get(chosen.lower(), chosen.lower())) not in (known := [TABLE, *IMPORTERS.names()]):
            raise JudgeflowError(f'There is no format "{chosen}". {suggest(chosen, known)}')
        return name
    first = []
    if file.container == "zip":
        with file.archive() as archive:
            first = [{"members": archive.namelist()}]
    else:
        with suppress(JudgeflowError):  # reading it as a table says what is wrong
            first = [record for _, record in islice(records(file, Problems()), _RECORDS_LOOKED_AT)]
    return next((name for name in IMPORTERS.names() if first and IMPORTERS[name]().recognises(first)), TABLE)
