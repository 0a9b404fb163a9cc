"""A loopback stand-in for the hosted Messages API. It refuses what the real one documents refusing."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "dummy-key-for-loopback"

_ARGUMENTS = {"model", "max_tokens", "messages", "system", "output_config"}
_UNSUPPORTED = {"minLength", "maxLength", "minimum", "maximum", "multipleOf", "maxItems", "oneOf", "not"}


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def message(content, stop_reason="end_turn", model="claude-opus-5-5", usage=None):
    text = content if isinstance(content, str) else json.dumps(content)
    return Response(
        {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "text", "text": text}],
            "stop_reason": stop_reason,
            "usage": usage or {"input_tokens": 1000, "output_tokens": 100},
        }
    )


def verdict(outcome, **fields):
    return {"evidence": "Line [2] holds the answer that decides it.", **fields, "outcome": outcome}


def error(status, text="No.", code=None, headers=None):
    details = {"details": {"error_code": code}} if code else {}
    return Response(
        {"type": "error", "error": {"type": "api_error", "message": text, **details}}, status, headers or {}
    )


def user_text(request):
    content = request["messages"][0]["content"]
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def system_text(request):
    return "".join(block["text"] for block in request["system"])


def violation(request):
    if unknown := request.keys() - _ARGUMENTS:
        return f"unexpected arguments {sorted(unknown)}"
    if [turn["role"] for turn in request["messages"]] != ["user"] or not user_text(request).strip():
        return "send one user turn that is not empty"
    if "haiku-4-5" in request["model"] and "effort" in request["output_config"]:
        return "this model does not support effort"
    return next(_schema_violations(request["output_config"]["format"]["schema"]), None)


def _schema_violations(schema):
    yield from (f"{keyword} is not supported" for keyword in schema.keys() & _UNSUPPORTED)
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "additionalProperties must be false"
    if not schema.get("$ref", "#/$defs/").startswith("#/$defs/"):
        yield "the reference does not resolve"
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    for child in children + ([schema["items"]] if "items" in schema else []):
        yield from _schema_violations(child)


class AnthropicServer(ThreadingHTTPServer):
    """Set `answer` to a function of the request that gives a `Response`, or the JSON that the model writes."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda request: verdict("pass" if "is right" in user_text(request) else "fail")
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def respond(self, path, headers, request):
        if headers.get("Authorization") != f"Bearer {KEY}":
            return error(401, "invalid key")
        if path != "/v1/messages":
            return error(404, f"no route {path}")
        self.requests.append(request)
        if problem := violation(request):
            return error(400, problem)
        answer = self.answer(request)
        return answer if isinstance(answer, Response) else message(answer, model=request["model"])

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-call."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.respond(self.path, self.headers, request)
        is_text = isinstance(response.body, str)
        body = (response.body if is_text else json.dumps(response.body)).encode()
        self.send_response(response.status)
        defaults = {"Content-Type": "text/html" if is_text else "application/json", "request-id": "req_1"}
        for name, value in {**defaults, **response.headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
