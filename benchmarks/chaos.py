"""Commands from three processes at once, with 200 kills and interrupts at random points.

For half of them no lock works. Every label and verdict is then counted, and every file searched.
"""

import fcntl
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import judgeflow
from judgeflow.cli import main as command_line
from support.model_server import KEY, ModelServer, user_text, verdict
from support.store import held_by_file
from support.user import User

STOPS, PROCESSES = int(os.environ.get("STOPS", 200)), 3
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
COMMANDS = ("ingest", "ingest", "label", "label", "grade", "grade", "certify", "forget", "maintain")
# Imported once, so that a stop lands in the work and not in start-up.
PRELOADED = [
    "anthropic",
    "deltalake",
    "judgeflow.flows.validating",
    "judgeflow.flows.watching",
    "judgeflow.store.writer",
]


def run(folder, arguments, url, log, ready, has_locks):
    if not has_locks:
        fcntl.flock = lambda *args: None
    os.chdir(folder)
    os.environ.update(ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY=KEY)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    sys.argv = ["judgeflow", *arguments]
    ready.set()
    try:
        command_line()
    except KeyboardInterrupt:
        sys.exit(3)  # it came before the command line had started


class Server(ModelServer):
    """Each process calls under a path of its own."""

    def reset(self):
        super().reset()
        self.answered = defaultdict(list)

    def respond(self, path, headers, request):
        time.sleep(0.1)
        text = user_text(request)
        self.answer = lambda r: verdict("pass" if "right" in user_text(r) else "fail", evidence=user_text(r))
        self.answered[path.split("/")[1]].append(text.split("-")[1])
        return super().respond(path, headers, request)


