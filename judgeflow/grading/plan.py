"""What a run still has to grade."""

from judgeflow.graders.base import AnyGrader
from judgeflow.store.sql import Connection, count


def plan(connection: Connection, grader: AnyGrader, *, retry_errors: bool) -> int:
    """Sort the `selected` traces that lack a verdict into `borrowed` and `pending`, and count the pending.

    A verdict is borrowed when the same version gave it under another name, as after a rename.
    """
    version = {"name": grader.name, "version": grader.version}
    connection.execute(
        """
        CREATE OR REPLACE TEMP TABLE missing AS
        SELECT s.trace_id, s.content_hash, coalesce(v.attempt + 1, 0) AS attempt
        FROM selected s
        LEFT JOIN (FROM resolved.attempts WHERE grader = $name AND version = $version) v
            USING (trace_id, content_hash)
        WHERE v.status IS NULL OR (v.status = 'error' AND (v.retryable OR $retry_errors))
        """,
        {**version, "retry_errors": retry_errors},
    )
    connection.execute(
        """
        CREATE OR REPLACE TEMP TABLE borrowed AS
        SELECT DISTINCT ON (v.trace_id) v.* REPLACE (
            $name AS grader, m.attempt AS attempt, NULL::DOUBLE AS cost_usd,
            NULL::BIGINT AS input_tokens, NULL::BIGINT AS output_tokens
        )
        FROM resolved.attempts v JOIN missing m USING (trace_id, content_hash)
        WHERE v.version = $version AND v.grader <> $name AND v.status = 'ok'
        """,
        version,
    )
    connection.execute("CREATE OR REPLACE TEMP VIEW pending AS FROM missing ANTI JOIN borrowed USING (trace_id)")
    return count(connection, "pending")
