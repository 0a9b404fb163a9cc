"""A loopback stand-in for the hosted model APIs. It refuses what the real ones document refusing."""

import json
import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from support import streaming

KEY = "dummy-key-for-loopback"

_ARGUMENTS = {"model", "max_tokens", "messages", "system", "output_config", "tools", "stream"}
_USE_THE_OTHER = (
    "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
)
_UNSUPPORTED = {"minLength", "maxLength", "minimum", "maximum", "multipleOf", "maxItems", "oneOf", "not"}


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


DROP, EXPIRE = Response("the connection is dropped"), Response("the request expires in its batch")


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


def streamed(events):
    return Response(streaming.as_text(events), headers={"Content-Type": "text/event-stream"})


def verdict(outcome, **fields):
    return {"evidence": "Line [2] holds the answer that decides it.", **fields, "outcome": outcome}


def error(status, text="No.", code=None, headers=None):
    details = {"details": {"error_code": code}} if code else {}
    return Response(
        {
            "type": "error",
            "error": {
                "type": "invalid_request_error" if status == 400 else "api_error",
                "code": code,
                "message": text,
                **details,
            },
        },
        status,
        headers or {},
    )


def user_text(request):
    content = request["messages"][-1]["content"]
    return content if isinstance(content, str) else "".join(block.get("text", "") for block in content)


def system_text(request):
    return "".join(block["text"] for block in request["system"])


def violation(request):
    if unknown := request.keys() - _ARGUMENTS:
        return f"unexpected arguments {sorted(unknown)}"
    if [turn["role"] for turn in request["messages"]] != ["user"] or not user_text(request).strip():
        return "send one user turn that is not empty"
    output = request.get("output_config", {})
    if "haiku-4-5" in request["model"] and "effort" in output:
        return "This model does not support the effort parameter."
    if output.get("effort") in ("none", "minimal"):
        return "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
    return next(_schema_violations(output["format"]["schema"]), None) if "format" in output else None


def tool_call(request, content):
    """A reply that calls the last tool that the request offers."""
    response = message("", "tool_use", request["model"])
    call = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": request["tools"][-1]["name"], "input": content}
    return Response({**response.body, "content": [call]})


def _schema_violations(schema):
    yield from (f"{keyword} is not supported" for keyword in schema.keys() & _UNSUPPORTED)
    if schema.get("type") == "object" and schema.get("additionalProperties") is not False:
        yield "additionalProperties must be false"
    if not schema.get("$ref", "#/$defs/").startswith("#/$defs/"):
        yield "the reference does not resolve"
    children = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", [])]
    for child in children + ([schema["items"]] if "items" in schema else []):
        yield from _schema_violations(child)


def completion(content, finish_reason="stop", refusal=None, usage=None):
    said = {
        "role": "assistant",
        "content": content if isinstance(content, str | list) else json.dumps(content),
        "refusal": refusal,
    }
    usage = usage or {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 500}}
    choice = {"index": 0, "message": said, "finish_reason": finish_reason}
    return Response(
        {"id": "c_1", "object": "chat.completion", "model": "gpt-test", "choices": [choice], "usage": usage}
    )


def _strict_violations(schema):
    yield from (f"'{keyword}' is not permitted" for keyword in schema.keys() & {"minLength", "maxLength", "oneOf"})
    if "properties" in schema and (schema.get("required"), schema.get("additionalProperties")) != (
        list(schema["properties"]),
        False,
    ):
        yield "every property must be required, and no others allowed"
    for child in schema.get("properties", {}).values():
        yield from _strict_violations(child)


def _audio_violations(request):
    content = request["messages"][-1]["content"]
    formats = (
        [part["input_audio"]["format"] for part in content if "input_audio" in part]
        if isinstance(content, list)
        else []
    )
    if formats and "audio" not in request["model"]:
        yield "Invalid 'messages[1]'. Content blocks are expected to be either text or image_url type."
    if set(formats) - {"wav", "mp3"}:
        yield "Invalid value. Supported values are: 'wav' and 'mp3'."
    if "audio" in request["model"] and "response_format" in request:
        yield "Invalid parameter: 'response_format' of type 'json_schema' is not supported with this model."


def _form(content_type, body):
    parts = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body).get_payload()
    form = {part.get_param("name", header="content-disposition"): part for part in parts}
    file = form.pop("file")
    fields = {name: part.get_payload() for name, part in form.items()}
    return {**fields, "file": file.get_payload(decode=True), "filename": file.get_filename()}


