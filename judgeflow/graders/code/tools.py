"""Constraints over the tool calls of a run."""

from judgeflow.graders.base import SqlGrader
from judgeflow.graders.code.trajectory import call_count, violations
from judgeflow.graders.scan import Check, Finding
from judgeflow.project.json_schema import compile_schema, read_schema
from judgeflow.project.sources import Sources
from judgeflow.schemas.checks import ToolsConfig


class Tools(SqlGrader[ToolsConfig]):
    config_model = ToolsConfig

    def __init__(self, config: ToolsConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._schemas = {tool: read_schema(schema, sources) for tool, schema in config.schemas.items()}

    def identity(self) -> dict[str, object]:
        return {"settings": self.settings("schemas"), "schema": self._schemas}

    def finding(self, check: Check) -> Finding:
        # With no messages, "no forbidden call" would be a pass that nobody checked.
        silent = check.let("CASE coalesce(len(steps), 0) WHEN 0 THEN true WHEN 1 THEN steps[1].role = 'system' END")
        check.error_if(silent, "missing_field", "'This trace has no messages.'")
        validators = {tool: compile_schema(schema, self.sources) for tool, schema in self._schemas.items()}
        broken = check.let(f"concat_ws(' ', {', '.join(violations(check, self.config, validators))})")
        kept = f"'No constraint is broken. Tool calls: ' || {call_count(check)} || '.'"
        return check.finding(f"{broken} = ''", f"CASE WHEN {broken} = '' THEN {kept} ELSE {broken} END")
