"""The spans a second that `serve` holds: acknowledged, and stored as traces, with the sender on the same cores."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryDirectory

import httpx
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

from support.instrumented import recorded_runs
from support.user import User, wait_for

TRACES, SPANS_EACH, TRACES_IN_A_REQUEST, SENDERS = 60_000, 3, 170, 2


def requests():
    runs = recorded_runs(*["The refund is on its way. " * 20] * TRACES_IN_A_REQUEST)
    request = encode_spans([span for spans in runs.values() for span in spans])
    for _ in range(TRACES // TRACES_IN_A_REQUEST):
        trace_ids = [os.urandom(16) for _ in runs]
        for number, span in enumerate(request.resource_spans[0].scope_spans[0].spans):
            span.trace_id = trace_ids[number // SPANS_EACH]
        yield request.SerializeToString()


def send(client, url, body):
    while (answer := client.post(url, content=body, headers={"Content-Type": "application/x-protobuf"})).is_error:
        time.sleep(int(answer.headers["Retry-After"]))


if __name__ == "__main__":
    bodies = list(requests())
    traces = len(bodies) * TRACES_IN_A_REQUEST
    with TemporaryDirectory() as temporary, httpx.Client(timeout=60) as client:
        (user := User(temporary)).run("init")
        with user.start("serve --port 0 --otlp-port 0", stderr=None) as served:
            url = next(line for line in served.stdout if "Send spans to" in line).split()[-1]
            started = time.monotonic()
            with ThreadPoolExecutor(SENDERS) as senders:
                list(senders.map(lambda body: send(client, url, body), bodies))
            acknowledged = time.monotonic() - started
            wait_for(lambda: time.sleep(1) or user.column("select count(*) from traces") == [traces], 600)
            stored = time.monotonic() - started
            served.send_signal(signal.SIGTERM)
    spans = traces * SPANS_EACH
    print(f"{spans:,} spans: {spans / acknowledged:,.0f} a second acknowledged, and {spans / stored:,.0f} stored.")
