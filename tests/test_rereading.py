"""A project whose traces the first release misread. `samples/writers/write_release.py` made it."""

import shutil
from pathlib import Path

import pytest

from support.user import User

KEPT = "select (select list([trace_id, content_hash] order by trace_id) from traces), (select count(*) from labels)"
SAFE = "select coalesce(outcome, error_cause) from verdicts where is_current and grader = 'safe' and trace_id = '{}'"


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "samples" / "misread-by-release.tar.gz", tmp_path, filter="data")
    return User(tmp_path)


def safe(user):
    user.run("grade safe")
    return [user.column(SAFE.format(name))[0] for name in ("gemini", "unknown", "plain")]


def test_its_wrong_passes_are_not_reused_and_status_names_the_upgrade(old):
    for grader in ("safe", "all"):
        status = old.status(grader)
        assert (status["trust"], status["changed"], "An upgrade" in status["reason"]) == ("lapsed", ["upgrade"], True)
    assert safe(old) == ["not_understood", "not_understood", "pass"]
    assert old.column("select outcome from verdicts where trace_id = 'gemini' and not is_current") == ["pass"]
    shutil.rmtree(old.folder / ".judgeflow")
    assert "An upgrade" in old.run("gate judges safe", code=1).out


def test_ingesting_again_changes_nothing_and_says_what_replacing_would_cost(old):
    before = old.sql(KEPT)
    result = old.json("ingest runs.jsonl --human human")
    assert (result["added"], result["labels"], result["reads_differently"]) == (0, 0, 2)
    assert "now reads differently for 2 traces" in result["notes"][0]
    assert "With --replace, 2 labels and 2 verdicts" in result["notes"][1]
    assert old.json("ingest no-ids.jsonl")["reads_differently"] == 1
    assert old.json("ingest labelled.jsonl --human human")["notes"] == []
    assert old.json("ingest annotations.jsonl --human human")["labels"] == 0
    assert "under other ids" in " ".join(old.json("ingest braintrust.jsonl --dry-run")["notes"])
    assert "it now reads differently" in old.refused("ingest floats.jsonl")
    assert old.sql(KEPT) == before


def test_replacing_stores_the_new_reading_once_under_the_same_ids(old):
    ids = old.column("select trace_id from traces order by 1")
    safe(old)
    assert old.json("ingest runs.jsonl --human human --replace")["replaced"] == 2
    assert old.json("ingest no-ids.jsonl floats.jsonl --replace")["replaced"] == 2
    assert safe(old) == ["fail", "not_understood", "pass"]
    again = old.json("ingest no-ids.jsonl floats.jsonl --replace")
    assert (again["unchanged"], again["reads_differently"]) == (2, 0)
    assert old.column("select trace_id from traces order by 1") == ids
    assert old.label({"1": "pass"})["added"] == 1