class ModelServer(ThreadingHTTPServer):
    """Set `answer` to a function of the request that gives a `Response`, `DROP`, or the JSON that the model writes."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    def reset(self):
        self.requests, self.paths, self.pages = [], [], {}
        self.batches = Batches(self)
        self.uploads, self.hear = [], lambda upload: [(0, 1, "Hello.", "A")]
        self.answer = lambda request: verdict("pass" if "is right" in user_text(request) else "fail")

    def respond(self, path, headers, request):
        self.paths.append(path)
        given = [headers.get(name, "").removeprefix("Bearer ") for name in ("Authorization", "api-key", "x-api-key")]
        if KEY not in given and not path.startswith("/local/"):
            return error(401, f"invalid key {given[0]}")
        if path.startswith("/v1/messages/batches"):
            return self.batches.respond(path.partition("?")[0].split("/")[4:], request)
        if request is None:
            return self.pages.get(path) or error(404, f"no route {path}")
        if path.endswith("/audio/transcriptions"):
            return self.transcription(request)
        if path.endswith("/chat/completions"):
            return self.chat(request, strict=not path.startswith("/local/"))
        if on_platform := re.search(r"/models?/([^/:]+)(/invoke|:rawPredict)$", path):
            request = {"model": on_platform[1], **{k: v for k, v in request.items() if k != "anthropic_version"}}
        elif path.endswith("/v1/messages?beta=true"):
            return self.message(request, checked=False)  # the Agent SDK's program, whose requests are its makers' own
        elif not path.endswith("/v1/messages"):
            return error(404, f"no route {path}")
        return self.message(request)

    def problem(self, request):
        return violation(request)

    def message(self, request, checked=True):
        self.requests.append(request)
        if checked and (problem := self.problem(request)):
            return error(400, problem)
        answer = self.answer(request)
        if not isinstance(answer, Response):
            answer = tool_call(request, answer) if "tools" in request else message(answer, model=request["model"])
        if request.get("stream") and answer.status == 200 and isinstance(answer.body, dict):
            return streamed(streaming.events(answer.body))
        return answer

    def chat(self, request, strict):
        self.requests.append(request)
        described = request.get("response_format", {}).get("json_schema", {"schema": {}})
        problems = [*_strict_violations(described["schema"]), *_audio_violations(request)]
        if strict and (problems := problems + [_USE_THE_OTHER] * ("max_tokens" in request)):
            return error(400, problems[0])
        answer = self.answer(request)
        return answer if isinstance(answer, Response) else completion(answer)

    def transcription(self, upload):
        """`hear` gives a `Response`, or each segment's start, end, text and speaker."""
        self.uploads.append(upload)
        model, form = upload["model"], upload["response_format"]
        if not upload["filename"].endswith((".flac", ".mp3", ".mp4", ".m4a", ".ogg", ".wav", ".webm")):
            return error(400, "Invalid file format.")
        if len(upload["file"]) > 25 * 2**20:
            return error(413, "Maximum content size limit exceeded")
        if form not in (
            "json",
            "diarized_json" if "diarize" in model else "json" if "gpt" in model else "verbose_json",
        ):
            return error(400, f"response_format '{form}' is not compatible with model '{model}'.")
        if isinstance(heard := self.hear(upload), Response):
            return heard
        keys = {
            "json": (),
            "verbose_json": ("start", "end", "text"),
            "diarized_json": ("start", "end", "text", "speaker"),
        }
        segments = {"segments": [dict(zip(keys[form], one, strict=False)) for one in heard]} if keys[form] else {}
        return Response({"text": " ".join(one[2] for one in heard), **segments})

    def handle_error(self, request, client_address):
        """Tests kill clients in mid-call."""


class Batches:
    """A batch ends when `ready` is set. An answer of `EXPIRE` expires that request."""

    def __init__(self, server):
        self.server = server
        self.made = {}
        self.ready = threading.Event()
        self.ready.set()
        self.lose_response = False

    def respond(self, parts, request):
        if request:
            ids = [item["custom_id"] for item in request["requests"]]
            if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in ids):
                return error(400, "bad custom_id")
            name = f"msgbatch_{len(self.made)}"
            self.made[name] = [self.result(item) for item in reversed(request["requests"])]
            return DROP if self.lose_response else Response(self.described(name))
        if not parts:
            return Response({"data": [self.described(name) for name in reversed(self.made)], "has_more": False})
        if parts[1:] == ["results"]:
            return Response("".join(json.dumps(result) + "\n" for result in self.made[parts[0]]))
        return Response(self.described(parts[0]))

    def result(self, item):
        response = self.server.message(item["params"])
        if response is EXPIRE:
            result = {"type": "expired"}
        elif response.status == 200:
            result = {"type": "succeeded", "message": response.body}
        else:
            result = {"type": "errored", "error": response.body}
        return {"custom_id": item["custom_id"], "result": result}

    def described(self, name):
        counts = {"processing": len(self.made[name]), "succeeded": 0, "errored": 0, "canceled": 0, "expired": 0}
        return {
            "id": name,
            "type": "message_batch",
            "created_at": datetime.now(UTC).isoformat(),
            "processing_status": "ended" if self.ready.is_set() else "in_progress",
            "request_counts": counts,
            "results_url": f"{self.server.url}/v1/messages/batches/{name}/results",
        }


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent, kind = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.headers.get("Content-Type", "")
        request = _form(kind, sent) if kind.startswith("multipart/") else json.loads(sent or "null")
        response = self.server.respond(self.path, self.headers, request)
        if response is DROP:
            self.close_connection = True
            return
        is_text = isinstance(response.body, str)
        body = (response.body if is_text else json.dumps(response.body)).encode()
        self.send_response(response.status)
        defaults = {"Content-Type": "text/html" if is_text else "application/json", "request-id": "req_1"}
        for name, value in {**defaults, **response.headers, "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *args):
        pass
