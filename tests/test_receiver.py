"""The OTLP receiver, over HTTP, with spans from the real SDK. `test_serve.py` has it inside `serve`."""

import gzip
import json
import re
import sqlite3
from base64 import b64decode
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import httpx
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.trace import NonRecordingSpan, set_span_in_context

from judgeflow import Project
from judgeflow.errors import CannotWrite
from judgeflow.exchange.tracing.otlp_requests import SPANS, spans_of
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.options import ServeOptions
from judgeflow.serve import joining
from judgeflow.serve.receiving import receiving
from judgeflow.store import inbox
from judgeflow.store.inbox import SpanInbox
from support.instrumented import as_protobuf, recorded_runs
from support.store import held
from support.user import User

PROTOBUF, JSON = {"Content-Type": "application/x-protobuf"}, {"Content-Type": "application/json"}
TOKEN = "a-token-for-loopback"


@contextmanager
def receiver(user, **options):
    """Whole traces are stored by the time that it ends."""
    with receiving(Workspace(user.folder), ServeOptions(otlp_port=0, **options)) as url, httpx.Client() as client:

        def send(body, headers=PROTOBUF, path="traces"):
            content = body if isinstance(body, bytes) else as_protobuf(body)
            return client.post(url.replace("traces", path), content=content, headers=headers)

        send.url = url
        yield send


def test_late_and_repeated_spans_are_joined_and_a_labelled_trace_stays(user, monkeypatch, capsys):
    monkeypatch.setattr(joining, "_QUIET_SECONDS_WITH_NO_ROOT", 0)
    (late, a), (labelled, b), (rootless, c), (whole, d) = recorded_runs(*["It is right."] * 4).items()
    with receiver(user) as send:
        for spans in (a[1:], b[1:], c[:2], d[2:], d, d[:1]):
            assert send(spans).status_code == 200
        assert send(gzip.compress(as_protobuf(d)), PROTOBUF | {"Content-Encoding": "gzip"}).status_code == 200
    needs_search = "{kind: tools, min_calls: 1}"

    def states():
        found = user.verdicts(needs_search)
        return [found[name]["outcome"] or "error" for name in (late, labelled, rootless, whole)]

    assert states() == ["fail", "fail", "error", "pass"]
    user.label({labelled: "fail"})
    with receiver(user) as send:
        send([*a, *b, *c, *d])
    assert states() == ["pass", "fail", "pass", "pass"]
    assert "stay as they are stored: 1" in capsys.readouterr().err
    assert user.column("select trace_id from labels") == [labelled]
    assert user.column("select count(*) from steps where tool_name = 'search'") == [3]
    # Once the other spans are gone, a straggler must not take the place of the whole.
    monkeypatch.setattr(joining, "_SECONDS_KEPT", 0)
    with receiver(user):
        pass
    with receiver(user) as send:
        more = encode_spans(a[1:2] * 5)
        for number, span in enumerate(more.resource_spans[0].scope_spans[0].spans, start=1):
            span.trace_id, span.span_id = bytes.fromhex(whole), bytes([number] * 8)
        send(more.SerializeToString())
    assert states()[3] == "pass"


def as_json(request):
    """OTLP's JSON has ids in hex."""
    text = json.dumps(MessageToDict(request, use_integers_for_enums=True))
    return re.sub(r'(?<=Id": ")[^"]+', lambda found: b64decode(found[0]).hex(), text).encode()


