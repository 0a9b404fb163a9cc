"""A loopback stand-in for Langfuse. It keeps to the API reference that its SDK 5.4 is generated from."""

import json
import threading
from base64 import b64encode
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PUBLIC_KEY, SECRET_KEY = "pk-lf-dummy", "sk-lf-dummy-for-loopback"

_FIELDS = {
    "core": "id traceId startTime endTime projectId parentObservationId type",
    "basic": "name level statusMessage version environment userId sessionId isRootObservation",
    "io": "input output",
    "metadata": "metadata",
    "model": "model",
    "trace_context": "tags release traceName",
}
_SCORE_FIELDS = {
    "": "id projectId name value dataType source timestamp environment createdAt updatedAt",
    "details": "comment configId metadata",
    "subject": "subject",
    "annotation": "authorUserId queueId",
}
_OF_A_SCORE = {"id", "traceId", "name", "value", "comment", "metadata", "environment", "dataType", "timestamp"}
_SHORT_PAGE = 70  # the limit is only a maximum


class Refused(Exception):
    pass


def _require(condition, why, status=400):
    if not condition:
        raise Refused(status, why)


class LangfuseServer(ThreadingHTTPServer):
    """`fault` is a function of a request's path and query that may give a status to answer with."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.observations, self.scores, self.fetched = [], {}, []
        self.fault = lambda path, query: None
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def add_trace(self, trace_id, time, question, answer):
        """Its root, and a model's call inside that."""
        start = time.isoformat()
        root = {"id": f"{trace_id}-0", "traceId": trace_id, "startTime": start, "endTime": start, "projectId": "p"}
        root |= {"type": "SPAN", "name": "agent", "environment": "default", "isRootObservation": True}
        said = {"input": [{"role": "user", "content": question}], "output": {"role": "assistant", "content": answer}}
        call = {**root, "id": f"{trace_id}-1", "type": "GENERATION", "parentObservationId": root["id"]}
        self.observations += [
            root,
            call | {key: json.dumps(one) for key, one in said.items()} | {"isRootObservation": False},
        ]

    def add_score(self, score):
        """One with the id and the time of another replaces it."""
        times = dict.fromkeys(("createdAt", "updatedAt"), score["timestamp"])
        value = bool(score["value"]) if score["dataType"] == "BOOLEAN" else score["value"]
        subject = {"kind": "trace", "id": score["traceId"]}
        whole = {"projectId": "p", "source": "API", "environment": "default", **times, **score}
        self.scores[score["id"], score["timestamp"]] = {**whole, "value": value, "subject": subject}

    def respond(self, method, path, query, body):
        if status := self.fault(path, query):
            raise Refused(status, "Not now.")
        match method, path.removeprefix("/api/public/").split("/"):
            case "GET", ["v2", "observations"]:
                return 200, self._observations(query)
            case "GET", ["v3", "scores"]:
                groups = ["", *query.get("fields", "").split(",")]
                found = [one for one in self.scores.values() if one["traceId"] in query["traceId"].split(",")]
                return 200, _page(found, query, 100, _SCORE_FIELDS, groups)
            case "POST", ["scores"]:
                return self._create(body)
            case "DELETE", ["scores", score_id]:
                self.scores = {key: one for key, one in self.scores.items() if key[0] != score_id}
                return 202, {}
        raise Refused(404, path)

    def _observations(self, query):
        found = sorted(self.observations, key=lambda one: one["startTime"], reverse=True)
        for condition in json.loads(query.get("filter", "[]")):
            _require((condition["type"], condition["operator"]) == ("stringOptions", "any of"), "bad filter")
            found = [one for one in found if one[condition["column"]] in condition["value"]]
        for key, holds in (("fromStartTime", datetime.__ge__), ("toStartTime", datetime.__lt__)):
            if key in query:
                found = [one for one in found if holds(*map(datetime.fromisoformat, (one["startTime"], query[key])))]
        for key in query.keys() & {"isRootObservation", "environment"}:
            found = [one for one in found if str(one[key]).lower() == query[key]]
        page = _page(found, query, 1000, _FIELDS, ["core", *query.get("fields", "basic").split(",")])
        self.fetched += [one["traceId"] for one in page["data"] if "output" in one]
        return page

    def _create(self, scores):
        errors = []
        for score in scores:
            is_text = score["dataType"] == "TEXT" and isinstance(score["value"], str) and 0 < len(score["value"]) <= 500
            if score.keys() <= _OF_A_SCORE and (is_text or (score["dataType"], score["value"]) in _BOOLEANS):
                self.add_score(score)
            else:
                errors.append({"message": "invalid score"})
        counts = {"accepted": len(scores) - len(errors), "rejected": len(errors), "errors": errors}
        return (207, counts) if errors else (202, {"message": "Accepted"})


_BOOLEANS = (("BOOLEAN", 0), ("BOOLEAN", 1))


def _page(found, query, most, fields, groups):
    """The second page is empty, as any may be."""
    limit, (start, _, is_empty) = int(query.get("limit", 50)), query.get("cursor", "0").partition("-")
    _require(limit <= most and set(groups) <= fields.keys(), "bad limit or fields")
    keys, end = {key for group in groups for key in fields[group].split()}, int(start)
    end += 0 if is_empty else min(limit, _SHORT_PAGE)
    cursor = {"cursor": f"{end}{'-empty' if start == '0' else ''}"} if end < len(found) else {}
    data = [{key: value for key, value in one.items() if key in keys} for one in found[int(start) : end]]
    return {"data": data, "meta": {"limit": limit, **cursor}}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url, sent = (
            urlsplit(self.path),
            json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null"),
        )
        try:
            keys = b64encode(f"{PUBLIC_KEY}:{SECRET_KEY}".encode()).decode()
            _require(self.headers["Authorization"] == f"Basic {keys}", "Invalid credentials.", 401)
            status, answer = self.server.respond(self.command, url.path, dict(parse_qsl(url.query)), sent)
        except Refused as refusal:
            status, answer = refusal.args[0], {"message": refusal.args[1]}
        body = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "retry-after-ms": 1,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, *args):
        pass
