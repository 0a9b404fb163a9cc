"""A run reads only the files of its dataset, window and version, and gives what it would give reading them all."""

import random
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest

from judgeflow.store import parquet, scope
from support.store import data_files
from support.user import planted


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    for module in (scope, parquet):
        monkeypatch.setattr(module, "INDEXED_FROM_BYTES", 0)


@contextmanager
def unreadable(paths):
    kept = {path: path.read_bytes() for path in paths}
    for path, content in kept.items():
        path.write_bytes(bytes(len(content)))
    yield
    for path, content in kept.items():
        path.write_bytes(content)


def traces(prefix, time):
    return [planted(f"{n}{prefix}", "pass") | {"time": time} for n in range(20)]


def test_a_run_opens_no_file_of_another_dataset_window_or_version(user, api):
    user.add_judge()
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    user.ingest(traces("a", "2020-01-01"), "--dataset prod")
    user.ingest(traces("b", "2026-01-01"), "--dataset other")
    for grader in "jc":
        user.run("grade", grader)
    old = [*data_files(user, "traces"), *data_files(user, "verdicts")]
    with pytest.MonkeyPatch.context() as patch, unreadable(old):
        # The catalog takes its columns from any one file.
        patch.setattr("judgeflow.trust.publishing.write_catalog", lambda *args: None)
        assert user.ingest(traces("c", "2026-01-01"), "--dataset prod")["added"] == 20
        assert user.json("grade c --dataset prod --since 2025-01-01")["graded"] == 20
        user.add_judge("max_tokens: 999")
        assert user.json("grade j --dataset prod --since 2025-01-01")["calls"] == 20
    assert user.ingest(traces("a", "2020-01-01"), "--dataset prod")["unchanged"] == 20


@pytest.mark.parametrize("seed", range(2))
def test_passing_files_over_changes_no_result(user, seed):
    chance, present, graded = random.Random(seed), {}, set()
    start = datetime(2026, 1, 1, tzinfo=UTC)
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    for step in range(8):
        dataset, time = chance.choice("ab"), start + timedelta(minutes=chance.randrange(240))
        batch = {f"t{n}": chance.choice(["pass", "fail"]) for n in chance.sample(range(40), 8)}
        user.ingest(
            [planted(*one) | {"time": time.isoformat()} for one in batch.items()], f"--dataset {dataset} --replace"
        )
        present |= {name: (dataset, time, outcome) for name, outcome in batch.items()}
        since = time - timedelta(minutes=chance.randrange(90))
        wanted = {(name, one[2]) for name, one in present.items() if one[0] == dataset and one[1] >= since}
        found = user.json(f"grade c --dataset {dataset} --since {since.isoformat()}")
        passes = sum(outcome == "pass" for _, outcome in wanted)
        assert (found["traces"], found["graded"], found["passes"]) == (len(wanted), len(wanted - graded), passes)
        graded |= wanted
        if step == 3:
            for place, index in enumerate((user.folder / ".judgeflow" / "index").glob("*/*")):
                index.unlink() if place % 2 else index.write_bytes(bytes(index.stat().st_size))
        if step == 5:
            user.run("maintain")
    assert user.column("select count(*) from verdict_history") == [len(graded)]


def test_a_gate_opens_no_file_of_another_run(certified):
    certified.ingest(traces("other", "2020-01-01"), "--dataset other")
    old = data_files(certified, "traces")[-1:]
    for name in "ab":
        certified.ingest([row | {"group": n} for n, row in enumerate(traces(name, "2026-01-01"))], f"--dataset {name}")
        certified.run("grade j --dataset", name)
    commands = ("gate runs a b --min-rate 0.9", "estimate j --dataset a")
    expected = [certified.json(command, code=None) for command in commands]
    with unreadable(old):
        assert [certified.json(command, code=None) for command in commands] == expected
    assert "error" not in expected[0]


def test_a_condition_may_ask_about_traces_of_other_files(user):
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    for name, size in (("a", 5), ("b", 10)):
        user.ingest([planted(f"{name}{n}", "pass") | {"input": str(n)} for n in range(size)], f"--dataset {name}")
    assert (
        user.json("grade c --dataset b --where", "input in (select input from traces where dataset = 'a')")["traces"]
        == 5
    )
