"""Who may use the app: a browser that was given the start-up link, or an invitation's."""

import re
import secrets
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

from judgeflow.digest import digest
from judgeflow.errors import JudgeflowError
from judgeflow.schemas.results import Invited
from judgeflow.web.invitations import Invitations
from judgeflow.web.links import address

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_NAME_COOKIE, _BROWSER_COOKIE, _A_YEAR = "judgeflow-annotator", "judgeflow-browser", 365 * 86400
_NO_LINK = "Open the link that `judgeflow review` printed, or your invitation. If that was revoked, ask for another."


@dataclass(frozen=True)
class Visitor:
    """`name` is empty until they give one. Whoever has the start-up link has no `invitation`, and reaches all."""

    name: str
    browser: str
    invitation: Invited | None

    @property
    def is_labeller(self) -> bool:
        return self.invitation is not None and self.invitation.role == "labeller"


class Door:
    """`origin` is that of the team's proxy, and `by` the name given at start-up."""

    def __init__(self, token: str, invitations: Invitations, origin: str | None, by: str | None, host: str) -> None:
        self._token, self._invitations, self._origin, self._by = token, invitations, origin, by
        self._hosts = {"127.0.0.1", "localhost", host, urlsplit(origin or "").hostname or host}
        self._cookie = f"judgeflow-{digest(token, 8)}"  # a browser shares cookies between ports
        # `--by` overrules a name that was given before it started.
        self._name_cookie = f"{_NAME_COOKIE}-{secrets.token_hex(4)}" if by else _NAME_COOKIE

    def objection(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        if re.sub(r":\d*$", "", host.lower()).strip("[]") not in self._hosts:
            return "Open this app as 127.0.0.1 or localhost. Behind a proxy, set `review_url` in judgeflow.yaml."
        own = f"http://{host}"
        origin = request.headers.get("origin", own if request.method == "GET" else "")
        return None if origin in (own, self._origin) else "This request came from another page."

    def visitor(self, request: Request) -> Visitor | None:
        token = request.query_params.get("token", request.cookies.get(self._cookie, ""))
        browser = request.cookies.get(_BROWSER_COOKIE, "")[:32] or secrets.token_hex(8)
        if secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            return Visitor(unquote(request.cookies.get(self._name_cookie, "")) or self._by or "", browser, None)
        invitation = self._invitations.find(token)
        return Visitor(invitation.name, browser, invitation) if invitation else None

    def let_in(self, request: Request, visitor: Visitor) -> Response:
        """The token moves from the address to a cookie. The new address has no host, which a proxy may have changed."""
        rest = {name: value for name, value in request.query_params.items() if name != "token"}
        response = RedirectResponse(address("/" + request.url.path.lstrip("/\\"), **rest), 303)
        response.set_cookie(
            self._cookie,
            request.query_params["token"],
            max_age=_A_YEAR if visitor.invitation else None,
            secure=bool(self._origin and visitor.invitation),
            httponly=True,
        )
        return response

    def remember_name(self, response: Response, name: str) -> None:
        response.set_cookie(self._name_cookie, quote(name), max_age=None if self._by else _A_YEAR, httponly=True)


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, door: Door) -> None:
        super().__init__(app)
        self._door = door

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response = await self._answer(request, call_next)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    async def _answer(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        if objection := self._door.objection(request):
            return PlainTextResponse(objection, 403)
        try:
            visitor = self._door.visitor(request)
        except JudgeflowError:
            return PlainTextResponse("The invitations cannot be read. `judgeflow invitations` says why.", 403)
        if visitor is None:
            return PlainTextResponse(_NO_LINK, 403)
        request.state.visitor = visitor
        is_arriving = request.method == "GET" and "token" in request.query_params
        response = self._door.let_in(request, visitor) if is_arriving else await call_next(request)
        if _BROWSER_COOKIE not in request.cookies:
            response.set_cookie(_BROWSER_COOKIE, visitor.browser, max_age=_A_YEAR, httponly=True)
        return response
