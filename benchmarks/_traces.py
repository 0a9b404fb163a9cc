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
