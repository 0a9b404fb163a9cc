"""One pass over traces that works out the verdicts of any number of checks."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import duckdb

from judgeflow.errors import JudgeflowError, shorten
from judgeflow.sql import Connection, literal

_A_STEP = re.compile(r"\b_\d+\b")


class Scan:
    """Named steps over `traces`, a FROM clause in the columns of `TraceRow`.

    A step that two checks share is worked out once.
    """

    def __init__(self, connection: Connection, traces: str) -> None:
        self.connection, self.traces = connection, traces
        self._steps: dict[str, str] = {}

    def let(self, sql: str) -> str:
        return sql if sql.isidentifier() else self._steps.setdefault(sql, f"_{len(self._steps)}")

    def constant(self, sql: str) -> Any:
        """Worked out now, and not for every trace."""
        return self.connection.sql(f"SELECT {sql}").fetchall()[0][0]

    def has(self, condition: str) -> bool:
        """Whether any of the traces meets it."""
        return bool(self.constant(f"EXISTS (SELECT 1 FROM {self.traces} WHERE {condition})"))

    def with_steps(self) -> str:
        """A FROM clause of the traces, with every step as a column."""
        # In as few layers as their order allows, since each layer copies every column of those below.
        depths: dict[str, int] = {}
        layers = defaultdict(list)
        for sql, name in self._steps.items():
            depths[name] = 1 + max((depths.get(used, 0) for used in _A_STEP.findall(sql)), default=0)
            layers[depths[name]].append(f"{sql} AS {name}")
        source = self.traces
        for depth in sorted(layers):
            source = f"(SELECT *, {', '.join(layers[depth])} FROM {source})"
        return source


@dataclass(frozen=True)
class Finding:
    """SQL for a verdict. `state` is pass, fail, error or not_applicable; `said` is the evidence or the error."""

    state: str
    said: str
    cause: str


class Check:
    """One grader's part in a scan. Its early exits apply in the order that they were added."""

    def __init__(self, scan: Scan, refuse: Callable[[str], JudgeflowError], when: str | None) -> None:
        self.scan = scan
        self.let = scan.let
        self.refuse = refuse
        self._exits: list[tuple[str, str, str, str]] = []
        if when:
            applies = self.condition(when, "when")
            self.error_if(f"TRY(({when}\n) IS NULL) IS NULL", "exception", literal("`when` failed on this trace."))
            self._exits.append((f"{applies} IS NOT TRUE", "'not_applicable'", "NULL", "NULL"))

    def error_if(self, condition: str, cause: str, message: str) -> None:
        self._exits.append((condition, "'error'", message, literal(cause)))

    def fail_if(self, condition: str, evidence: str) -> None:
        self._exits.append((condition, "'fail'", evidence, "NULL"))

    def condition(self, expression: str, key: str) -> str:
        """A user's expression. It is NULL for a trace on which it raises."""
        if hint := dotted_metadata(expression):
            raise self.refuse(f"{key}: {hint}")
        try:
            duckdb.SQLExpression(expression)  # one expression, so that it cannot close our parenthesis
            sql = f"TRY(({expression}\n))"
            [sql_type] = self.scan.connection.sql(f"SELECT {sql} FROM {self.scan.traces}").types
        except duckdb.Error as error:
            problem = str(error).partition("\nLINE")[0]
            if "TRY" in problem:
                problem = "it may depend on its own trace only: no subquery and no chance. `steps` is a list."
            raise self.refuse(f"{key} cannot be used: {shorten(problem, 300)}") from error
        if str(sql_type) != "BOOLEAN":
            raise self.refuse(f"{key} gives {sql_type}. Make it true or false, such as with a comparison.")
        return self.let(sql)

    def finding(self, passed: str | None = None, evidence: str = "NULL") -> Finding:
        """With no `passed`, the state is NULL unless an exit applies, and Python decides."""
        state = f"CASE WHEN {passed} THEN 'pass' ELSE 'fail' END" if passed else "NULL"
        cases = [*self._exits, ("true", state, evidence, "NULL")]

        def case(column: int) -> str:
            branches = " ".join(f"WHEN {branch[0]} THEN {branch[column]}" for branch in cases)
            return self.let(f"(CASE {branches} END)::VARCHAR")

        return Finding(case(1), case(2), case(3))


def dotted_metadata(expression: str) -> str | None:
    """In SQL, `metadata.topic` is JSON with its quotes on, and compares wrongly without complaint."""
    found = re.search(r"\bmetadata\.(\w+)", re.sub(r"'[^']*'", "", expression))
    return f"in SQL, write {found[0]} as (metadata->>'{found[1]}')." if found else None


def quoted(text: str, width: int = 80) -> str:
    """SQL that quotes a value in evidence."""
    return f"""'"' || CASE WHEN strlen({text}) <= {width} THEN {text}
        WHEN length({text}) <= {width} THEN {text} ELSE left({text}, {width}) || '…' END || '"'"""
