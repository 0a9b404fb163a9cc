"""The manual runs: its files are written, its commands typed, and their output compared."""

import csv
import io
import json
import re
import shutil

import pytest

from judgeflow import engine
from judgeflow.project.workspace import Workspace
from judgeflow.store.traces import read_traces
from support import guidelines
from support.manual import FENCE, follow, read_page
from support.recordings import video
from support.reference import DOCS, pages
from support.released import interface
from support.user import User

PAGES = sorted(path.name for path in DOCS.glob("*.md"))
IN_THE_PRACTICE_PROJECT = [page for page in PAGES if "[practice project](first-steps.md)" in read_page(page)]
FROM_NOTHING = ["files.md", "logs.md", "messages.md", "screens.md", "voice.md"]
IN_A_NEW_PROJECT = ["agent-sdk.md", "anthropic.md", "openai-compatible.md", "scale.md", "store.md"]
# Their files and commands run in tests of their own, below or in test_team_on_a_bucket.py.
OTHERS = ["first-steps.md", "graders.md", "pass-rates.md", "team.md", "tutorial.md"]
WITH_PREFECT = ["live.md", "python.md", "serve.md"]


def fitting(schema):
    """A reply to any schema."""
    if "properties" in schema:
        reply = {name: fitting(child) for name, child in schema["properties"].items()}
        return reply | {"outcome": "fail"} if "category" in reply else reply
    if "enum" in schema:
        return schema["enum"][0]
    return 4 if schema["type"] == "number" else "Line [1] decides it, plainly."


@pytest.fixture
def model(api):
    def answer(request):
        schema = request.get("output_config", {}).get("format", {}).get("schema")
        return fitting(schema) if schema else {"evidence": "Line [1] decides it, plainly.", "outcome": "pass"}

    api.answer = answer


@pytest.fixture(scope="module")
def practice(tmp_path_factory, model_server):
    return follow(User(tmp_path_factory.mktemp("practice")), "first-steps.md").folder


def test_every_example_is_of_a_kind_that_runs():
    """`sh` is for installing, which `.ci/installs` does, and `text` is a drawing."""
    for page in [*PAGES, "../README.md"]:
        fences = [(language, name) for language, name, _ in FENCE.findall(read_page(page))]
        assert all(name or language in ("console", "python", "sh", "text") for language, name in fences), page
        for _, name, text in FENCE.findall(read_page(page)):  # a reader does not see the name on the fence
            assert not name or name in text or f"`{name}`" in read_page(page), (page, name)
        assert page in ("installing.md", "../README.md") or ("sh", "") not in fences
        is_followed = page in [*IN_THE_PRACTICE_PROJECT, *FROM_NOTHING, *IN_A_NEW_PROJECT, *OTHERS, "../README.md"]
        assert is_followed or {language for language, _ in fences} <= {"sh", "text"}, page


@pytest.mark.xdist_group("practice")
@pytest.mark.parametrize(
    "page", [pytest.param(one, marks=[pytest.mark.service] * (one in WITH_PREFECT)) for one in IN_THE_PRACTICE_PROJECT]
)
def test_a_page_in_the_practice_project(practice, tmp_path, page, model, request, monkeypatch):
    monkeypatch.setenv("SLACK_URL", request.getfixturevalue("webhook").url)
    env = request.getfixturevalue("prefect").env if page in WITH_PREFECT else None
    follow(User(shutil.copytree(practice, tmp_path / "qa")), page, env=env)


@pytest.mark.parametrize("page", FROM_NOTHING)
def test_a_page_that_starts_its_own_project(tmp_path, page, model):
    user = User(tmp_path)
    if page == "logs.md":
        user.write("logs/rollout.jsonl", next((DOCS.parent / "tests/samples/logs").glob("*codex*")).read_bytes())
    if page == "screens.md":
        user.write(
            "videos/checkout.webm", video(lambda screen, seconds: screen.fill(int(seconds * 10) * 40 % 256), 3, "webm")
        )
    follow(user, page)


@pytest.mark.parametrize("page", IN_A_NEW_PROJECT)
def test_a_page_of_settings(user, page):
    follow(user, page)


def test_the_tutorial(tmp_path, api):
    user, chats = User(tmp_path), guidelines.chats(600)
    faults = {trace["trace_id"]: fault for trace, fault in chats}
    user.jsonl("chats.jsonl", [trace for trace, _ in chats])
    api.answer = guidelines.answer

    def fill_in_the_sheet(user, arguments):
        if arguments[:2] == ["labels", "import"]:
            rows = list(csv.DictReader(io.StringIO(user.read(arguments[2]).removeprefix("\ufeff"))))
            filled = [row | guidelines.label_of(row["trace_id"], faults[row["trace_id"]]) for row in rows]
            user.csv(arguments[2], [list(filled[0]), *(row.values() for row in filled)])

    follow(user, "tutorial.md", fill_in_the_sheet)


def test_the_readme(tmp_path, data):
    shutil.copy(data / "nq301" / "items.jsonl", tmp_path)
    follow(User(tmp_path), "../README.md")
    User(tmp_path).run("status")


def test_every_command_shown_has_the_flags_shown():
    known = interface()
    for page in [DOCS.parent / "README.md", *DOCS.glob("*.md")]:
        for words in map(
            str.split, re.findall(r"(?:^|`|\$ )(judgeflow [a-z][^`#\n]*)(?=[`#]|$)", page.read_text(), re.M)
        ):
            flags = known.get(f"$ {' '.join(words[:3])}") or known.get(f"$ {' '.join(words[:2])}", [])
            assert {word for word in words if word.startswith("--")} <= set(flags), (page.name, words)


def test_the_reference_is_current():
    for path, text in pages():
        assert path.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere_and_every_page_is_listed(page):
    text = FENCE.sub("", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
    assert page.name == "README.md" or f"(docs/{page.name})" in (DOCS.parent / "README.md").read_text(encoding="utf-8")


def test_every_example_of_a_grader_answers(tmp_path, model):
    user = User(tmp_path)
    follow(user, "graders.md")
    with Workspace(tmp_path).snapshot() as snapshot:
        traces = read_traces(snapshot, snapshot.column("select trace_id from traces"))
    graders = [engine.load(tmp_path, status["grader"]) for status in user.json("status")]
    for grader in graders:
        if grader.name != "works" or shutil.which("bwrap"):
            outcomes = {verdict.outcome for verdict in engine.evaluate(grader, traces.values())}
            assert outcomes - {None, "fail"} or grader.name == "procedure", grader.name
    kinds = json.loads(user.read(".judgeflow/schemas/grader.json"))["properties"]["kind"]["enum"]
    assert set(kinds) - {grader.config.kind for grader in graders} == {"recorded", "timing"}  # which voice.md has


def test_the_page_for_a_team(certified, seaweed):
    certified.write("graders/qa.yaml", certified.read("graders/j.yaml") + "examples: 4\n")
    follow(certified, "team.md", with_python=False)
