"""A user's own SQL expression."""

from judgeflow.graders.scan import Finding, Probe
from judgeflow.errors import shorten
from judgeflow.graders.base import SqlGrader
from judgeflow.schemas.checks import SqlConfig
from judgeflow.sql import literal


class Sql(SqlGrader[SqlConfig]):
    config_model = SqlConfig

    def finding(self, probe: Probe) -> Finding:
        holds = probe.condition(self.config.expression, "expression")
        message = "The expression is NULL or fails on this trace. Use coalesce if a missing value has a meaning."
        probe.error_if(f"{holds} IS NULL", "exception", literal(message))
        return probe.finding(holds, f"{literal(shorten(self.config.expression, 120))} || ' is ' || {holds} || '.'")
