"""A trace's PDFs, which a browser opens in its own viewer, and its recordings, which it plays."""

import re

from starlette.responses import Response

from judgeflow.errors import JudgeflowError
from judgeflow.graders.recordings import content_of
from judgeflow.media.kinds import type_by_start
from judgeflow.schemas.records import Attachment, CannotGrade, Trace
from judgeflow.traces.attachments import is_recording
from judgeflow.web.links import number_in
from judgeflow.web.pages.exploring import stored_trace
from judgeflow.web.reading.media import pdf_bytes
from judgeflow.web.sitting import sitting_of, wanted_by
from judgeflow.web.visit import PageVisit

# What Chromium's viewer needs.
_POLICY = "default-src 'none'; object-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"


def of_any_trace(visit: PageVisit) -> Response:
    with visit.workspace.snapshot() as snapshot:
        return _file(visit, stored_trace(snapshot, visit.given("id") or ""))


def of_a_queue(visit: PageVisit) -> Response:
    trace_id = visit.given("trace") or ""
    sitting_of(visit, wanted_by(visit), holding=trace_id)  # refuses a trace that is not in it
    with visit.workspace.snapshot() as snapshot:
        return _file(visit, stored_trace(snapshot, trace_id))


def _file(visit: PageVisit, trace: Trace) -> Response:
    number = number_in(visit.query, "number") or 0
    attachment = trace.attachments[number - 1] if 0 < number <= len(trace.attachments) else None
    if attachment and is_recording(attachment):
        return _recording(visit, attachment)
    if not attachment or (content := pdf_bytes(attachment)) is None:
        raise JudgeflowError("This trace has no such PDF or recording.")
    headers = {"Content-Disposition": f'inline; filename="attachment-{number}.pdf"', "Content-Security-Policy": _POLICY}
    return Response(content, media_type="application/pdf", headers=headers)


def _recording(visit: PageVisit, attachment: Attachment) -> Response:
    """A browser can jump to a time only if it may ask for a range of the bytes."""
    try:
        stored_as = attachment.stored_as
        content = visit.desk.recording(stored_as) if stored_as else content_of(attachment, visit.workspace)
    except CannotGrade as error:
        raise JudgeflowError(str(error)) from error
    media_type = type_by_start(content) or "application/octet-stream"
    headers, size = {"Accept-Ranges": "bytes"}, len(content)
    if not (asked := re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", visit.byte_range)):
        return Response(content, 200, headers, media_type)
    first, last = int(asked[1]), min(int(asked[2] or size), size - 1)
    if first > last:
        return Response(b"", 416, {"Content-Range": f"bytes */{size}"})
    return Response(
        content[first : last + 1], 206, headers | {"Content-Range": f"bytes {first}-{last}/{size}"}, media_type
    )
