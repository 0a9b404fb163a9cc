"""Why runs fail: ranked modes, themes, and categories that people can change."""

import csv
import json

import pytest
from sklearn.metrics import adjusted_rand_score

from judgeflow.labels.giving import Given, Reviewer, give_labels
from judgeflow.labels.reading import Chosen
from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.records import Trace
from judgeflow.traces.citations import citations
from support import guidelines
from support.guidelines import FAULTS, asked_for
from support.model_server import user_text, verdict
from support.user import User, planted


def add_week(user, day, categories):
    """Traces of one day, with the recorded verdicts of `r`. None is a pass, and "" a missing verdict."""
    ids = [f"d{day}-{n:03}" for n in range(len(categories))]
    outputs = ["Too long to read." if one == "long" else "Short." for one in categories]
    user.ingest(
        [
            planted(one, "pass") | {"time": f"2026-03-{day:02}", "output": out}
            for one, out in zip(ids, outputs, strict=True)
        ]
    )
    outcome = {None: "pass", "": ""}
    rows = [
        (one, outcome.get(said, "fail"), said, f"<b>{one}</b> | [2]") for one, said in zip(ids, categories, strict=True)
    ]
    user.run("verdicts import --grader r", user.csv("v.csv", [("trace_id", "outcome", "category", "evidence"), *rows]))


def test_modes_are_ranked_with_their_change(user):
    add_week(user, 2, ["loop"] * 10 + ["gone"] * 5 + [None] * 85)
    add_week(user, 9, ["loop"] * 4 + ["gave up"] * 10 + ["Gave up"] * 6 + ["long"] * 2 + [None] * 28 + [""] * 3)
    user.label({f"d9-{n:03}": "fail" for n in range(20)})
    found = user.json("failures r --since 2026-03-08 --until 2026-03-15 --examples 20 --markdown why.md")
    assert [(m["name"], m["count"], m["share"], m["count_before"]) for m in found["modes"]] == [
        ("Gave up", 16, 0.32, 0),
        ("loop", 4, 0.08, 10),
        ("long", 2, 0.04, 0),
        ("gone", 0, 0, 5),
    ]
    rise, steady = (mode["change"] for mode in found["modes"][:2])
    assert rise["low"] > 0 and steady["value"] == pytest.approx(-0.02) and steady["low"] < 0 < steady["high"]
    assert (found["window"]["errors"], found["trust"], "not trusted" in found["warning"]) == (3, "unvalidated", True)
    shown = {one["trace_id"] for mode in found["modes"] for one in mode["examples"]}
    in_test = set(user.column("select trace_id from splits where split = 'test'"))
    assert in_test and shown == {f"d9-{n:03}" for n in range(22)} - in_test
    assert "not trusted" in user.read("why.md") and "<b>" not in user.read("why.md")
    assert "judgeflow failures" in user.refused("estimate r --by category")

    user.write("graders/short.yaml", "{kind: contains, value: Short}")
    user.write("graders/dot.yaml", "{kind: contains, value: '!'}")
    lenient = {"name": "first", "checks": ["short", "dot"], "pass": {"at_least": 1}}
    user.write("graders/inner.yaml", json.dumps({"kind": "stack", "stages": [{"name": "judge", "checks": "r"}]}))
    user.write(
        "graders/s.yaml", json.dumps({"kind": "stack", "stages": [lenient, {"name": "last", "checks": "inner"}]})
    )
    modes = user.json("failures s --since 2026-03-08")["modes"]
    assert [(m["check"], m["category"], m["count"]) for m in modes if m["count"]] == [
        ("r", "Gave up", 16),
        ("r", "loop", 4),
        ("dot", None, 2),
        ("short", None, 2),
    ]


