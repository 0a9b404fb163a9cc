"""The manual runs: its files are written, its commands typed, and their output compared."""

import csv
import io
import json
import re
import shlex
import shutil

import pytest

from judgeflow import engine
from judgeflow.project.workspace import Workspace
from judgeflow.store.traces import read_traces
from support import guidelines
from support.reference import DOCS, pages
from support.released import interface
from support.user import User

FENCE = re.compile(r"^```(\w+)(?: (\S+))?\n(.*?)^```", re.MULTILINE | re.DOTALL)


def follow(user, page, before=lambda user, arguments: None):
    """A fence with a file name is that file. In a console fence, `…` stands for any text.

    SAMPLE and PROPOSAL stand for the last that a command printed.
    """
    typed, printed = 0, {}
    for language, name, text in FENCE.findall((DOCS / page).read_text(encoding="utf-8")):
        if name:
            user.write(name, text.encode())
        elif language == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                program, *arguments = shlex.split(command, comments=True)
                if program == "cd":
                    user = User(user.folder / arguments[0])
                    continue
                code = int((re.search(r"# exits (\d)", command) or [0, 0])[1])
                before(user, arguments)
                result = user.run("", *(printed.get(word, word) for word in arguments), code=code)
                for word, flag in (("SAMPLE", "--sample"), ("PROPOSAL", "accept")):
                    if named := re.search(rf"Next: .*{flag} (\S+)", result.out):
                        printed[word] = named[1]
                for line in shown.splitlines():
                    pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
                    assert re.search(pattern, " ".join((result.out + result.err).split())), result.out
                typed += 1
    assert typed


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


def test_the_page_on_the_store(user):
    follow(user, "store.md")


def test_the_readme(tmp_path, data):
    shutil.copy(data / "nq301" / "items.jsonl", tmp_path)
    follow(User(tmp_path), "../README.md")
    User(tmp_path).run("status")


@pytest.mark.parametrize("page", ["serve.md", "privacy.md", "improving.md", "live.md"])
def test_the_settings_shown_are_valid(user, page):
    [text] = [text for _, name, text in FENCE.findall((DOCS / page).read_text(encoding="utf-8")) if name]
    user.write("judgeflow.yaml", text.encode())
    assert user.json("status") == []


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


def test_every_example_of_a_grader_answers(tmp_path, api):
    def fitting(schema):
        if "properties" in schema:
            return {name: fitting(child) for name, child in schema["properties"].items()}
        return (
            schema["enum"][0]
            if "enum" in schema
            else 4
            if schema["type"] == "number"
            else "Line [1] decides it, plainly."
        )

    user = User(tmp_path)
    follow(user, "graders.md")
    api.answer = lambda request: fitting(request["output_config"]["format"]["schema"])
    with Workspace(tmp_path).snapshot() as snapshot:
        traces = read_traces(snapshot, snapshot.column("select trace_id from traces"))
    graders = [engine.load(tmp_path, status["grader"]) for status in user.json("status")]
    for grader in graders:
        if grader.name != "works" or shutil.which("bwrap"):
            outcomes = {verdict.outcome for verdict in engine.evaluate(grader, traces.values())}
            assert outcomes - {None, "fail"} or grader.name == "procedure", grader.name
    kinds = json.loads(user.read(".judgeflow/schemas/grader.json"))["properties"]["kind"]["enum"]
    assert set(kinds) - {grader.config.kind for grader in graders} == {"recorded"}


def test_the_page_for_a_team(certified, seaweed):
    certified.write("graders/qa.yaml", certified.read("graders/j.yaml") + "examples: 4\n")
    follow(certified, "team.md")
