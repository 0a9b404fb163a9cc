"""Arrow schemas of the stored tables. Rows are only ever appended; `views.sql` resolves them."""

import pyarrow as pa

FORMAT_VERSION = 1

_TEXT = pa.string()
_JSON = pa.string()
_TIME = pa.timestamp("us", tz="UTC")

_STEP = pa.struct(
    {
        "role": _TEXT,
        "kind": _TEXT,
        "content": _TEXT,
        "tool_name": _TEXT,
        "tool_arguments": _JSON,
        "tool_call_id": _TEXT,
        "is_error": pa.bool_(),
    }
)

_CALL = pa.struct(
    {
        "answered_by": _TEXT,
        "request_id": _TEXT,
        "input_tokens": pa.int64(),
        "output_tokens": pa.int64(),
        "cost_usd": pa.float64(),
        "latency_ms": pa.float64(),
        "cached_tokens": pa.int64(),
        "cache_saved_usd": pa.float64(),
        "error_cause": _TEXT,
    }
)

TABLES: dict[str, pa.Schema] = {
    "traces": pa.schema(
        {
            "trace_id": _TEXT,
            "revision": pa.int32(),  # 0, then one more for each replacement
            "content_hash": _TEXT,
            "dataset": _TEXT,
            "time": _TIME,
            "group": _TEXT,
            "input": _TEXT,
            "output": _TEXT,
            "reference": pa.list_(_TEXT),
            "messages": _JSON,
            "steps": pa.list_(_STEP),
            "state": _JSON,
            "metadata": _JSON,
            "output_1": _TEXT,
            "output_2": _TEXT,
            "system_1": _TEXT,
            "system_2": _TEXT,
            "attachments": pa.list_(_TEXT),
            "files": _JSON,  # the content of each path that the user allowed to be opened
            "source": _TEXT,
            "ingested_at": _TIME,
        }
    ),
    "forgotten": pa.schema({"trace_id": _TEXT, "reason": _TEXT, "forgotten_at": _TIME}),
    "rules": pa.schema(
        {"criterion": _TEXT, "rule_hash": _TEXT, "rule": _TEXT, "categories": _JSON, "created_at": _TIME}
    ),
    "source_files": pa.schema({"source": _TEXT, "path": _TEXT, "stamp": _TEXT, "ingested_at": _TIME}),
    "samples": pa.schema(
        {
            "sample": _TEXT,
            "criterion": _TEXT,
            "dataset": _TEXT,
            "method": _TEXT,
            "grader": _TEXT,
            "version": _TEXT,
            "since": _TIME,
            "until": _TIME,
            "seed": pa.int64(),
            "population": pa.int64(),
            "traces": pa.list_(pa.struct({"trace_id": _TEXT, "stratum": _TEXT, "probability": pa.float64()})),
            "drawn_at": _TIME,
        }
    ),
    "labels": pa.schema(
        {
            "label_id": _TEXT,
            "trace_id": _TEXT,
            "content_hash": _TEXT,
            "criterion": _TEXT,
            "rule_hash": _TEXT,
            "outcome": _TEXT,  # none withdraws the annotator's label
            "category": _TEXT,
            "note": _TEXT,
            "annotator": _TEXT,
            "adjudicated": pa.bool_(),
            "saw_verdict": pa.bool_(),
            "sampling": _TEXT,
            "sample": _TEXT,
            "source": _TEXT,
            "source_hash": _TEXT,
            "carried_from": _TEXT,
            "labelled_at": _TIME,
            "stored_at": _TIME,
        }
    ),
    "splits": pa.schema({"trace_id": _TEXT, "split": _TEXT, "position": pa.int64(), "assigned_at": _TIME}),
    "graders": pa.schema(
        {
            "grader": _TEXT,
            "version": _TEXT,
            "kind": _TEXT,
            "criterion": _TEXT,
            "model": _TEXT,
            "parts": _JSON,
            "definition": _JSON,
            "members": pa.list_(pa.struct({"stage": _TEXT, "grader": _TEXT, "version": _TEXT})),
            "created_at": _TIME,
        }
    ),
    "verdicts": pa.schema(
        {
            "trace_id": _TEXT,
            "content_hash": _TEXT,
            "grader": _TEXT,
            "version": _TEXT,
            "attempt": pa.int32(),  # 0, then one more each time the same content is graded again
            "status": _TEXT,
            "outcome": _TEXT,
            "category": _TEXT,
            "evidence": _TEXT,
            "score": pa.float64(),
            "details": _JSON,
            "error": _TEXT,
            "error_cause": _TEXT,
            "retryable": pa.bool_(),
            "reply": _TEXT,
            "answered_by": _TEXT,
            "request_id": _TEXT,
            "input_tokens": pa.int64(),
            "output_tokens": pa.int64(),
            "cost_usd": pa.float64(),
            "latency_ms": pa.float64(),
            "calls": pa.list_(_CALL),  # the columns above are their totals
            "run_id": _TEXT,
            "graded_at": _TIME,
        }
    ),
    "calibrations": pa.schema(
        {
            "calibration_id": _TEXT,
            "grader": _TEXT,
            "version": _TEXT,
            "criterion": _TEXT,
            "rule_hash": _TEXT,
            "split": _TEXT,
            "gate": _TEXT,
            "result": _JSON,
            "policy": _JSON,
            "used": pa.list_(
                pa.struct(
                    {
                        "trace_id": _TEXT,
                        "content_hash": _TEXT,
                        "split": _TEXT,
                        "label_ids": pa.list_(_TEXT),
                        "label_outcome": _TEXT,
                        "label_category": _TEXT,
                        "attempt": pa.int32(),
                        "outcome": _TEXT,
                        "category": _TEXT,
                        "error_cause": _TEXT,
                        "score": pa.float64(),
                        "orders": _JSON,
                        "weight": pa.float64(),
                    }
                )
            ),
            "created_at": _TIME,
        }
    ),
    "settlements": pa.schema(
        {
            "trace_id": _TEXT,
            "criterion": _TEXT,
            "grader": _TEXT,
            "version": _TEXT,
            "choice": _TEXT,
            "note": _TEXT,
            "annotator": _TEXT,
            "recorded_at": _TIME,
        }
    ),
    # A version's verdicts up to `until` came from a judge that has since changed.
    "resets": pa.schema({"version": _TEXT, "until": _TIME, "reason": _TEXT, "recorded_at": _TIME}),
    "drift_checks": pa.schema(
        {
            "grader": _TEXT,
            "version": _TEXT,
            "criterion": _TEXT,
            "dataset": _TEXT,
            "check_name": _TEXT,
            "status": _TEXT,
            "reason": _TEXT,
            "details": _JSON,
            "trace_ids": pa.list_(_TEXT),  # the fresh labels that it used up
            "checked_at": _TIME,
        }
    ),
    "findings": pa.schema({"kind": _TEXT, "subject": _TEXT, "result": _JSON, "recorded_at": _TIME}),
    # A row with no target is a change of state, and one with a target is its delivery.
    "notices": pa.schema(
        {"notice_id": _TEXT, "subject": _TEXT, "state": _TEXT, "text": _TEXT, "target": _TEXT, "recorded_at": _TIME}
    ),
    # A row for each step of a batch: submitting, submitted, collected.
    "batches": pa.schema(
        {
            "key": _TEXT,
            "version": _TEXT,
            "status": _TEXT,
            "batch_id": _TEXT,
            "requests": pa.int64(),
            "traces": pa.list_(pa.struct({"trace_id": _TEXT, "content_hash": _TEXT})),
            "recorded_at": _TIME,
        }
    ),
    "runs": pa.schema(
        {
            "run_id": _TEXT,
            "grader": _TEXT,
            "version": _TEXT,
            "status": _TEXT,
            "planned": pa.int64(),
            "started_at": _TIME,
            "recorded_at": _TIME,
        }
    ),
}

# What the project's files say now. It is worked out for each connection, and not stored.
CURRENT_RULES = pa.schema({"criterion": _TEXT, "rule_hash": _TEXT})
CURRENT_TRUST = pa.schema(
    {
        "grader": _TEXT,
        "version": _TEXT,
        "trust": _TEXT,
        "reason": _TEXT,
        "changed": pa.list_(_TEXT),
        "next": _TEXT,
        "needs_trust": pa.bool_(),
        "certificate": _TEXT,
        "expires_at": _TIME,
        "warning": _TEXT,
        "checked_at": _TIME,
    }
)
