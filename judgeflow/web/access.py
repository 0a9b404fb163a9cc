"""Who may use the app: a browser on this machine that was given the start-up link."""

import secrets

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

from judgeflow.digest import digest

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, token: str) -> None:
        super().__init__(app)
        self._token = token
        self._cookie = f"judgeflow-{digest(token, 8)}"  # a browser shares cookies between ports

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        host = request.headers.get("host", "")
        own = f"http://{host}"
        response: Response
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            response = PlainTextResponse("Open this app as 127.0.0.1 or localhost.", 403)
        elif request.headers.get("origin", own if request.method == "GET" else None) != own:
            response = PlainTextResponse("This request came from another page.", 403)
        elif request.method == "GET" and self._matches(request.query_params.get("token")):
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        elif self._matches(request.cookies.get(self._cookie)):
            response = await call_next(request)
        else:
            response = PlainTextResponse("Open the link that `judgeflow review` printed.", 403)
        response.headers.update(_HEADERS)
        return response

    def _matches(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(), self._token.encode())
