"""Three checkouts work on one bucket while lease holders are killed or paused, and the object store is restarted.

Afterwards every trace, label and split that a command acknowledged must be there once. It needs JUDGEFLOW_TEST_WEED.
"""

import json
import os
import random
import re
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import obstore
from _needs import needed
from obstore.exceptions import BaseError

from support.model_server import KEY, ModelServer, user_text, verdict
from support.seaweed import Seaweed
from support.sharing import clone, settle
from support.user import User, planted

FAULTS, LEASE_SECONDS, BATCH = int(os.environ.get("FAULTS", 50)), 4, 40


class Checkout:
    """It keeps what its commands acknowledged, by exiting 0."""

    def __init__(self, user, name):
        self.user, self.name, self.process, self.codes = user, name, None, Counter()
        self.traces, self.labels, self.splits, self.verdicts = set(), {}, {}, {}

    def run(self, command):
        with self.user.start(f"{command} --json") as self.process:
            out, said = self.process.communicate()
        code = self.process.returncode
        assert code in (0, 2, 3, -signal.SIGKILL) and "Traceback" not in said, said
        assert code != 2 or re.search("does not answer|no trace|longer than its lease", said), said
        self.codes[code] += 1
        return json.loads(out) if code == 0 else None

    def work(self, done):
        for batch in count():
            if done.is_set():
                return
            outcomes = {f"{self.name}{batch}-{n}": "pass" if n % 2 else "fail" for n in range(BATCH)}
            if self.run(f"ingest {self.user.jsonl('t.jsonl', [planted(*pair) for pair in outcomes.items()])}"):
                self.traces |= outcomes.keys()
            if self.run(f"labels import {self.user.csv('l.csv', [('trace_id', 'outcome'), *outcomes.items()])}"):
                self.labels |= outcomes
            for command in ("certify j", "grade j", "maintain" if batch % 3 == 2 else "split"):
                self.run(command)
            query = "select trace_id, split, evidence from splits left join verdicts using (trace_id)"
            for row in self.run(f'sql "{query}"') or ():
                assert self.splits.setdefault(row["trace_id"], row["split"]) == row["split"]
                if row["evidence"]:
                    assert self.verdicts.setdefault(row["trace_id"], row["evidence"]) == row["evidence"]


def holds_a_lease(checkout, bucket, seconds):
    """`seconds` is the length of its leases."""
    process = checkout.process
    if not process or process.poll() is not None or process.args[3] not in ("grade", "certify", "split", "labels"):
        return False
    with suppress(BaseError, OSError):
        leases = json.loads(bytes(obstore.get(bucket, "manifest").bytes()))["leases"]
        return any(lease["seconds"] == seconds for name, lease in leases.items() if not name.startswith("turn"))
    return False


def cause_faults(checkouts, seaweed, bucket, working):
    chance, faults = random.Random(0), Counter()
    while faults.total() < FAULTS and not any(one.done() for one in working):
        time.sleep(chance.uniform(2, 8))
        fault, holders = ("kill", "pause", "restart")[faults.total() % 3], []
        while not holders and not any(one.done() for one in working):
            holders = [one for n, one in enumerate(checkouts) if holds_a_lease(one, bucket, LEASE_SECONDS + n)]
            time.sleep(0.02)
        if not holders:
            break
        process = chance.choice(holders).process
        if fault == "restart":
            seaweed.kill()
            seaweed.start()
        elif fault == "kill":
            process.kill()
        else:
            process.send_signal(signal.SIGSTOP)
            time.sleep(3 * LEASE_SECONDS)
            process.send_signal(signal.SIGCONT)
        faults[fault] += 1
    return faults


def answer(request):
    time.sleep(0.2)
    return verdict(
        "pass" if "is right" in user_text(request) else "fail", evidence=f"Line [2] says so, in call {uuid4()}."
    )


def check(user, checkouts, api):
    for one in checkouts:
        one.user.run("status")  # which stores what waits on its disk
    user.run("grade j")
    assert user.json("doctor")["status"] == "ok"
    stored = {}
    for view, column in {
        "traces": "1",
        "label_history": "outcome",
        "splits": "split",
        "verdict_history": "evidence",
    }.items():
        rows = user.sql(f"select trace_id, {column} as value from {view}")
        stored[view] = {row["trace_id"]: row["value"] for row in rows}
        assert len(rows) == len(stored[view]), f"a row of {view} is doubled"
    for one in checkouts:
        assert one.traces <= stored["traces"].keys()
        for view, seen in {"label_history": one.labels, "splits": one.splits, "verdict_history": one.verdicts}.items():
            assert seen.items() <= stored[view].items(), f"a row of {view} is lost"
    assert stored["verdict_history"].keys() == stored["traces"].keys()
    assert user.column("select count(*) - count(distinct calibration_id) from calibrations") == [0]
    [recorded] = user.column("select count(*) from calls")
    print(f"Nothing lost or doubled among {', '.join(f'{len(rows):,} {view}' for view, rows in stored.items())}.")
    print(f"Calls: {len(api.requests):,} made, {recorded:,} on record.")


with TemporaryDirectory() as temporary, TemporaryDirectory() as stored:
    seaweed, api = Seaweed(needed("JUDGEFLOW_TEST_WEED"), stored), ModelServer()
    try:
        os.environ.update(seaweed.environment(), ANTHROPIC_BASE_URL=api.url, ANTHROPIC_API_KEY=KEY)
        api.answer, url, user = answer, seaweed.new_url(), User(Path(temporary) / "first")
        user.folder.mkdir()
        user.run("init")
        settle(user, url).add_judge("concurrency: 4")
        # Each has a lease of its own length, which shows whose a lease is.
        copies = [
            settle(clone(user, Path(temporary) / name), url, f"store_lease: {LEASE_SECONDS + n}s")
            for n, name in enumerate("abc")
        ]
        checkouts, done = [Checkout(one, one.folder.name) for one in copies], threading.Event()
        with ThreadPoolExecutor() as pool:
            working = [pool.submit(one.work, done) for one in checkouts]
            try:
                faults = cause_faults(checkouts, seaweed, seaweed.client(f"{url}/judgeflow-store"), working)
            finally:
                done.set()
            for one in working:
                one.result()
        print(
            f"Faults: {dict(faults)}. Commands by exit code: {dict(sum((one.codes for one in checkouts), Counter()))}."
        )
        check(user, checkouts, api)
    finally:
        seaweed.kill()