def test_local_themes_recover_the_planted_modes(tmp_path):
    user = User(tmp_path)
    user.run("init --template coding-agent")
    user.write("criteria/overall.yaml", "# Ours.\nrule: It does what was asked.\n")
    user.run("ingest data/traces.jsonl")
    planted_as = {row["trace_id"]: row["category"] for row in csv.DictReader(user.read("data/labels.csv").splitlines())}
    user.run("labels import data/labels.csv --map category=")
    found = user.json("themes --method words")
    theme_of = {one: theme["name"] for theme in found["themes"] for one in theme["trace_ids"]}
    read = [*theme_of, *found["ungrouped"]]
    assert set(read) == set(user.column("select trace_id from labels where outcome = 'fail' and split <> 'test'"))
    assert adjusted_rand_score([planted_as[one] for one in read], [theme_of.get(one, one) for one in read]) > 0.6
    assert (user.read("criteria/overall.yaml").count("\n"), user.sql("from assigned_categories")) == (2, [])

    user.run("accept", found["proposal"])
    assert user.read("criteria/overall.yaml").startswith("# Ours.\n")
    assert user.sql("select count(*) as n, count(category) as named from labels where rule_is_current") == [
        {"n": 210, "named": 0}
    ]
    first = found["themes"][0]
    user.run(f"labels recode --rename {first['name']}=first")
    assigned = user.sql("from assigned_categories where category = 'first' order by trace_id")
    assert [(row["trace_id"], row["assigned_by"]) for row in assigned] == [
        (one, "local words") for one in first["trace_ids"]
    ]


def test_a_model_names_themes_once_under_a_budget(user, api):
    def names_and_sorts(request):
        if "themes" in asked_for(request):
            return {"themes": [{"name": name.title(), "definition": one.guideline} for name, one in FAULTS.items()]}
        texts = json.loads(user_text(request))["texts"]
        return {key: next(name for name, one in FAULTS.items() if text in one.notes) for key, text in texts.items()}

    api.answer = names_and_sorts
    guidelines.set_up(user, 120)
    user.write("judgeflow.yaml", "assistant: {model: claude-sonnet-5-5}")
    assert (user.json("themes --dry-run")["calls"], api.requests) == (3, [])
    assert "budget" in user.run("themes --budget 0.0001", code=3).err and not api.requests
    found = user.json("themes --budget 1")
    assert {theme["name"] for theme in found["themes"]} == set(FAULTS) and found["assigned_by"] == "claude-sonnet-5-5"
    assert (found["texts"], found["calls"], user.json("themes")["calls"]) == (27, 3, 0)
    user.run("accept", found["proposal"])
    api.answer = lambda request: verdict("pass", category="success")
    user.run("grade j --sample 1")
    assert f"rude: fail ({FAULTS['rude'].guideline})" in json.dumps(api.requests[-1])


def test_explored_traces_and_their_groups_never_reach_test(user):
    rows = [planted(f"t{n:03}", "pass" if n % 3 else "fail") | {"group": f"g{n // 2}"} for n in range(120)]
    user.ingest(rows)
    truth = {row["trace_id"]: "pass" if "right" in row["output"] else "fail" for row in rows}
    explored = user.json("sample --dataset default --size 9 --explore")["trace_ids"]
    user.run("explore t000 t010")
    user.label({one: truth[one] for one in ("t020", "t030", "t040")}, "--explore")
    explored += ["t000", "t010", "t020", "t030", "t040"]
    user.label({one: said for one, said in truth.items() if one != "t000"})
    user.run("split")
    in_test = user.column("select trace_id from splits where split = 'test'")
    assert len(in_test) > 30 and {int(one[1:]) // 2 for one in in_test}.isdisjoint(
        int(one[1:]) // 2 for one in explored
    )
    assert user.json("explore", in_test[0]) == {"kept_out": 0, "in_test": in_test[:1]}
    assert "not stored traces" in user.refused("explore nope")


def categories(user, criterion="overall"):
    query = f"select trace_id, category from labels where rule_is_current and criterion = '{criterion}' order by 1"
    return user.column(f"select category from ({query})")


@pytest.fixture
def typed(user):
    user.ingest([planted(name, "fail") for name in "abcde"])
    rows = [
        ("a", "fail", "gave up"),
        ("b", "fail", "Gave Up"),
        ("c", "fail", "quit"),
        ("d", "fail", "loop"),
        ("e", "pass", ""),
    ]
    user.run("labels import --sampling random", user.csv("l.csv", [("trace_id", "outcome", "category"), *rows]))
    return user


