"""10,000 traces through an API that faults on a fifth of its calls, with 20 kills and a reader throughout."""

import os
import random
import threading
import time
from collections import Counter
from tempfile import TemporaryDirectory

import judgeflow
from support.model_server import DROP, KEY, ModelServer, Response, error, message, user_text, verdict
from support.user import User

TRACES, KILLS, FAULTED, CONCURRENCY = 10_000, 20, 0.2, 32
SOON = {"retry-after-ms": "20"}
FAULTS = [error(429, headers=SOON), error(500, headers=SOON), error(529, headers=SOON), DROP, Response("<html>")]


def main(folder):
    chance, server, user = random.Random(0), ModelServer(), User(folder)
    os.environ.update(ANTHROPIC_BASE_URL=server.url, ANTHROPIC_API_KEY=KEY)
    user.run("init")
    user.add_labelled(TRACES // 2, TRACES // 2)
    user.add_judge()
    paid, reads, finished = Counter(), [], threading.Event()

    def answer(request):
        time.sleep(0.02)
        if chance.random() < FAULTED:
            return chance.choice(FAULTS)
        paid[user_text(request)] += 1
        return message(verdict("pass" if "is right" in user_text(request) else "fail"))

    def read():
        while not finished.wait(0.5):
            with judgeflow.connect(folder) as connection:
                reads.append(connection.sql("select count(*), count(distinct trace_id) from verdicts").fetchall()[0])

    server.answer = answer
    reader = threading.Thread(target=read)
    reader.start()
    for _ in range(KILLS):
        moment = len(server.requests) + chance.randrange(1, TRACES // KILLS * 2)
        with user.start(f"grade j --concurrency {CONCURRENCY}") as run:
            while len(server.requests) < moment:
                assert run.poll() is None, run.stderr.read()
                time.sleep(0.01)
            run.kill()
    further_runs = 1
    while user.json(f"grade j --concurrency {CONCURRENCY}")["errors"]:
        further_runs += 1
    reader_lived = reader.is_alive()
    finished.set()
    reader.join()

    right = "from verdicts v join labels l using (trace_id) where v.outcome = l.outcome"
    assert user.column(f"select count(*) {right}") == user.column("select count(*) from verdicts") == [TRACES]
    assert user.column("select count(*) from verdict_history where status = 'ok'") == [TRACES]
    assert reader_lived and reads == sorted(reads) and all(rows == traces for rows, traces in reads)
    twice = paid.total() - len(paid)
    print(f"{TRACES:,} traces have one verdict each, all right, after {KILLS} kills and {further_runs} further runs.")
    print(
        f"{len(server.requests):,} calls; {twice:,} paid twice ({twice / KILLS:.0f} a kill); {len(reads)} good reads."
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(folder)
