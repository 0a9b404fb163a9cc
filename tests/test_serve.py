"""`judgeflow serve` with a real Prefect server of its own."""

import json
import os
import signal
import socket
import threading
from contextlib import suppress
from types import SimpleNamespace
from urllib.request import Request, urlopen

import duckdb
import httpx
import pytest
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace.export import BatchSpanProcessor

from judgeflow.interrupts import interruptible
from judgeflow.project.workspace import Workspace
from judgeflow.serve import loop
from support.instrumented import as_protobuf, provider_with, recorded_runs, run_agent
from support.model_server import system_text, user_text, verdict
from support.user import wait_for


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        ("{run: calibrate, grader: nobody, cron: '0 6 * * 1'}", 'There is no grader "nobody"'),
        ("{run: maintain, cron: '0 25 * * *'}", "not a cron line"),
        ("{run: maintain, cron: '0 6 * * *', timezone: Paris}", "name a time zone"),
        ("{run: drift, grader: j, interval: 1d}", "drift needs dataset"),
    ],
)
def test_a_bad_schedule_is_refused_at_start(user, schedule, said):
    user.write("judgeflow.yaml", f"schedules: [{schedule}]")
    assert said in user.refused("serve --port 0")


def sent_until_killed(user):
    """The traces that `serve` acknowledged, of those that were being sent to it when it was killed."""
    acknowledged = []
    with user.start("serve --port 0 --otlp-port 0") as served:
        url = next(line for line in served.stderr if "Receiving spans" in line).split()[-1]
        with suppress(httpx.TransportError):
            for trace_id, spans in recorded_runs(*["It is right."] * 2000).items():
                httpx.post(
                    url, content=as_protobuf(spans), headers={"Content-Type": "application/x-protobuf"}
                ).raise_for_status()
                acknowledged.append(trace_id)
                if len(acknowledged) == 20:
                    threading.Timer(0.05, served.kill).start()
    assert served.returncode == -signal.SIGKILL
    return acknowledged


@pytest.mark.service
def test_schedules_fire_and_edits_are_revalidated_with_no_command_typed(certified, api, webhook):
    def prompt(text):
        certified.write("graders/j.md", "{{ half")
        certified.write("graders/j.md", text)

    def settled(trust):
        return certified.column(f"select version from trust where trust = '{trust}'")

    api.answer = lambda r: verdict("pass" if "is right" in user_text(r) or "Be kind" in system_text(r) else "fail")
    settings = "notifications: [{url_env: HOOK}]\n"
    certified.write("judgeflow.yaml", settings)
    old = certified.status("j")["version"]
    prompt("Edited while nothing was serving.")
    log, acknowledged = certified.folder / "serve.log", sent_until_killed(certified)
    with (
        log.open("w") as output,
        certified.start("serve --port 0 --otlp-port 0", stdout=output, stderr=output) as served,
    ):
        try:
            wait_for(lambda: "Serving" in log.read_text() or served.poll() is not None, 240)
            url = log.read_text().split("UI is at ")[1].split()[0]
            [new] = wait_for(lambda: settled("trusted"))
            events = Request(f"{url}/api/events/filter", b'{"filter": {"event": {"prefix": ["judgeflow"]}}}')
            events.add_header("Content-Type", "application/json")
            [event] = wait_for(lambda: json.load(urlopen(events))["events"])
            assert event["payload"] == {"grader": "j", "old_version": old, "new_version": new, "changed": ["prompt"]}

            prompt("Be kind.")
            wait_for(lambda: webhook.messages)
            assert settled("rejected")
            assert certified.column("select count(*) from calibrations where split = 'test'") == [2]

            certified.write("graders/c.yaml", "{kind: contains, value: right}")
            exporter = OTLPSpanExporter(
                log.read_text().split("Send spans to ")[1].split()[0], compression=Compression.Gzip
            )
            live = run_agent(application := provider_with(BatchSpanProcessor(exporter)), "It is right.")
            application.shutdown()
            schedule = "schedules: [{run: grade, grader: c, dataset: production, interval: 10s}]"
            certified.write("judgeflow.yaml", settings + schedule)
            passed = "select trace_id from verdicts where grader = 'c' and outcome = 'pass'"
            wait_for(lambda: set(certified.column(passed)) >= {live, *acknowledged})
            assert "already running" in certified.refused("serve")

            # It must still stop cleanly after a schedule is deleted.
            certified.write("judgeflow.yaml", settings)
            wait_for(lambda: "The schedules are now: none" in log.read_text())
            [notice] = webhook.messages
            assert notice.startswith("j is rejected. It failed on dev") and "Answer" not in notice
        finally:
            served.send_signal(signal.SIGTERM)
            served.wait(90)
    assert (served.returncode, "Traceback" in log.read_text()) == (0, False), log.read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])))


def test_an_interrupt_that_a_query_turns_into_its_own_error_still_ends_the_watch(user, monkeypatch):
    def busy(workspace):
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGTERM]).start()
        duckdb.connect().sql("select count(*) from range(100000000000) where range % 7 = 9").fetchall()

    monkeypatch.setattr(loop, "publish", busy)
    monkeypatch.setattr(loop, "_QUIET_SECONDS", 0)
    deployments, runner = SimpleNamespace(drop_backlog=lambda: None), threading.current_thread()
    with interruptible() as interrupts, suppress(KeyboardInterrupt):
        loop._watch(Workspace(user.folder), deployments, runner, [], interrupts)
    assert interrupts.count == 1
