"""The short cut of `plain`, in SQL, for a Parquet column whose type leaves no room for any other key.

Python alone takes several times as long on a million short traces. The steps are the same either way.
"""

from typing import Any

import duckdb

from judgeflow.traces.messages.columns import MAY_HOLD_CALLS
from judgeflow.traces.messages.missing_calls import WRAPS_CALLS

_CALL = "STRUCT(id VARCHAR, type VARCHAR, function STRUCT(name VARCHAR, arguments VARCHAR))"
_WIDEST = f"STRUCT(role VARCHAR, content VARCHAR, name VARCHAR, tool_call_id VARCHAR, tool_calls {_CALL}[])[]"
_IS_PLAIN = f"""CASE
    WHEN m.role = 'assistant' THEN m.tool_call_id IS NULL
        AND CASE WHEN m.content IS NULL THEN m.tool_calls NOT NULL
            ELSE left(m.content, 1) NOT IN ('', '[', '{{') AND NOT regexp_matches(m.content, 'call>|tool_calls=') END
        AND (m.tool_calls IS NULL OR (len(m.tool_calls) > 0 AND len(m.tool_calls) = list_unique([
            c.id FOR c IN m.tool_calls
            IF c.id <> '' AND c.function.name NOT IN ('', '{WRAPS_CALLS}') AND c.function.arguments NOT NULL
        ])))
    WHEN m.content IS NULL OR m.content ^@ '<' OR m.tool_calls NOT NULL THEN false
    WHEN m.role = 'tool' THEN m.tool_call_id <> ''
    ELSE m.role IN ('user', 'system') AND m.tool_call_id IS NULL
END"""
_STEPS = """list_concat(
    CASE WHEN m.content NOT NULL THEN [{
        role: m.role, kind: if(m.role = 'tool', 'tool_result', 'text'), content: m.content, tool_name: NULL::VARCHAR,
        tool_arguments: NULL::VARCHAR, tool_call_id: m.tool_call_id, is_error: false
    }] END,
    [{
        role: 'assistant', kind: 'tool_call', content: NULL::VARCHAR, tool_name: c.function.name,
        tool_arguments: c.function.arguments, tool_call_id: c.id, is_error: false
    } FOR c IN m.tool_calls]
)"""


def widened(column: str, sql_type: str) -> str | None:
    """SQL for the messages with every plain key. None if their type has any other."""
    is_plain = sql_type.startswith("STRUCT") and _fits(duckdb.sqltype(sql_type), duckdb.sqltype(_WIDEST))
    return f"{column}::{_WIDEST}" if is_plain else None


def read_typed(messages: str, otherwise: str) -> str:
    """For `widened` messages, what `read_in_sql` gives. `otherwise` is for a row that is not plain."""
    answered = f"[m.tool_call_id FOR m IN {messages} IF m.role = 'tool']"
    called = f"flatten([[c.id FOR c IN m.tool_calls] FOR m IN {messages}])"
    asked = f"[m.content FOR m IN {messages} IF m.role = 'user' AND m.content <> ''][1]"
    said = f"[m.content FOR m IN {messages} IF m.role = 'assistant' AND m.content <> ''][-1]"
    return f"""CASE
        WHEN len({messages}) > 0 AND NOT list_contains([({_IS_PLAIN}) IS TRUE FOR m IN {messages}], false)
            AND list_has_all({called}, {answered}) AND coalesce({", ".join(MAY_HOLD_CALLS)}) IS NULL
        THEN {{
            steps: flatten([{_STEPS} FOR m IN {messages}]), input: {asked}, output: {said}, hashed_input: {asked},
            hashed_output: {said}, is_list: true, is_partly_unread: false
        }}
        ELSE {otherwise}
    END"""


def _fits(given: Any, widest: Any) -> bool:
    if given.id != widest.id or given.id not in ("list", "struct"):
        return str(given) == str(widest)
    allowed = dict(widest.children)
    return all(name in allowed and _fits(child, allowed[name]) for name, child in given.children)
