"""OTLP over HTTP. It answers 200 only for what is on disk, and otherwise as the specification says."""

import hmac
import math
import time
import zlib
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from google.protobuf import json_format
from google.rpc.status_pb2 import Status
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from judgeflow.errors import CannotWrite
from judgeflow.exchange.reading.files import MB
from judgeflow.exchange.tracing.otlp_requests import LOGS, SPANS, NotOtlp, Signal, spans_of
from judgeflow.serve.joining import Joiner

_PROTOBUF, _JSON = "application/x-protobuf", "application/json"
_LARGEST_REQUEST = 32 * MB
_MOST_REQUESTS_AT_ONCE = 16
_MOST_SPANS_WAITING = 500_000
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


def make_otlp_app(joiner: Joiner, token: str | None, spans_a_second: int) -> Starlette:
    door = _OtlpDoor(joiner, token, spans_a_second)
    routes = [
        Route(path, partial(door.export, signal), methods=["POST"])
        for path, signal in (("/v1/traces", SPANS), ("/v1/logs", LOGS))
    ]
    handlers: dict[Any, Callable[[Request, Any], Awaitable[Response]]] = {HTTPException: _refusal}
    return Starlette(routes=routes, exception_handlers=handlers)


class _OtlpDoor:
    """Its counts are touched only on the event loop."""

    def __init__(self, joiner: Joiner, token: str | None, spans_a_second: int) -> None:
        self._joiner, self._token, self._rate = joiner, token, spans_a_second
        self._in_flight, self._free_at = 0, 0.0

    async def export(self, signal: Signal, request: Request) -> Response:
        self._check_sender(request)
        if _media_type(request) not in (_PROTOBUF, _JSON):
            raise HTTPException(415, f"Send {_PROTOBUF} or {_JSON}. gRPC is not served.")
        self._check_room()
        self._in_flight += 1
        try:
            body = await _body(request)
            taken, rejected = await run_in_threadpool(self._take, body, signal, _media_type(request) == _JSON)
        except ClientDisconnect:
            raise HTTPException(400, "The request broke off.") from None
        finally:
            self._in_flight -= 1
        # A second's worth may come at once. A larger request is let in, and paid off before the next.
        self._free_at = max(self._free_at, time.monotonic() - 1) + taken / self._rate
        answer = signal.response()
        if rejected:
            setattr(answer.partial_success, signal.rejected, rejected)
            answer.partial_success.error_message = "They have no valid trace id and span id."
        return _encoded(request, answer, 200)

    def _check_sender(self, request: Request) -> None:
        if self._token is None:
            if "origin" in request.headers:  # any site that is open in a browser here could send it
                raise HTTPException(403, "A web page needs a token. Set JUDGEFLOW_OTLP_TOKEN.")
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), self._token.encode()):
            raise HTTPException(401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"})

    def _check_room(self) -> None:
        if (wait := self._free_at - time.monotonic()) > 0:
            raise _later(429, f"The limit is {self._rate:,} spans a second.", wait)
        if self._in_flight >= _MOST_REQUESTS_AT_ONCE:
            raise _later(429, f"The limit is {_MOST_REQUESTS_AT_ONCE} requests at once.", 1)
        if self._joiner.waiting > _MOST_SPANS_WAITING:
            raise _later(503, "Too many spans wait to be stored.", 5)

    def _take(self, body: bytes, signal: Signal, is_json: bool) -> tuple[int, int]:
        try:
            spans, rejected = spans_of(body, signal, self._joiner.redactor, is_json=is_json)
            self._joiner.take(spans)
        except NotOtlp as error:
            raise HTTPException(400, f"This is not an OTLP request: {error}") from error
        except CannotWrite as error:
            raise _later(503, "The disk cannot be written to.", 5) from error
        return len(spans), rejected


def _later(status: int, why: str, seconds: float) -> HTTPException:
    return HTTPException(status, why, {"Retry-After": str(math.ceil(seconds))})


def _media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def _body(request: Request) -> bytes:
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise HTTPException(415, "Compress it with gzip, or not at all.")
    _check_size(int(request.headers.get("content-length", 0)))
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        _check_size(len(body))
    return bytes(body) if encoding == "identity" else await run_in_threadpool(_unpacked, bytes(body))


def _unpacked(packed: bytes) -> bytes:
    """Never more of it than the limit. gzip may have several members."""
    body = bytearray()
    while packed:
        member = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            body += member.decompress(packed, _LARGEST_REQUEST + 1 - len(body))
        except zlib.error as error:
            raise HTTPException(400, f"It cannot be decompressed: {error}") from error
        _check_size(len(body))
        if not member.eof:
            raise HTTPException(400, "It cannot be decompressed: it is cut short.")
        packed = member.unused_data
    return bytes(body)


def _check_size(size: int) -> None:
    if size > _LARGEST_REQUEST:
        raise HTTPException(413, f"The limit is {_LARGEST_REQUEST // MB} MB, once decompressed. Send smaller batches.")


async def _refusal(request: Request, error: HTTPException) -> Response:
    response = _encoded(request, Status(message=error.detail), error.status_code)
    response.headers.update(error.headers or {})
    return response


def _encoded(request: Request, message: Any, status: int) -> Response:
    if _media_type(request) == _PROTOBUF:
        return Response(message.SerializeToString(), status, media_type=_PROTOBUF)
    return Response(json_format.MessageToJson(message, indent=None), status, media_type=_JSON)
