"""Questions about stored labels that several layers ask."""

from judgeflow.sql import Connection, rows


def ties(connection: Connection, criterion: str) -> list[str]:
    query = """
        SELECT DISTINCT trace_id FROM resolved.votes JOIN files.rules USING (criterion, rule_hash)
        ANTI JOIN resolved.labels USING (trace_id, criterion, rule_hash) WHERE criterion = $name ORDER BY 1
    """
    return [row["trace_id"] for row in rows(connection, query, name=criterion)]
