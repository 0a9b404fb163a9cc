"""Constraints over the tool calls of a run."""

from judgeflow.graders.base import SqlGrader
from judgeflow.graders.code.trajectory import call_count, violations
from judgeflow.graders.scan import Check, Finding
from judgeflow.project.json_schema import compile_schema, read_schema
from judgeflow.project.sources import Sources
from judgeflow.schemas.checks import ToolsConfig
from judgeflow.sql import literal
from judgeflow.traces.messages.columns import READER, UNREAD_NAME, read_in_sql

_MISREAD = literal(
    "An earlier judgeflow stored this trace, and did not read its messages whole. Ingest its file again with --replace."
)
_INCOMPLETE = literal(
    "Its log names spans or a continuation that it does not hold. Ingest all of its files together, with --replace."
)
# Who spoke, which tools were called, and which of them failed.
_OUTLINE = """[
    [x.role, x.kind, x.tool_name, x.is_error::VARCHAR] FOR x IN {}
    IF x.kind ^@ 'tool' OR (x.kind = 'text' AND x.role <> 'system' AND x.content <> '')
]"""


class Tools(SqlGrader[ToolsConfig]):
    config_model = ToolsConfig

    def __init__(self, config: ToolsConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._schemas = {tool: read_schema(schema, sources) for tool, schema in config.schemas.items()}

    def identity(self) -> dict[str, object]:
        return {"settings": self.settings("schemas"), "schema": self._schemas}

    def is_corrected(self) -> bool:
        return True

    def finding(self, check: Check) -> Finding:
        # With no messages, "no forbidden call" would be a pass that nobody checked.
        silent = check.let("CASE coalesce(len(steps), 0) WHEN 0 THEN true WHEN 1 THEN steps[1].role = 'system' END")
        check.error_if(silent, "missing_field", "'This trace has no messages.'")
        self._require_whole_reading(check)
        validators = {tool: compile_schema(schema, self.sources) for tool, schema in self._schemas.items()}
        broken = check.let(f"concat_ws(' ', {', '.join(violations(check, self.config, validators))})")
        kept = f"'No constraint is broken. Tool calls: ' || {call_count(check)} || '.'"
        return check.finding(f"{broken} = ''", f"CASE WHEN {broken} = '' THEN {kept} ELSE {broken} END")

    def _require_whole_reading(self, check: Check) -> None:
        """What was not understood may hold a call, so no constraint can be said to be kept."""
        is_old, steps = f"reader IS DISTINCT FROM {READER} AND messages IS NOT NULL", "steps"
        if check.scan.has(is_old):
            read = read_in_sql(check.scan.connection, "messages::VARCHAR")
            steps = check.let(f"CASE WHEN {is_old} THEN ({read}).steps ELSE steps END")
        ignored = f"[{', '.join(map(literal, self.config.ignore_unread))}]::VARCHAR[]"
        names = f"[{UNREAD_NAME.format(content='x.content')} FOR x IN {steps} IF x.kind = 'unread']"
        unread = check.let(
            f"""CASE WHEN list_contains([x.kind FOR x IN {steps}], 'unread')
                THEN [name FOR name IN {names} IF NOT list_contains({ignored}, name)][1] END"""
        )
        said = f"""'Part of its messages, "' || left({unread}, 60) || '", was not understood and may hold a call. '
            || 'If it holds none, list it under ignore_unread.'"""
        check.error_if(f"{unread} IN ('missing_spans', 'missing_trajectory')", "not_understood", _INCOMPLETE)
        check.error_if(f"{unread} IS NOT NULL", "not_understood", said)
        if steps != "steps":
            differs = f"{_OUTLINE.format(steps)} IS DISTINCT FROM {_OUTLINE.format('steps')}"
            check.error_if(f"{is_old} AND {differs}", "not_understood", _MISREAD)