def test_categories_are_merged_and_renamed_with_their_labels(typed):
    assert categories(typed) == ["gave up", "gave up", "quit", "loop", None]
    assert typed.json("labels import l.csv")["unchanged"] == 5
    typed.run("labels import --by ann", typed.write("ann.csv", "trace_id,outcome\ne,pass\n"))
    typed.run("labels export before.csv")
    assert 'Did you mean "quit"' in typed.refused("labels recode --rename quitt=x")
    assert typed.json("labels recode --rename 'QUIT=gave up'")["categories"] == {"gave up": 3, "loop": 1}
    assert typed.json("labels import l.csv")["superseded"] == 1
    again = typed.json("labels import before.csv")
    assert (again["superseded"], "first for trace c" in again["notes"][0], categories(typed)[2]) == (0, True, "gave up")
    assert "both a new name and" in typed.refused("labels recode --rename 'loop=gave up' --rename 'gave up=x'")

    rule = typed.read("criteria/overall.yaml")
    typed.write("criteria/overall.yaml", rule + "categories: {ok: pass, gave-up: fail, stuck: fail}  # ours\n")
    assert typed.json("labels carry")["unlisted"] == ["loop"]
    assert categories(typed) == ["gave-up", "gave-up", "gave-up", None, None]
    typed.run("labels recode --rename loop=stuck --rename gave-up=stopped")
    assert categories(typed) == ["stopped", "stopped", "stopped", "stuck", None]
    assert "stopped: fail" in typed.read("criteria/overall.yaml") and "# ours" in typed.read("criteria/overall.yaml")
    assert "cannot be merged" in typed.refused("labels recode --rename stuck=ok")
    typed.run("labels recode --rename stuck=stopped --rename ok=fine")
    assert categories(typed) == ["stopped"] * 4 + [None]
    assert typed.sql("select distinct sampling, annotators from labels where outcome = 'fail'") == [
        {"sampling": "random", "annotators": ["anonymous"]}
    ]


def test_a_dropped_category_does_not_come_back_with_a_longer_sheet(typed):
    typed.run("labels recode --rename loop=")
    typed.ingest([planted("f", "pass")])
    found = typed.json("labels import", typed.write("l.csv", typed.read("l.csv") + "f,pass,\n"))
    assert (found["added"], found["corrected"], categories(typed)[3]) == (1, 0, None)
    typed.run("labels import l.csv --again")
    assert categories(typed)[3] == "loop"


def test_a_category_becomes_a_criterion_with_the_labels_that_answer_it(typed):
    for name, category in (("ann", "gave up"), ("bob", "loop")):
        typed.run(
            "labels import --by",
            name,
            typed.csv("more.csv", [("trace_id", "outcome", "category"), ("d", "fail", category)]),
        )
    found = typed.json("labels recode --promote 'Gave up'")
    assert (found["criterion"], found["unanswered"]) == ("gave-up", ["c", "d"])
    kept = typed.sql(
        "select trace_id, outcome, sampling from labels where criterion = 'gave-up' and rule_is_current order by 1"
    )
    assert [tuple(row.values()) for row in kept] == [
        (n, said, "handpicked") for n, said in zip("abe", ["fail", "fail", "pass"], strict=True)
    ]
    assert len(categories(typed)) == 5 and "already" in typed.refused("labels recode --promote 'gave up'")
    (typed.folder / "criteria/gave-up.yaml").unlink()
    assert typed.json("labels recode --promote 'gave up' --rule 'It keeps trying.'")["labels"] == 3
    assert len(categories(typed, "gave-up")) == 3


