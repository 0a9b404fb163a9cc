"""Grading on two Dask worker processes, on loopback."""

import os
import threading
import time

import pytest

from support.model_server import user_text, verdict
from support.user import planted

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
psutil = pytest.importorskip("psutil")


@pytest.fixture
def temporary_server():
    """Prefect would keep it polling until the last test has run."""
    yield
    from prefect.server.api.server import SubprocessASGIServer  # not before judgeflow has given Prefect its settings

    SubprocessASGIServer().stop()


def kill_with_its_children(pid):
    process = psutil.Process(pid)
    for one in (process, *process.children(recursive=True)):
        one.kill()


@pytest.mark.service
def test_two_workers_keep_the_limits_and_lose_nothing_when_one_is_killed(user, api, temporary_server):
    for part in "ab":
        user.ingest([planted(f"{part}{n}", "pass" if n % 3 else "fail") for n in range(60)])
    user.add_judge()
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    alone = user.states("{kind: contains, value: right}")
    in_flight, lock, peak, victims = set(), threading.Lock(), [0], []

    def answer(request):
        with lock:
            in_flight.add(id(request))
            peak[0] = max(peak[0], len(in_flight))
            if victims and len(api.requests) > 70:
                kill_with_its_children(victims.pop())
        time.sleep(0.1)
        in_flight.remove(id(request))
        return verdict("pass" if "is right" in user_text(request) else "fail")

    api.answer = answer
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        user.write("judgeflow.yaml", f"dask_scheduler: {cluster.scheduler_address}")
        assert "budget" in user.run("grade j --budget 0.2 --concurrency 4", code=3).err
        assert 0.1 < user.column("select sum(cost_usd) from calls")[0] <= 0.2
        user.run("grade c")
        victims.append(min(client.run(os.getpid).values()))
        user.run("grade j --concurrency 4")
    assert (victims, peak) == ([], [4])
    for name in "jc":
        assert (
            user.column(
                f"select outcome from verdict_history where grader = '{name}' and status = 'ok' order by trace_id"
            )
            == alone
        )