class Chaos:
    def __init__(self, folder):
        self.folder, self.server, self.numbers, self.mutex = folder, Server(), count(), threading.Lock()
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(PRELOADED)
        self.user = user = User(folder / "project")
        user.folder.mkdir()
        user.run("init")
        user.write("judgeflow.yaml", "trust: {min_labels: 4, min_per_class: 1, max_test_looks: 999}")
        user.add_judge("concurrency: 4")
        self.project = judgeflow.Project(user.folder)
        self.traces, self.sheets, self.asked_to_forget, self.forgotten = [], [], set(), set()
        self.seen, self.owed, self.stops, self.finished = set(), Counter(), Counter(), Counter()
        self.seconds, self.has_failed = dict.fromkeys(COMMANDS, 2.0), False

    def work(self, seed):
        chance = random.Random(seed)
        try:
            while self.stops.total() < STOPS and not self.has_failed:
                self.step(chance, chance.choice(COMMANDS if self.traces else ["ingest"]))
        except BaseException:
            self.has_failed = True
            raise

    def step(self, chance, name):
        number, user, has_locks = next(self.numbers), self.user, chance.random() < 0.5
        arguments, acknowledge = getattr(self, name)(chance, user, number)
        log, ready = self.folder / f"{number}.log", self.context.Event()
        process = self.context.Process(
            target=run, args=(user.folder, arguments, f"{self.server.url}/{number}", log, ready, has_locks)
        )
        process.start()
        ready.wait()
        started, stop = time.monotonic(), chance.choice(SIGNALS)
        process.join(chance.uniform(0, self.seconds[name]) if chance.random() < 0.6 else 300)
        if is_stopped := process.is_alive():
            os.kill(process.pid, stop)
            self.stops[stop.name] += 1
        process.join(120)
        said = log.read_text()
        allowed = (0, 3, -stop) if is_stopped else (0,)
        # With no lock to wait on, an erasure can take files from under a query. It says so, and loses nothing.
        was_overtaken = process.exitcode in (2, 3) and "Run it again" in said
        assert process.exitcode in allowed or was_overtaken, (arguments, process.exitcode, said)
        assert "Traceback" not in said, (arguments, stop, said)
        if process.exitcode == 0:
            acknowledge()
            self.finished[name] += 1
        if not is_stopped:
            self.seconds[name] = time.monotonic() - started
        self.finished["overtaken"] += was_overtaken
        with self.mutex:
            if process.exitcode != -signal.SIGKILL:
                self.owed.update(self.server.answered[str(number)])
            self.check_verdicts()

    def ingest(self, chance, user, number):
        new = [f"t{number}x{n}" for n in range(12)]
        again = chance.sample(self.traces, min(4, len(self.traces)))  # some of them forgotten
        rows = [{"trace_id": name, "output": f"Secret-{name}- is {self.truth(name)}."} for name in [*new, *again]]
        return ["ingest", user.jsonl(f"{number}.jsonl", rows)], lambda: self.traces.extend(new)

    def label(self, chance, user, number):
        names = chance.sample(self.traces, 5)
        sheet = {"annotator": f"sheet-{number}", "names": set(names), "acknowledged": False}
        self.sheets.append(sheet)
        rows = [(name, self.outcome(name), f"Secret-{name}- noted", f"Secret-{name}- kind") for name in names]
        file = user.csv(f"{number}.csv", [("trace_id", "outcome", "note", "category"), *rows])
        return ["labels", "import", file, "--by", sheet["annotator"]], lambda: sheet.update(acknowledged=True)

    def grade(self, chance, user, number):
        return ["grade", "j"], lambda: None

    def certify(self, chance, user, number):
        return ["certify", "j"], lambda: None

    def forget(self, chance, user, number):
        name = chance.choice(self.traces)
        self.asked_to_forget.add(name)
        return ["forget", name], lambda: self.forgotten.add(name)

    def maintain(self, chance, user, number):
        return ["maintain"], lambda: None

    def truth(self, name):
        return "wrong" if name[-1] in "0123" else "right"

    def outcome(self, name):
        return "pass" if self.truth(name) == "right" else "fail"

    def check_verdicts(self):
        """None that was ever seen is gone, none is there twice, and none is wrong."""
        rows = self.project.sql("select trace_id, outcome from verdict_history where status = 'ok'")
        found = {row["trace_id"] for row in rows}
        assert len(found) == len(rows) and self.seen <= found
        assert all(row["outcome"] == self.outcome(row["trace_id"]) for row in rows)
        self.seen = found

    def files_with_text_of(self, names):
        texts = held_by_file(self.user)
        return [path for path, text in texts.items() if any(f"Secret-{name}-" in text for name in names)]

    def check_everything(self):
        project = self.project

        def column(query):
            return [next(iter(row.values())) for row in project.sql(query)]

        assert project.doctor().status == "ok"
        # A writer with no locks can draft again after an erasure, and be killed before it hears of it.
        left = self.files_with_text_of(self.forgotten)
        assert all("scratch" in path.parts for path in left), left
        self.user.run("maintain")  # which finishes the erasures that were stopped
        gone = set(column("select trace_id from forgotten"))
        assert self.forgotten <= gone <= self.asked_to_forget
        assert not self.files_with_text_of(gone)

        traces, splits = column("select trace_id from traces"), column("select trace_id from splits")
        assert len(set(traces)) == len(traces) and set(self.traces) - gone <= set(traces)
        assert len(set(splits)) == len(splits)
        labels = defaultdict(list)
        for row in project.sql("select annotator, trace_id from label_history"):
            labels[row["annotator"]].append(row["trace_id"])
        for sheet in self.sheets:
            stored = labels[sheet["annotator"]]
            assert len(set(stored)) == len(stored)
            is_whole = set(stored) - gone == sheet["names"] - gone
            assert is_whole or not (stored or sheet["acknowledged"])
        # Only a kill may cost an answered call.
        assert not self.owed - Counter(column("select trace_id from calls where answered_by is not null"))
        self.check_verdicts()
        print(f"{self.stops.total()} stops ({dict(self.stops)}) among {next(self.numbers)} commands.")
        print(f"Finished: {dict(self.finished)}.")
        stored_labels = sum(map(len, labels.values()))
        print(
            f"{len(traces):,} traces, {stored_labels:,} labels and {len(self.seen):,} verdicts: none lost or doubled."
        )
        print(f"{len(gone)} traces forgotten. Their text is in no file; before `maintain`, in {len(left)} of scratch.")


if __name__ == "__main__":
    with TemporaryDirectory() as temporary, ThreadPoolExecutor(PROCESSES) as pool:
        chaos, seed = Chaos(Path(temporary)), int(os.environ.get("SEED", 0))
        list(pool.map(chaos.work, range(seed * PROCESSES, (seed + 1) * PROCESSES)))
        chaos.check_everything()