def test_calibrate_says_how_often_the_first_wrong_step_is_cited(user, api):
    evidence = {
        "a": "It goes wrong at [3], plainly.",
        "b": "Lines [1-2] show the fault.",
        "c": "See [1], and items[2] too.",
    }
    user.ingest(
        [{"trace_id": name, "input": f"Question {name}", "output": "First line\nsecond line"} for name in "abcd"]
    )
    user.add_judge()
    api.answer = lambda r: (
        {"evidence": said, "outcome": "fail"}
        if (said := evidence.get(user_text(r).split("Question ")[1][0]))
        else verdict("pass")
    )
    sheet = "trace_id,outcome,First wrong step\na,fail,2\nb,fail,[3]\nc,fail,2.0\nd,fail,{}\n"
    assert "ends at line 3" in user.refused("labels import", user.write("l.csv", sheet.format(4)))
    user.run("labels import", user.write("l.csv", sheet.format(2)))
    found = user.json("calibrate j --split all")["first_wrong_step"]
    assert (found["labels"], found["failed"], found["cited"], found["rate"]["value"]) == (4, 3, 2, 0.5)
    user.run("labels export out.csv")
    assert user.json("labels import out.csv")["unchanged"] == 4
    user.label({"a": "fail", "b": "pass"})
    assert user.column("select first_wrong_step from labels order by trace_id") == [2, None, 2, 2]


def test_a_check_of_tools_cites_its_step(user):
    calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in ("ls", "rm")]
    messages = [{"role": "system", "content": "One\ntwo\nthree"}, {"role": "assistant", "tool_calls": calls}]
    user.ingest([{"trace_id": name, "input": "Tidy up.", "messages": messages} for name in "ab"])
    user.write("graders/t.yaml", "{kind: tools, forbid: [rm]}")
    user.run("labels import", user.write("l.csv", "trace_id,outcome,first_wrong_step\na,fail,6\nb,fail,3\n"))
    found = user.json("calibrate t --split all")["first_wrong_step"]
    assert (found["failed"], found["cited"]) == (2, 1)
    user.run("labels import", user.write("l.csv", "trace_id,outcome,first_wrong_step\nb,fail,6\n"))
    assert user.json("calibrate t --split all")["first_wrong_step"]["cited"] == 2


@pytest.mark.parametrize(
    ("evidence", "lines"),
    [("[3-5] and [9]", [3, 4, 5, 9]), ("[4, 11]", [4, 11]), ("[2]–[4]", [2, 3, 4]), ("[1][7]", [1, 7]),
     ("on lines 2 and 6", [2, 6]), ("items[0] has 3", []), ("rows()[2][1] at [5]", [5]), ("第[2]行", [2])],
)  # fmt: skip
def test_citations(evidence, lines):
    assert [line for one in citations(evidence, []) for span in one.lines for line in span] == lines


def test_themes_of_evidence_keep_what_people_wrote_and_what_they_quote_out_of_test(user):
    user.ingest([planted(f"t{n:02}", "fail") for n in range(12)])
    evidence = [(f"t{n:02}", "fail", "It gave up at once." if n % 2 else "The reply is rude.") for n in range(12)]
    user.run("verdicts import --grader r", user.csv("v.csv", [("trace_id", "outcome", "evidence"), *evidence]))
    user.run("labels import", user.csv("l.csv", [("trace_id", "outcome", "category"), ("t00", "fail", "Too curt")]))
    assert user.json("failures r")["next"] == "judgeflow themes r"
    user.ingest([planted("late", "fail")])
    user.label({"late": "fail"})
    user.run("themes r --dry-run")
    assert user.column("select trace_id from splits") == ["t00"]
    found = user.json("themes r --method words")
    user.run("accept", found["proposal"])
    assert categories(user) == [None, "Too curt"]
    quoted = {theme["quotes"] for theme in found["themes"]}
    assert len(quoted) == 2 and quoted <= set(user.column("select trace_id from splits where split <> 'test'"))
    after = user.json("failures r")
    assert "themes" not in after["next"] and any("`themes` assigned" in note for note in after["notes"])

    user.run(f"labels recode --rename {found['themes'][0]['name']}=renamed")
    second = user.json("themes r --method words")
    assert "renamed" in [theme["name"] for theme in second["themes"]] and second["diff"] == ""
    again = second["proposal"]
    user.write("criteria/overall.yaml", edited := user.read("criteria/overall.yaml").replace("correctly", "rightly"))
    assert "has changed" in user.refused("accept", again) and user.read("criteria/overall.yaml") == edited


