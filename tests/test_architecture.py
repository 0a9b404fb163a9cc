"""The shape of the code, where import-linter cannot see it."""

import ast
import inspect
import re
from collections import Counter
from pathlib import Path
from string import Formatter

from judgeflow.render.sentences import SENTENCES
from judgeflow.render.wording import command
from judgeflow.schemas.decisions import Action, NextStep, Why

ROOT = Path(__file__).parents[1]
FOLDERS = ("judgeflow", "flows", "tasks", "schemas", "data")
SOURCES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for folder in FOLDERS
    for suffix in ("py", "sql", "html")
    for path in (ROOT / folder).rglob(f"*.{suffix}")
    if not path.is_relative_to(ROOT / "data" / "templates")
}
TREES = {name: ast.parse(text) for name, text in SOURCES.items() if name.endswith(".py")}
INSIDE_THE_STORE = re.compile(
    r"\b(?:stored|resolved)\.[a-z{]|\bfiles\.(?:rules|versions|trust)|_delta_log|^(?:tables|locks)(?:/|$)"
)


def nodes(kind):
    return [(name, node) for name, tree in TREES.items() for node in ast.walk(tree) if isinstance(node, kind)]


def test_only_the_store_names_its_tables_files_and_locks():
    texts = [(name, node.value) for name, node in nodes(ast.Constant) if isinstance(node.value, str)]
    texts += [(name, text) for name, text in SOURCES.items() if name.endswith(".sql")]
    naming = {name for name, text in texts if INSIDE_THE_STORE.search(text) and text != "tables"}
    assert "judgeflow/store/views.sql" in naming
    assert {name for name in naming if not name.startswith("judgeflow/store/")} == set()


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for _, node in nodes(ast.ClassDef))
    assert [name for name, times in names.items() if times > 1] == []


def test_nothing_asks_what_kind_a_grader_is():
    kinds, bases = (
        {"Grader"},
        {node.name: set(re.findall(r"\w+", " ".join(map(ast.unparse, node.bases)))) for _, node in nodes(ast.ClassDef)},
    )
    while more := {name for name, above in bases.items() if above & kinds} - kinds:
        kinds |= more
    assert {"Judge", "Panel", "Recorded"} <= kinds
    asked = [(name, call) for name, call in nodes(ast.Call) if ast.unparse(call.func) == "isinstance"]
    assert [name for name, call in asked if kinds & set(re.findall(r"\w+", ast.unparse(call.args[1])))] == []
    assert [name for name, text in SOURCES.items() if re.search(r"config\.kind (==|!=|in )", text)] == []


def test_every_reason_is_given_the_facts_that_its_sentence_needs():
    def needed(sentence):
        if callable(sentence):
            return set(inspect.signature(sentence).parameters)
        return {name.partition(".")[0] for _, name, _, _ in Formatter().parse(sentence) if name}

    assert set(SENTENCES) == set(Why)
    for name, call in nodes(ast.Call):
        if ast.unparse(call.func) == "Reason" and isinstance(call.args[0], ast.Attribute):
            assert {keyword.arg for keyword in call.keywords} == needed(SENTENCES[Why[call.args[0].attr]]), (
                name,
                call.lineno,
            )
    used = " ".join(text for name, text in SOURCES.items() if name != "judgeflow/render/sentences.py")
    assert set(re.findall(r"Why\.(\w+)", used)) == set(Why.__members__)


def test_every_next_step_is_a_command(user):
    for action in Action:
        typed = command(NextStep(action, "g", "x", "tone")).removeprefix("judgeflow ")
        assert "Usage:" not in user.run(typed.replace("review", "review --port 0"), code=None).err, typed
