"""Synthetic agent runs: a 528-byte output and 8 tool calls each."""

import duckdb


def write_traces(path, count, first=0):
    duckdb.execute(
        f"""
        COPY (
            SELECT 't' || n AS trace_id, 'Refund order ORD-' || (100000 + n % 900000) || ', please.' AS input,
                if(n % 10 = 0, 'Sorry. ', 'The refund for ORD-' || (100000 + n % 900000) || ' is on its way. ')
                    || array_to_string([md5((n * 15 + i)::VARCHAR) FOR i IN range(15)], ' ') AS output,
                'refund' AS reference,
                [{{role: 'assistant', tool_calls: [
                    {{id: 'c' || i, function: {{
                        name: ['verify_identity', 'search', 'read', 'issue_refund', 'delete_user'][1 + if(n % 50 = i,
                            4, i // 2)],
                        arguments: '{{"id":' || (n + i) % 1000 || '}}'
                    }}}} FOR i IN range(8)
                ]}}] AS messages
            FROM range({first}, {first + count}) t(n)
        ) TO '{path}'
        """
    )
    return path


CHECKS = {
    "mentions": "{kind: contains, value: refund}",
    "polite": "{kind: contains, value: idiot, negate: true}",
    "order": r"{kind: regex, pattern: 'ORD-[0-9]{6}'}",
    "short": "{kind: sql, expression: 'length(output) < 2000'}",
    "allowed": "{kind: tools, forbid: [delete_user]}",
    "budget": "{kind: tools, max_calls: 14}",
    "verified": "{kind: tools, require_before: {issue_refund: verify_identity}}",
}


def start_project(user, checks=tuple(CHECKS)):
    """With `all`, a stack of these checks."""
    user.run("init")
    for name in checks:
        user.write(f"graders/{name}.yaml", CHECKS[name])
    user.write("graders/all.yaml", f"{{kind: stack, stages: [{{name: checks, checks: [{', '.join(checks)}]}}]}}")
