"""Reading stored transcripts."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa

from judgeflow.schemas.records import Trace, Utterance
from judgeflow.sql import ids_table
from judgeflow.store.media import RECORDINGS_NAMED
from judgeflow.store.scope import Scope
from judgeflow.store.snapshot import Snapshot
from judgeflow.traces.attachments import is_recording


def with_speech(snapshot: Snapshot, traces: Mapping[str, Trace], version: str | None = None) -> dict[str, Trace]:
    """Each with its transcript by this version of a transcriber, or else with its latest."""
    ids = [trace_id for trace_id, trace in traces.items() if any(map(is_recording, trace.attachments))]
    query = """
        SELECT trace_id, list({recording: recording, speaker: speaker, start: start, "end": "end", text: text}
            ORDER BY utterance) AS speech
        FROM transcripts WHERE trace_id IN (SELECT unnest($ids::VARCHAR[])) AND version = coalesce($version, version)
        GROUP BY trace_id, transcriber, version, transcribed_at ORDER BY transcribed_at
    """
    if not ids:
        return dict(traces)
    with snapshot.narrowed(Scope(trace_ids=ids_table(ids))):
        heard = {row["trace_id"]: row["speech"] for row in snapshot.rows(query, ids=ids, version=version)}
    return {
        trace_id: replace(trace, speech=[Utterance(**one) for one in heard.get(trace_id, ())])
        for trace_id, trace in traces.items()
    }


def replies_by_trace(snapshot: Snapshot, version: str, trace_ids: str) -> pa.Table:
    """For each trace in that table: the replies that a transcriber has given on its recordings, in any trace.

    A row has either the `replies` for the first clips of each recording or, if it is unfinished, that for one `clip`.
    """
    with snapshot.narrowed(Scope(versions=[version])):
        return snapshot.arrow(
            f"""
            WITH stored_rows AS (SELECT trace_id, graded_at, details FROM verdict_history WHERE version = $version),
            heard AS (
                SELECT trace_id, graded_at, name, generate_subscripts(replies, 1) AS number, unnest(replies) AS reply
                FROM (
                    SELECT *, ((details -> 'replies') -> name)::VARCHAR[] AS replies
                    FROM (SELECT *, unnest(json_keys(details, 'replies')) AS name FROM stored_rows)
                )
                UNION ALL
                SELECT trace_id, graded_at, clip ->> 'of', (clip ->> 'number')::BIGINT, clip ->> 'reply'
                FROM (SELECT *, details -> 'clip' AS clip FROM stored_rows) WHERE clip NOT NULL
            ),
            wanted AS (
                SELECT trace_id, unnest({RECORDINGS_NAMED}) AS name
                FROM resolved.traces SEMI JOIN {trace_ids} USING (trace_id)
                UNION SELECT trace_id, name FROM heard SEMI JOIN {trace_ids} USING (trace_id)
            ),
            up_to_a_gap AS (  -- which a forgotten trace can leave
                SELECT name, number, arg_min(reply, graded_at) AS reply FROM heard SEMI JOIN wanted USING (name)
                GROUP BY name, number QUALIFY number = row_number() OVER (PARTITION BY name ORDER BY number)
            )
            SELECT trace_id, json_group_object(name, replies)::VARCHAR AS paid_replies
            FROM wanted
            JOIN (SELECT name, list(reply ORDER BY number) AS replies FROM up_to_a_gap GROUP BY name) USING (name)
            GROUP BY trace_id
            """,
            version=version,
        )
