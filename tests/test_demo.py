import json
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest

from judgeflow.render import demo
from judgeflow.schemas.results import Demo
from support.manual import follow
from support.model_server import verdict
from support.user import User

ROOT = Path(__file__).parents[1]


def check_story(story, api):
    assert "Trust: trusted." in map(str, demo.story(Demo(**story)))
    assert "Agreement over time" in Path(story["report"]).read_text(encoding="utf-8")
    assert (story["lazy"]["accuracy"]["value"] > 0.8, story["lazy"]["trust"]) == (True, "rejected")
    certificate = story["certificate"]
    assert (certificate["trust"], certificate["fn"] + certificate["fp"] > 0) == ("trusted", True)
    assert (story["lapsed"]["changed"], story["edited"]["gate"]) == (["prompt"], "fail")
    assert [row["verdicts"] for row in story["verdicts"]] == [210, 210]
    weeks = [(week["traffic"]["status"], week["agreement"]["status"]) for week in story["weeks"]]
    assert weeks == [("ok", "waiting_for_labels"), ("warning", "waiting_for_labels"), ("warning", "alarm")]
    assert (story["gate"]["gate"], api.requests) == ("fail", [])
    user = follow(User(story["project"]), "pass-rates.md")
    assert user.column("select count(distinct category) from labels") == [8]
    api.answer = lambda request: verdict("pass", category="success")
    assert user.json("grade claude --sample 3")["passes"] == 3


def test_init_overwrites_nothing(user):
    assert "judgeflow.yaml. Use that project" in user.refused("init")
    assert 'Did you mean "coding-agent"?' in user.refused("init other --template coding")


@pytest.mark.service
def test_the_wheel_holds_every_file_and_runs_the_demo(tmp_path, api):
    source = copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignore_patterns(".*", "__pycache__", "build"))
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert shipped == {
        "judgeflow/" + path.relative_to(source).as_posix().removeprefix("judgeflow/")
        for folder in ("judgeflow", "flows", "tasks", "schemas", "data")
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    script = "import sys, judgeflow.cli; print(judgeflow.__file__, file=sys.stderr); judgeflow.cli.main()"
    ran = subprocess.run(
        [sys.executable, "-c", script, "demo", "--json"], cwd=tmp_path / "site", text=True, capture_output=True
    )
    assert ran.stderr.startswith(str(tmp_path / "site")) and ran.returncode == 0, ran.stderr
    check_story(json.loads(ran.stdout), api)
