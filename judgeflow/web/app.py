"""The routes, and who reaches each."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from judgeflow.errors import JudgeflowError
from judgeflow.labels.anonymous import NO_NAME
from judgeflow.labels.names import person
from judgeflow.labels.sightings import name_browser
from judgeflow.sql import Row
from judgeflow.web.access import Door, Guard
from judgeflow.web.desk import Desk
from judgeflow.web.links import queue_address
from judgeflow.web.pages import exploring, files, graders, labelling, overview, settling, themes
from judgeflow.web.report import BASE_STYLE
from judgeflow.web.sitting import NotInQueue
from judgeflow.web.templating import TEMPLATES
from judgeflow.web.visit import OutOfReach, Page, PageVisit, Posted

_SHOWN: dict[str, Callable[[PageVisit], Page | Row | Response]] = {
    "/": overview.overview,
    "/label": labelling.label,
    "/label/file": files.of_a_queue,
    "/stopping": labelling.stopping,
    "/traces": exploring.trace_list,
    "/trace": exploring.one_trace,
    "/file": files.of_any_trace,
    "/grader": graders.one_grader,
    "/versions": graders.two_versions,
    "/settle": settling.disagreement,
    "/ties": settling.tie,
    "/settled": settling.settled_list,
    "/themes": themes.themes,
}
_SAVED: dict[str, Callable[[PageVisit, Any], Row]] = {
    "/label": labelling.save_labels,
    "/notes": labelling.save_note,
    "/undo": labelling.undo,
    "/settle": settling.save_settlement,
    "/reopen": settling.reopen_settlement,
    "/ties": settling.save_tie,
    "/themes": themes.group_notes,
    "/themes/accept": themes.accept_themes,
}
# A labeller's link reaches no other path, so a new page is closed to it until it is listed here.
_FOR_LABELLERS = {"/", "/label", "/label/file", "/stopping", "/notes", "/undo"}
_NEED_A_NAME = {"/label", "/settle", "/ties"}
_LONGEST_NAME = 100


def make_app(desk: Desk, door: Door, project: str) -> Starlette:
    def visit_of(request: Request) -> PageVisit:
        return PageVisit(desk, request.state.visitor, request.query_params, request.headers.get("range", ""))

    def html(visit: PageVisit, page: Page, status: int = 200) -> Response:
        text = TEMPLATES.get_template(page[0]).render(page[1], project=project, visit=visit)
        return HTMLResponse(text.encode(errors="replace"), status)

    def shown(path: str) -> Route:
        def endpoint(request: Request) -> Response:
            visit = visit_of(request)
            try:
                _check_reach(visit, path)
                if path in _NEED_A_NAME and not visit.visitor.name:
                    return html(visit, ("name.html", {"then": f"{path}?{request.url.query}"}))
                found = _SHOWN[path](visit)
                if isinstance(found, tuple):
                    return html(visit, found)
                return found if isinstance(found, Response) else JSONResponse(found)
            except NotInQueue as error:
                return html(
                    visit, ("problem.html", {"problem": str(error), "carry_on": queue_address(error.wanted)}), 400
                )
            except (JudgeflowError, OSError) as error:
                status = 403 if isinstance(error, OutOfReach) else 400
                return html(visit, ("problem.html", {"problem": str(error)}), status)

        return Route(path, endpoint)

    def saved(path: str) -> Route:
        body_type: type[Posted] = get_type_hints(_SAVED[path])["body"]

        async def endpoint(request: Request) -> Response:
            try:
                _check_reach(visit := visit_of(request), path)
                body = body_type.model_validate_json(await request.body())
                result = await run_in_threadpool(_SAVED[path], _as_posted(visit, body), body)
            except ValidationError:
                return JSONResponse({"error": "The answer could not be read. Reload the page."}, 400)
            except (JudgeflowError, OSError) as error:
                return JSONResponse({"error": str(error)}, 403 if isinstance(error, OutOfReach) else 409)
            desk.publish_soon()
            return JSONResponse(result)

        return Route(path, endpoint, methods=["POST"])

    def name(request: Request) -> Response:
        visit, then = visit_of(request), request.query_params.get("then", "")
        given = " ".join(request.query_params.get("name", "").split())[:_LONGEST_NAME]
        then = then if then.partition("?")[0] in _SHOWN else "/"
        if visit.visitor.invitation:
            return html(visit, ("problem.html", {"problem": "Your invitation fixes your name."}), 403)
        if not given or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
            return html(visit, ("name.html", {"then": then}))
        with suppress(JudgeflowError):  # the page that it leads to will say what is wrong with the store
            name_browser(visit.workspace, visit.visitor.browser, given)
        response = RedirectResponse(then, 303)
        door.remember_name(response, given)
        return response

    routes = [
        *map(shown, _SHOWN),
        *map(saved, _SAVED),
        Route("/name", name),
        Route("/base.css", lambda request: Response(BASE_STYLE.read_bytes(), media_type="text/css")),
        Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
    ]
    return Starlette(routes=routes, middleware=[Middleware(Guard, door=door)])


def _check_reach(visit: PageVisit, path: str) -> None:
    if visit.visitor.is_labeller and path not in _FOR_LABELLERS:
        raise OutOfReach


def _as_posted(visit: PageVisit, body: Posted) -> PageVisit:
    """Another tab may have changed the name since this page was shown."""
    named, posted = visit.visitor.name, body.annotator.strip()
    if named and posted and person(named) != person(posted):
        raise JudgeflowError(f"This page is {posted}'s, and this browser is now {named}'s. Reload the page.")
    return replace(visit, visitor=replace(visit.visitor, name=named or posted or NO_NAME))
