"""A trace's PDFs, which a browser opens in its own viewer."""

from starlette.responses import Response

from judgeflow.errors import JudgeflowError
from judgeflow.schemas.records import Trace
from judgeflow.web.links import number_in
from judgeflow.web.pages.exploring import stored_trace
from judgeflow.web.reading.media import pdf_bytes
from judgeflow.web.sitting import sitting_of, wanted_by
from judgeflow.web.visit import PageVisit

# What Chromium's viewer needs.
_POLICY = "default-src 'none'; object-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def of_any_trace(visit: PageVisit) -> Response:
    with visit.workspace.snapshot() as snapshot:
        return _pdf(visit, stored_trace(snapshot, visit.given("id") or ""))


def of_a_queue(visit: PageVisit) -> Response:
    trace_id = visit.given("trace") or ""
    sitting_of(visit, wanted_by(visit), holding=trace_id)  # refuses a trace that is not in it
    with visit.workspace.snapshot() as snapshot:
        return _pdf(visit, stored_trace(snapshot, trace_id))


def _pdf(visit: PageVisit, trace: Trace) -> Response:
    number = number_in(visit.query, "number") or 0
    content = pdf_bytes(trace.attachments[number - 1]) if 0 < number <= len(trace.attachments) else None
    if content is None:
        raise JudgeflowError("This trace has no such PDF.")
    headers = {"Content-Disposition": f'inline; filename="attachment-{number}.pdf"', "Content-Security-Policy": _POLICY}
    return Response(content, media_type="application/pdf", headers=headers)
