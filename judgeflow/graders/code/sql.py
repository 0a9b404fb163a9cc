"""A user's own SQL expression."""

from judgeflow.errors import shorten
from judgeflow.graders.base import SqlGrader
from judgeflow.graders.scan import Check, Finding
from judgeflow.schemas.checks import SqlConfig
from judgeflow.sql import literal


class Sql(SqlGrader[SqlConfig]):
    config_model = SqlConfig

    def finding(self, check: Check) -> Finding:
        holds = check.condition(self.config.expression, "expression")
        message = "The expression is NULL or fails on this trace. Use coalesce if a missing value has a meaning."
        check.error_if(f"{holds} IS NULL", "exception", literal(message))
        return check.finding(holds, f"{literal(shorten(self.config.expression, 120))} || ' is ' || {holds} || '.'")