def test_exploring_takes_nothing_out_of_a_sample_for_a_certificate(user):
    user.ingest([planted(f"t{n}", "fail") for n in range(6)])
    drawn = user.json("sample --dataset default --size 3 --for-certificate")["trace_ids"]
    assert user.json("explore", *(f"t{n}" for n in range(6))) == {"kept_out": 3, "in_test": sorted(drawn)}


def test_nothing_that_is_bound_for_test_is_shown(user):
    user.ingest([planted("drawn", "fail") | {"group": "g"}], "--dataset first")
    user.run("sample --dataset first --size 1 --for-certificate")
    same_ends = planted("drawn", "fail") | {"trace_id": "alike", "state": {"steps": 2}}
    others = [planted("drawn", "fail") | {"trace_id": "copy"}, planted("mate", "fail") | {"group": "g"}, same_ends]
    user.ingest([*others, planted("tied", "fail"), planted("free", "fail")])
    user.label({"tied": "pass"}, "--by ann")
    user.label({"tied": "fail"}, "--by bob")
    rows = [(name, "fail") for name in ("drawn", "copy", "mate", "alike", "tied", "free")]
    user.run("verdicts import --grader r", user.csv("v.csv", [("trace_id", "outcome"), *rows]))
    [mode] = user.json("failures r --examples 9")["modes"]
    assert (mode["count"], sorted(one["trace_id"] for one in mode["examples"])) == (6, ["alike", "free"])


def test_a_theme_is_refused_once_the_trace_that_it_quotes_is_bound_for_test(user):
    user.ingest([planted(f"t{n:02}", "fail") for n in range(12)])
    evidence = [(f"t{n:02}", "fail", "It gave up at once." if n % 2 else "The reply is rude.") for n in range(12)]
    user.run("verdicts import --grader r", user.csv("v.csv", [("trace_id", "outcome", "evidence"), *evidence]))
    proposal, rule = user.json("themes r --method words")["proposal"], user.read("criteria/overall.yaml")
    user.run("sample --dataset default --size 12 --for-certificate")
    assert "test split" in user.refused("accept", proposal) and user.read("criteria/overall.yaml") == rule


def test_recoding_an_example_says_that_its_judge_changes(typed):
    typed.run("explore a b c d e")
    typed.add_judge("examples: [c]\n")
    assert "example" in " ".join(typed.json("labels recode --rename quit=stopped")["notes"])


def test_recoding_brings_back_no_withdrawn_label_and_no_old_answer(typed):
    rule = typed.read("criteria/overall.yaml")
    typed.label({"d": "pass"})
    typed.write("criteria/overall.yaml", rule + "categories: {ok: pass, gave up: fail, quit: fail, loop: fail}\n")
    typed.label({"e": "fail"})
    typed.write("criteria/overall.yaml", typed.read("criteria/overall.yaml").replace("{ok", "{odd: fail, ok"))
    assert typed.json("labels recode")["labels"] == 5
    workspace = Workspace(typed.folder)
    [columns] = typed.sql("select trace_id, content_hash from traces where trace_id = 'c'")
    reviewer = Reviewer("anonymous", Trace(**columns), {"overall": Chosen("random")})
    give_labels(workspace, reviewer, [Given("overall", rule_hash(workspace.criterion("overall")))])
    assert typed.json("labels carry")["carried"] == 0
    assert typed.json("labels recode --rename odd=strange")["labels"] == 4
    typed.run("labels recode --rename strange=")
    assert typed.column("select count(*) from labels where rule_is_current") == [4]
    stored = typed.column("select count(*) from label_history")
    assert typed.json("labels recode")["recoded"] == 0 and typed.column("select count(*) from label_history") == stored
    assert typed.json("labels import l.csv")["superseded"] == 2
    assert typed.column("select outcome from labels where trace_id in ('d', 'e') order by trace_id") == ["pass", "fail"]


def test_a_promoted_criterion_keeps_people_s_disagreements(typed):
    typed.label({"a": "pass", "b": "pass", "e": "pass"}, "--by ann")
    typed.run("labels recode --promote 'gave up'")
    before, after = (typed.json("labels agreement --criterion", name) for name in ("overall", "gave-up"))
    assert (after["ties"], after["pairs"]) == (["a", "b"], before["pairs"])
