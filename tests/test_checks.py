"""Code checks on text, JSON and state."""

import json
import sqlite3
from contextlib import closing
from random import Random

import pytest
import regex


def test_exact_and_normalized(bare):
    bare.add_outputs(
        ("Paris", ["Lyon", "Paris"]),
        ("  The  «PARIS»!\n", "paris"),
        ("año", "ño"),
        ("ΟΔΟΣ", "οδος"),
        ("cafe\u0301", "café"),
        ("The", "A"),
        ("Co", "CO"),
        ("Paris", None),
    )
    assert bare.states("kind: exact") == ["pass", *["fail"] * 6, "error"]
    assert bare.states("{kind: exact, negate: true}") == ["fail", *["pass"] * 6, "error"]
    assert bare.states("kind: normalized") == ["pass", "pass", "fail", "pass", "pass", "fail", "pass", "error"]
    assert bare.states("{kind: normalized, lowercase: false}")[6] == "fail"
    assert bare.states("{kind: normalized, articles: false}")[1] == "fail"
    assert bare.states("{kind: normalized, punctuation: false}")[1] == "fail"


def test_contains(bare):
    bare.add_outputs(("A Refund is due", "refund"), ("it's 100%", "the"), (None, "x"))
    assert bare.states("{kind: contains, value: refund}") == ["fail", "fail", "error"]
    assert bare.states("{kind: contains, value: refund, ignore_case: true, negate: true}") == ["fail", "pass", "error"]
    assert bare.states("{kind: contains, normalize: true}") == ["pass", "error", "error"]
    assert bare.states("""{kind: contains, value: ["it's", 100%], match: all}""") == ["fail", "pass", "error"]


def test_a_json_array_is_one_reference(user):
    user.add_outputs(
        ("[1, 2]", [1, 2]), ("2", [1, 2]), ('["a", "1"]', ["a", "1"]), ('[{"a": 1}]', [{"a": 1}]), ("[2, 1]", "[1, 2]")
    )
    assert user.states("kind: json") == ["pass", "fail", "pass", "pass", "fail"]


@pytest.mark.parametrize(
    ("extract", "output"),
    [
        ("last_line", "Working\n  a{b}c \n\n"),
        ("boxed", r"\boxed{1} no, \boxed{a{b}c}."),
        ({"regex": "A: (.*)", "match": "last"}, "A: x\nA: a{b}c"),
        ({"regex": "(?<=is )(?P<it>.*)!", "group": "it"}, "It is a{b}c!"),
        (["code_block", {"json": "answers[0]"}], 'Here:\n```json\n{"answers": ["a{b}c"]}\n```\nDone.'),
    ],
)
def test_extraction(bare, extract, output):
    bare.add_outputs((output, "a{b}c"), ("", "a{b}c"))
    assert bare.states({"kind": "exact", "extract": extract}) == ["pass", "fail"]
    assert bare.states({"kind": "exact", "extract": extract, "negate": True}) == ["fail", "fail"]


def test_any_field_and_when(user):
    user.ingest(
        [
            {"trace_id": "a", "output": "x", "task": "math", "it's": {"got": "7"}, "gold": ["6", "7"]},
            {"trace_id": "b", "output": "x", "task": "math"},
            {"trace_id": "c", "output": "x"},
        ]
    )
    settings = {"field": "metadata.it's.got", "against": "metadata.gold", "when": "metadata->>'task' = 'math'"}
    assert user.states({"kind": "exact", **settings}) == ["pass", "error", "not_applicable"]
    assert user.states({"kind": "json", **settings, "compare": False}) == ["pass", "error", "not_applicable"]
    assert user.json("grade g")["pass_rate"] == 1


def test_a_pattern_means_the_same_in_either_engine(user):
    random = Random(3)
    texts = ["".join(random.choices("aAbkKKsſßİıñ٣1_ .\n\u00a0\x0b\x1c", k=random.randrange(7))) for _ in range(300)]
    user.add_outputs(*texts)
    atoms = ["a", "k", "s", "i", ".", r"\w", r"\W", r"\d", r"\s", "[^a]", "[a-k]", r"[^\W\d]", "(a|ab)", "(?:b?)"]
    atoms += [
        "(?i:s)",
        "(?P<n>a|)",
        r"[]\-.]",
        r"\.",
        r"\p{Lu}",
        "[[:digit:]]",
        r"\x41",
        "{",
        "(a{1,2})",
        "(?s:.)",
        "ß",
    ]
    repeats, anchors = ["", "", "+", "*", "?", "{2}", "+?"], ["", "", "", "^", "$", r"\b", r"\Z", "(?=a)"]
    patterns = {
        f"p{number}": random.choice(["", "(?i)", "(?m)", "(?s)"])
        + "".join(random.choice(anchors) + random.choice(atoms) + random.choice(repeats) for _ in range(number % 2 + 1))
        + random.choice(anchors)
        for number in range(90)
    }
    for name, pattern in patterns.items():
        user.write(f"graders/{name}.yaml", json.dumps({"kind": "regex", "pattern": pattern}))
    user.verdicts({"kind": "stack", "stages": [{"name": "all", "checks": list(patterns)}]})
    found = user.sql("select grader, trace_id, evidence from verdicts where grader <> 'g'")
    assert len(found) == 90 * 300
    for row in found:
        match = regex.search(patterns[row["grader"]], text := texts[int(row["trace_id"])])
        assert row["evidence"] == (f'Matches "{match[0]}".' if match else "No match."), (patterns[row["grader"]], text)


