"""Programs and stores from earlier releases keep working, and other packages can extend this one."""

import json
import shutil

import pytest

from support.released import BY_POSITION, RELEASED, in_released_columns, interface
from support.user import User, planted


def test_no_public_name_has_gone_or_changed_its_place():
    present = interface()
    for line in (RELEASED / "interface.txt").read_text().splitlines():
        name, _, inner = line.partition(":")
        assert set(inner.split()) <= set(present[name]), name
        if name.startswith(BY_POSITION):
            assert present[name][: len(inner.split())] == inner.split(), name


@pytest.mark.parametrize("archive", sorted(RELEASED.glob("store-*")), ids=lambda path: path.name)
def test_a_released_store_opens_whole_and_can_be_added_to(tmp_path, archive):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    user = User(tmp_path)
    then = json.loads(user.read("contents.json"))
    assert in_released_columns(user, then) == then
    assert user.status("j")["trust"] == "trusted"
    user.ingest([planted("new", "pass")])
    assert user.json("grade j")["graded"] == 1


PLUGIN = """
from contextlib import nullcontext

from judgeflow.graders.base import RowGrader
from judgeflow.exchange.importers.base import Importer, each_record
from judgeflow.providers.base import Provider, Reply
from judgeflow.schemas.graders import GraderConfig
from judgeflow.schemas.records import Answer, Call

class Shouts(RowGrader):
    config_model = GraderConfig

    def open(self, allowance):
        return nullcontext(lambda row: Answer("fail" if row["output"].isupper() else "pass"))

class Agreeable(Provider):
    is_billed = False

    def identity(self):
        return self.config.model

    def open(self):
        return nullcontext(lambda request: Reply('{"evidence": "Nothing in it is wrong.", "outcome": "pass"}', Call()))

class Diary(Importer):
    def recognises(self, first):
        return "entries" in first[0]

    def read(self, files):
        for diary in each_record(files):
            yield from ({"trace_id": day, "output": text} for day, text in diary["entries"].items())
"""
ENTRY_POINTS = """
[judgeflow.graders]
shouts = extra:Shouts
[judgeflow.providers]
agreeable = extra:Agreeable
[judgeflow.importers]
diary = extra:Diary
"""


def test_one_file_adds_a_kind_a_provider_and_an_importer(user, monkeypatch):
    user.write("site/extra.py", PLUGIN)
    user.write("site/extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    user.write("site/extra-1.dist-info/entry_points.txt", ENTRY_POINTS)
    monkeypatch.syspath_prepend(user.folder / "site")
    assert user.ingest([{"entries": {"a": "Calm.", "b": "LOUD"}}])["formats"] == ["diary"]
    assert user.states("kind: shouts") == ["pass", "fail"]
    assert user.states("{kind: judge, provider: agreeable, model: any}") == ["pass", "pass"]
