"""The routes, and the server that runs them."""

import json
import re
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote, unquote

import uvicorn
from jinja2 import Environment, PackageLoader
from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from judgeflow.errors import JudgeflowError
from judgeflow.labels.giving import Given
from judgeflow.labels.queues import Wanted
from judgeflow.labels.samples import find_sample
from judgeflow.project.machine import Machine
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import ReviewOptions
from judgeflow.schemas.results import Reviewing
from judgeflow.sql import Row
from judgeflow.web.access import Guard
from judgeflow.web.desk import Desk
from judgeflow.web.pages import Page, Pages, address
from judgeflow.web.report import BASE_STYLE

_HOST, _NAME_COOKIE = "127.0.0.1", "judgeflow-annotator"
_GIVEN = TypeAdapter(Given)
_TEMPLATES = Environment(loader=PackageLoader("judgeflow.web"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
_TEMPLATES.globals["address"] = address
_TEMPLATES.filters["reflowed"] = lambda text: re.sub(r"(?<=\S)\n(?=[^\W\d])", " ", text)
_TEMPLATES.filters["pretty"] = lambda value: (
    value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
)


def review(workspace: Workspace, options: ReviewOptions) -> None:
    """Until interrupted. It prints its link, or gives it to `on_ready`."""
    port, on_ready = options.port, options.on_ready or (lambda ready: print(ready.url))
    with closing(Desk(workspace)) as desk:
        token = Machine(workspace).review_token()
        link = _first_page(desk, options, token)
        try:
            listener = socket.create_server((_HOST, port))
        except OSError as error:
            raise JudgeflowError(
                f"Port {port} cannot be used: {error.strerror}. Choose another with --port."
            ) from error
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = _app(Pages(desk, options.where, options.show), workspace.root.name, token, options.by)
        with listener, suppress(KeyboardInterrupt):
            on_ready(Reviewing(url=f"http://{_HOST}:{listener.getsockname()[1]}{link}"))
            uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none")).run([listener])


def _first_page(desk: Desk, start: ReviewOptions, token: str) -> str:
    if not (start.criterion or start.sample or start.dataset or start.where):
        return address("/", token=token)
    with desk.workspace.snapshot() as snapshot:
        drawn_for = find_sample(snapshot, start.sample).criterion if start.sample else DEFAULT_CRITERION
    criterion = start.criterion or drawn_for
    desk.sitting(Wanted(criterion, start.sample, start.dataset, start.where), "")  # refuses a bad one now
    chosen = {"sample": start.sample, "dataset": start.dataset, "selection": start.where and 1}
    return address("/label", criterion=criterion, **chosen, token=token)


def _app(pages: Pages, project: str, token: str, by: str | None) -> Starlette:
    def annotator(request: Request) -> str:
        return unquote(request.cookies.get(_NAME_COOKIE, "")) or by or ""

    def html(request: Request, page: Page, status: int = 200) -> Response:
        text = _TEMPLATES.get_template(page[0]).render(page[1], project=project, annotator=annotator(request))
        return HTMLResponse(text.encode(errors="replace"), status)

    def shown(path: str, render: Callable[[str, QueryParams], Page]) -> Route:
        def endpoint(request: Request) -> Response:
            if not annotator(request):
                return html(request, ("name.html", {"then": f"{path}?{request.url.query}"}))
            try:
                return html(request, render(annotator(request), request.query_params))
            except JudgeflowError as error:
                return html(request, ("problem.html", {"problem": str(error)}), 400)

        return Route(path, endpoint)

    def saved(path: str, save: Callable[[str, QueryParams, Given, str], Row]) -> Route:
        async def endpoint(request: Request) -> Response:
            try:
                body = await request.json()
                # The page's own name, since another tab may have changed the cookie.
                given, name, choice = (
                    _GIVEN.validate_python(body),
                    str(body["annotator"]).strip(),
                    str(body.get("choice")),
                )
            except (ValidationError, ValueError, KeyError):
                return JSONResponse({"error": "The answer could not be read. Reload the page."}, 400)
            try:
                return JSONResponse(
                    await run_in_threadpool(save, name or "anonymous", request.query_params, given, choice)
                )
            except (JudgeflowError, OSError) as error:
                return JSONResponse({"error": str(error)}, 409)

        return Route(path, endpoint, methods=["POST"])

    def name(request: Request) -> Response:
        given, then = " ".join(request.query_params.get("name", "").split())[:100], request.query_params.get("then", "")
        if not given or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return html(request, ("name.html", {"then": "/"}))
        response = RedirectResponse(then if then.startswith(("/label?", "/settle?", "/ties?")) else "/", 303)
        response.set_cookie(_NAME_COOKIE, quote(given), max_age=365 * 86400, httponly=True, samesite="lax")
        return response

    routes = [
        shown("/", pages.overview),
        shown("/label", pages.label),
        saved("/label", pages.save_label),
        shown("/settle", pages.disagreement),
        saved("/settle", pages.save_settlement),
        shown("/ties", pages.tie),
        saved("/ties", pages.save_tie),
        Route("/name", name),
        Route("/base.css", lambda request: Response(BASE_STYLE.read_bytes(), media_type="text/css")),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, token=token)])
