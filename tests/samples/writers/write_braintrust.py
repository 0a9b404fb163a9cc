"""Write the braintrust samples with braintrust 0.48.1.

The rows are those that the SDK sends to /logs3, merged by id here with the SDK's own merge_dicts. Fields that only the
hosted service adds (_xact_id, is_root, audit_data, comments) are absent.
"""

import json
import os
import uuid

import loopback

PROJECT, EXPERIMENT = str(uuid.UUID(int=1)), str(uuid.UUID(int=2))
sent = []


def route(method, path, body):
    if path == "/api/apikey/login":
        return {"org_info": [{"id": "org", "name": "org", "api_url": url, "proxy_url": url}]}
    if path.startswith("/v1/project"):
        return {"id": PROJECT, "name": "samples"}
    if path == "/v1/experiment":
        return {"id": EXPERIMENT, "name": "eval", "project_id": PROJECT}
    if path == "/logs3":
        sent.extend(body["rows"])
    return {}


url = loopback.start(route)
os.environ.update(BRAINTRUST_APP_URL=url, BRAINTRUST_API_URL=url, BRAINTRUST_API_KEY="dummy")


def main():
    import braintrust
    from braintrust.util import merge_dicts
    from openai import OpenAI

    def dump(name):
        braintrust.flush()
        rows = {}
        for row in sent:
            merge_dicts(rows.setdefault(row["id"], {}), row)
        for row in rows.values():
            for instruction in ("_is_merge", "_merge_paths", "_audit_source", "_audit_metadata"):
                row.pop(instruction, None)
        loopback.save(name, "\n".join(json.dumps(row) for row in rows.values() if "span_id" in row))
        sent.clear()

    def agent(question):
        return loopback.run_agent(braintrust.wrap_openai(OpenAI()), question, braintrust.traced(type="tool"))

    logger = braintrust.init_logger(project="samples")
    with logger.start_span(name="agent", type="task") as root:
        root.log(input=loopback.QUESTION, output=agent(loopback.QUESTION), metadata={"env": "test"}, tags=["test"])
    logger.log_feedback(root.id, scores={"helpful": 1}, comment=loopback.REASON, expected=loopback.EXPECTED)
    # A row holds one score for each name, so the second rater's replaces the first's.
    for rater, score in [("rater1", 1), ("rater2", 0)]:
        logger.log_feedback(root.id, scores={"overall": score}, metadata={"user_id": rater}, source="app")
    dump("braintrust.jsonl")

    def helpful(input, output, expected):
        return braintrust.Score(name="helpful", score=1, metadata={"rationale": loopback.REASON})

    def broken(input, output, expected):
        raise TimeoutError("judge timed out")

    data = [{"input": loopback.QUESTION, "expected": loopback.EXPECTED, "metadata": {"env": "test"}}]
    braintrust.Eval("samples", data=data, task=agent, scores=[helpful, broken])
    dump("braintrust-eval.jsonl")


main()
