"""A store in a bucket against a local one, with 30 ms added to each request. It needs JUDGEFLOW_TEST_WEED."""

import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from _needs import needed
from _timing import REPEATS, against, judgeflow, medians, row

from support.model_server import KEY, ModelServer
from support.relay import Relay
from support.seaweed import Seaweed
from support.sharing import clone
from support.user import User, planted

CALLS = 5000


def one_round(folder, seaweed, relay, api):
    (folder / "local").mkdir(parents=True)
    local = User(folder / "local")
    local.run("init")
    local.add_labelled(70, 50)
    local.add_judge()
    relay.delay = 0
    api.reset()
    local.run("certify j")
    local.ingest([planted(f"n{i}", "pass") for i in range(CALLS)], "--dataset new")
    shared = User(shutil.copytree(local.folder, folder / "shared"))
    shared.run("store move", seaweed.new_url())
    answer, relay.delay, found = api.answer, 0.03, {}
    api.answer = lambda request: time.sleep(0.2) or answer(request)
    for name, user in {"local": local, "shared": shared}.items():
        found[f"{name} run"] = judgeflow(user.folder, "grade", "j", "--dataset", "new", "--concurrency", 64)
        assert user.column(
            "select count(*) from verdicts semi join (from traces where dataset = 'new') using (trace_id)"
        ) == [CALLS]
        found[f"{name} status"] = judgeflow(user.folder, "status")
    found["first status"] = judgeflow(clone(shared, folder / "fresh").folder, "status")
    return found


with TemporaryDirectory() as temporary, TemporaryDirectory() as stored:
    seaweed, api = Seaweed(needed("JUDGEFLOW_TEST_WEED"), stored), ModelServer()
    try:
        relay = Relay(seaweed.port)
        os.environ.update(seaweed.environment(port=relay.port), ANTHROPIC_BASE_URL=api.url, ANTHROPIC_API_KEY=KEY)
        took = medians([one_round(Path(temporary) / str(n), seaweed, relay, api) for n in range(REPEATS)])
    finally:
        seaweed.kill()

against("`status` on a bucket, against a local store", took["shared status"], took["local status"], 3)
against("The same in a fresh clone, which fetches the store", took["first status"], took["local status"], 3)
rates = [CALLS / took[f"{name} run"].seconds for name in ("shared", "local")]
measured = f"{rates[0]:.0f} against {rates[1]:.0f}"
row(f"{CALLS:,} judge calls, calls a second, against a local store", measured, rates[0] / rates[1], 0.9, at_least=True)