def test_json_and_log_records_give_the_trace_that_their_files_do(user, tmp_path_factory):
    [(name, spans)] = recorded_runs("Not sent.").items()
    logs, provider = InMemoryLogRecordExporter(), LoggerProvider()
    provider.add_log_record_processor(SimpleLogRecordProcessor(logs))
    log = partial(provider.get_logger("agent").emit, context=set_span_in_context(NonRecordingSpan(spans[2].context)))
    log(event_name="gen_ai.user.message", body={"content": "Asked in a log."})
    log(event_name="gen_ai.choice", body={"index": 0, "message": {"role": "assistant", "content": "Said in one."}})
    logged, without_the_chat = encode_logs(logs.get_finished_logs()), encode_spans(spans[::2])
    with receiver(user) as send:
        for body, headers in ((as_json(without_the_chat), JSON), (without_the_chat.SerializeToString(), PROTOBUF)):
            assert send(body, headers).status_code == 200
        for body, headers in ((as_json(logged), JSON), (logged.SerializeToString(), PROTOBUF)):
            assert send(body, headers, "logs").status_code == 200
    other = User(tmp_path_factory.mktemp("from-files"))
    other.run("init")
    other.run("ingest", other.write("spans.json", as_json(without_the_chat)), other.write("logs.json", as_json(logged)))
    query = "select trace_id, time, input, output, messages, metadata->>'service' as service from traces"
    [trace] = user.sql(query)
    assert ([trace], trace["trace_id"], trace["output"]) == (other.sql(query), name, "Said in one.")


def test_it_keeps_a_random_share_of_whole_traces_and_records_it(user):
    runs = recorded_runs(*["Fine."] * 400)
    with receiver(user, otlp_keep=0.25, otlp_dataset="live") as send:
        for place in range(3):
            send([spans[place] for spans in runs.values()])
    [kept] = user.sql(
        "select count(*) as n, dataset, metadata->>'spans' as spans, metadata->>'keep_probability' as p "
        "from traces group by all"
    )
    assert (kept["dataset"], kept["spans"], kept["p"]) == ("live", "3", "0.25")
    assert 55 < kept["n"] < 145  # five standard deviations


def test_spans_are_redacted_before_the_disk_and_forgotten_from_it(user):
    user.write("judgeflow.yaml", "redact: {emails: true}")
    runs = [
        recorded_runs("A secret.", question=f"I am {one}", **{"session.id": one, f"seen.{one}": 1})
        for one in ("a@x.org", "b@x.org")
    ]
    with receiver(user) as send:
        for run in runs:
            send(*run.values())
        assert "@x.org" not in held(user) and "A secret." in held(user)
    assert user.column('select count(distinct "group") from traces') == [2]
    with receiver(user):
        user.run("forget", *runs[0], *runs[1])
        assert "A secret." not in held(user)


def test_it_answers_bad_requests_and_its_limits_as_the_specification_says(user, monkeypatch):
    [spans] = recorded_runs("Fine.").values()
    zipped, with_a_bad_id = PROTOBUF | {"Content-Encoding": "gzip"}, encode_spans(spans)
    with_a_bad_id.resource_spans[0].scope_spans[0].spans[0].trace_id = b"short"
    with receiver(user, otlp_rate=100) as send:
        for body, headers, status in [
            (b"\xff\xff", PROTOBUF, 400),
            (b"[1]", JSON, 400),
            (b'{"resourceSpans": [{"scopeSpans": 3}]}', JSON, 400),
            (gzip.compress(as_protobuf(spans))[:-9], zipped, 400),
            (gzip.compress(bytes(40 * 2**20), 1), zipped, 413),
            (b"{}", {"Content-Type": "text/plain"}, 415),
            (b"{}", JSON | {"Origin": "https://example.com"}, 403),
        ]:
            answer = send(body, headers)
            is_binary = answer.headers["content-type"] == PROTOBUF["Content-Type"]
            assert (answer.status_code, is_binary) == (status, PROTOBUF.items() <= headers.items())
            assert Status.FromString(answer.content).message if is_binary else answer.json()["message"]
        assert (send(b"{}", JSON).json(), send(b"", path="metrics").status_code) == ({}, 404)
        partly = ExportTraceServiceResponse.FromString(send(with_a_bad_id.SerializeToString()).content)
        assert partly.partial_success.rejected_spans == 1

        def full(*given):
            raise CannotWrite("full")

        with monkeypatch.context() as disk:
            disk.setattr(SpanInbox, "put", full)
            assert (send(spans).status_code, send(spans).headers["retry-after"]) == (503, "5")
        assert send(spans * 1000).status_code == 200
        assert (send(spans).status_code, 20 < int(send(spans).headers["retry-after"]) <= 30) == (429, True)


