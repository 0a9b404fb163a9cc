"""Constraints over the tool calls of a run."""

from judgeflow.graders.scan import Finding, Probe
from judgeflow.graders.code.trajectory import call_count, violations
from judgeflow.graders.base import SqlGrader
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

    def finding(self, probe: Probe) -> Finding:
        # With no messages, "no forbidden call" would be a pass that nobody checked.
        silent = probe.let("CASE coalesce(len(steps), 0) WHEN 0 THEN true WHEN 1 THEN steps[1].role = 'system' END")
        probe.error_if(silent, "missing_field", "'This trace has no messages.'")
        validators = {tool: compile_schema(schema, self.sources) for tool, schema in self._schemas.items()}
        broken = probe.let(f"concat_ws(' ', {', '.join(violations(probe, self.config, validators))})")
        kept = f"'No constraint is broken. Tool calls: ' || {call_count(probe)} || '.'"
        return probe.finding(f"{broken} = ''", f"CASE WHEN {broken} = '' THEN {kept} ELSE {broken} END")