def test_a_pattern_cannot_hang_a_run(bare):
    bare.add_outputs("a" * 5000 + "!")
    assert bare.states(r"{kind: regex, pattern: '^(a|aa)+$', negate: true}") == ["pass"]
    assert bare.verdicts(r"{kind: regex, pattern: '^(a|aa)+\1$', negate: true}")["0000"]["error_cause"] == "timeout"


def test_json_names_the_stage_that_failed(bare):
    wanted = '{"id": 12345678901, "sum": 0.3, "ok": true}'
    outputs = [
        '{"ok": true, "sum": 0.30000000000000004, "id": 12345678901}',
        "{'id': 1}",
        '{"sum": NaN}',
        '{"id": "x"}',
    ]
    outputs += [wanted.replace("901", "902"), wanted.replace("true", "1"), wanted.replace("}", ', "more": 1}')]
    bare.add_outputs(*((output, wanted) for output in outputs), ("{}", "not json"))
    settings = {"kind": "json", "schema": {"properties": {"id": {"type": "integer"}}}}
    stages = [(v["details"] or {}).get("stage", v["outcome"]) for v in bare.verdicts(settings).values()]
    assert stages == ["pass", "parse", "parse", "schema", "values", "values", "values", None]
    assert bare.states({**settings, "extra_keys": True, "ignore": ["id"]})[4:7] == ["pass", "fail", "pass"]


def test_state_tells_missed_goals_from_collateral_changes(user):
    before, goal = {"a": {"n": 1, "at": 0}, "b": 1}, {"a": {"n": 2, "at": 0}, "b": 1}
    finals = [{"a": {"n": 2, "at": 9}, "b": 1}, before, {**goal, "b": 5}]
    user.ingest([{"trace_id": str(i), "state": s, "reference": goal, "start": before} for i, s in enumerate(finals)])
    settings = {"kind": "state", "initial": "metadata.start", "ignore": "at"}
    assert [(v["outcome"], *v["details"].values()) for v in user.verdicts(settings).values()] == [
        ("pass", [], []),
        ("fail", ["a.n"], []),
        ("fail", [], ["b"]),
    ]
    assert user.states({**settings, "check": "goals"}) == ["pass", "fail", "pass"]
    assert user.states({**settings, "check": "collateral"}) == ["pass", "pass", "fail"]


def test_state_in_sqlite_files(user):
    (user.folder / "dbs").mkdir()
    contents = {"graders/goal.db": "(1, 'paid'), (2, 'new')", "dbs/a.db": "(2, 'new'), (1, 'paid')"}
    for name, values in {**contents, "dbs/b.db": "(1, 'due'), (2, 'new')", "c.db": "(1, 'paid'), (2, 'new')"}.items():
        with closing(sqlite3.connect(user.folder / name)) as database:
            database.executescript(
                f"create table orders (id int primary key, status); insert into orders values {values}"
            )
    user.ingest(
        [{"trace_id": n, "state": n} for n in ("dbs/a.db", "dbs/b.db", "dbs/c/../../c.db")], "--allow-files dbs"
    )
    good, bad, outside = user.verdicts("{kind: state, goal_file: goal.db}").values()
    assert (good["outcome"], outside["error_cause"]) == ("pass", "file_not_opened")
    assert 'orders.1.status is "due", not "paid"' in bad["evidence"]


def test_sql_and_python_exceptions_are_errors(bare):
    bare.add_outputs("1", "20", "x")
    assert bare.states("{kind: sql, expression: 'output::INT < 10 -- small'}") == ["pass", "fail", "error"]
    bare.write("graders/c.py", "def small(t): return int(t.output) < 10\ndef tenths(t): return int(t.output) / 10")
    assert bare.states("{kind: python, function: 'c.py:small'}") == ["pass", "fail", "error"]
    assert bare.states("{kind: python, function: 'c.py:tenths', threshold: 2}") == ["fail", "pass", "error"]
    bare.write("graders/c.py", "def small(t): return {'1': None, '20': float('nan'), 'x': 'maybe'}[t.output]")
    assert bare.states("{kind: python, function: 'c.py:small'}") == ["error"] * 3


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ("{kind: regex, pattern: '(a'}", "not a regular expression"),
        ("{kind: exact, field: answer}", "metadata.NAME"),
        ("{kind: exact, extract: {json: 'a[*]'}}", "one JSON value"),
        ("{kind: exact, extract: {regex: a, group: 2}}", "has no group 2"),
        ("{kind: sql, expression: 'length(output)'}", "true or false"),
        ("{kind: sql, expression: 'true) OR (false'}", "cannot be used"),
        ("{kind: sql, expression: '(select true)'}", "no subquery"),
        ("{kind: json, schema: {$ref: 'http://127.0.0.1:1/s.json'}}", "never fetched"),
        ("{kind: numeric, reltol: 1}", 'Did you mean "rel_tol"'),
        ("kind: tools", "no constraint"),
        ("{kind: exact, when: metadata.topic like 'a%'}", "(metadata->>'topic')"),
    ],
)
def test_mistakes_are_refused(user, settings, complaint):
    user.add_outputs("1")
    user.write("graders/g.yaml", settings)
    assert complaint in user.refused("grade g")