def test_another_address_needs_a_token(user, monkeypatch):
    assert "JUDGEFLOW_OTLP_TOKEN" in user.refused("serve --otlp-port 0 --otlp-host 0.0.0.0")
    assert "Add --otlp-port" in user.refused("serve --otlp-keep 0.5")
    monkeypatch.setenv("JUDGEFLOW_OTLP_TOKEN", TOKEN)
    with receiver(user) as send:
        assert send.url.startswith("http://127.0.0.1:")
        given = ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {TOKEN}"})
        assert [send(b"", PROTOBUF | headers).status_code for headers in given] == [401, 401, 200]


def test_verdicts_go_to_an_otlp_backend_once_and_do_not_come_back(user):
    runs = recorded_runs("It is right.", "No.", "Refuse")
    with receiver(user) as send:
        send([span for spans in runs.values() for span in spans])
    user.ingest([{"trace_id": "from-a-file", "output": "It is right."}])
    user.verdicts("{kind: sql, expression: \"nullif(output, 'Refuse') LIKE '%right%'\"}")
    with receiver(user) as send:
        pushed, again = (user.json("verdicts push g --to otlp --url", send.url[:-10]) for _ in range(2))
    assert [(one["pushed"], one["errors"], one["unchanged"], one["not_found"]) for one in (pushed, again)] == [
        (3, 1, 0, 1),
        (0, 0, 3, 1),
    ]
    received = sqlite3.connect(user.folder / ".judgeflow/inbox/spans.sqlite")
    bodies = [json.loads(body) for (body,) in received.execute("select body from spans")]
    ours = {one["traceId"]: one for one in bodies if one["name"] == "evaluation g"}
    said = [{pair["key"]: pair["value"] for pair in ours[name]["attributes"]} for name in runs]
    assert [one.get("gen_ai.evaluation.score.value") for one in said] == [1, 0, None]
    assert (said[2]["error.type"], said[0]["judgeflow.trust"]) == ("exception", "unvalidated")
    assert [ours[name]["parentSpanId"] for name in runs] == [f"{own[2].context.span_id:016x}" for own in runs.values()]
    assert user.json("grade g")["reused"] == 4


def test_a_run_that_is_both_recorded_and_received_is_kept_both_ways_and_pushed_once(user):
    (first, a), (second, b) = recorded_runs("It is right.", "It is right.").items()
    user.write("graders/g.yaml", "{kind: contains, value: right}")
    with Project(user.folder).evaluator("g", record=True, dataset="guarded") as judge:
        judge({"id": first, "output": "It is right."})
        judge.flush()
        for _ in range(2):
            with receiver(user) as send:
                send([*a, *b])
        judge({"id": second, "output": "It is right."})
    assert user.column("select count(*) from traces group by dataset") == [2, 2]
    with receiver(user) as send:
        assert user.json("verdicts push g --to otlp --url", send.url)["pushed"] == 2
        user.run("grade g")
        again = user.json("verdicts push g --to otlp --url", send.url)
    assert (again["pushed"], again["unchanged"], user.json("forget", first, second)["traces"]) == (0, 2, 4)


def test_steady_traffic_is_stored_once_a_minute_so_that_the_logs_stay_short(user, monkeypatch):
    clock = SimpleNamespace(time=lambda: moment)
    for module, name, value in [(inbox, "time", clock), (inbox, "_QUICK_BATCHES", 2), (joining, "_QUIET_SECONDS", 0)]:
        monkeypatch.setattr(module, name, value)
    joiner, stored = joining.Joiner(Workspace(user.folder), "production", 1), []
    for moment, spans in zip((0, 5, 10, 15, 60, 65), recorded_runs(*["Fine."] * 6).values(), strict=True):  # noqa: B007
        joiner.take(spans_of(as_protobuf(spans), SPANS, joiner.redactor, is_json=False)[0])
        stored.append(joiner.store_quiet())
    assert (stored, user.column("select count(*) from traces")) == ([True, True, False, False, True, False], [5])
