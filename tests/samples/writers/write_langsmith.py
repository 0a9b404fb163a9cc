"""Write the langsmith samples with langsmith 0.18.3 (and langgraph 1.3.6, langchain-core 1.9.7).

The SDK posts runs and feedback to the loopback server and lists them back. What only the hosted service works out
(status, session_id, parent_run_ids, feedback_stats, the raters' feedback_source) is filled in here, after the SDK's
own response types.
"""

import os
import statistics
import uuid

import loopback

PROJECT = str(uuid.UUID(int=1))
runs, feedback = {}, []


def stats(run_id):
    found = {}
    for key in dict.fromkeys(item["key"] for item in feedback if item["run_id"] == run_id):
        items = [item for item in feedback if (item["run_id"], item["key"]) == (run_id, key)]
        scores = [float(item["score"]) for item in items if item.get("score") is not None]
        found[key] = {
            "n": len(scores),
            "avg": statistics.mean(scores) if scores else None,
            "stdev": statistics.pstdev(scores) if scores else None,
            "errors": sum(bool(item.get("error")) for item in items),
            "values": {},
            "comments": [item["comment"] for item in items if item.get("comment")],
        }
    return found or None


def listed(run, select):
    run = run | {
        "status": "error" if run.get("error") else "success",
        "session_id": PROJECT,
        "parent_run_ids": [part[-36:] for part in run["dotted_order"].split(".")[:-1]],
        "feedback_stats": stats(run["id"]),
        "extra": run["extra"] | {"runtime": {"sdk": "langsmith-py"}},
    }
    return {key: run[key] for key in select if key in run}


def route(method, path, body):
    if path == "/info":
        limits = {"size_limit": 100, "scale_up_nthreads_limit": 1, "scale_up_qsize_trigger": 1000}
        return {"batch_ingest_config": {"use_multipart_endpoint": False, "scale_down_nempty_trigger": 4, **limits}}
    if path == "/runs/batch":
        for run in body.get("post", []) + body.get("patch", []):
            runs.setdefault(run["id"], {}).update({key: value for key, value in run.items() if value is not None})
    if path == "/runs/query":
        newest = sorted(runs.values(), key=lambda run: run["start_time"], reverse=True)
        return {"runs": [listed(run, body["select"]) for run in newest], "cursors": {}}
    if path == "/feedback" and method == "GET":
        return feedback
    if path == "/feedback":
        if rater := (body["feedback_source"].get("metadata") or {}).get("rater"):
            user = {"user_id": str(uuid.uuid5(uuid.NAMESPACE_OID, rater)), "user_name": rater}
            body["feedback_source"] = {"type": "app", "metadata": None, **user}
        feedback.append(body)
    return {}


os.environ.update(LANGSMITH_ENDPOINT=loopback.start(route), LANGSMITH_API_KEY="dummy", LANGSMITH_TRACING="true")


def main():
    from langsmith import traceable
    from langsmith.run_trees import get_cached_client
    from langsmith.wrappers import wrap_openai
    from openai import OpenAI

    client = get_cached_client()

    def dump(name, items):
        loopback.save(name, "\n".join(item.model_dump_json() for item in items))

    @traceable(metadata={"thread_id": "thread-1"}, tags=["test"])
    def agent(question):
        return loopback.run_agent(wrap_openai(OpenAI()), question, traceable(run_type="tool"))

    root = uuid.uuid4()
    agent(loopback.QUESTION, langsmith_extra={"run_id": root})
    client.flush()
    on = {"run_id": root, "trace_id": root, "session_id": PROJECT}
    judge = {"feedback_source_type": "model", **on}
    client.create_feedback(key="helpful", score=True, comment=loopback.REASON, **judge)
    # As evaluate() records an evaluator that raised.
    error = repr(TimeoutError("judge timed out"))
    client.create_feedback(key="broken", comment=error, extra={"error": True}, error=True, **judge)
    client.create_feedback(key="overall", score=1, value="pass", source_info={"rater": "rater1"}, **on)
    client.create_feedback(
        key="overall",
        score=0,
        value="fail",
        comment="Did not confirm first.",
        correction={"output": loopback.EXPECTED},
        source_info={"rater": "rater2"},
        **on,
    )
    client.flush()
    dump("langsmith.jsonl", client.list_runs(project_id=PROJECT))
    dump("langsmith-feedback.jsonl", client.list_feedback(run_ids=[root]))

    runs.clear()
    loopback.run_graph()
    client.flush()
    dump("langsmith-langgraph.jsonl", client.list_runs(project_id=PROJECT))


main()
