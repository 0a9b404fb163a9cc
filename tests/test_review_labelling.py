"""Labelling in a real browser."""

import pytest

from support.browser import (
    at,
    follow,
    moving_on,
    port_of,
    press,
    read,
    refused,
    reviewing,
    reviewing_until_killed,
    shown,
    write_note,
)
from support.user import planted

pytestmark = pytest.mark.service

CATEGORIES = "{rule: It is right., categories: {ok: pass, loop: fail, rude: fail}}"
RUBRIC = """
kind: rubric
model: claude-opus-5-5
items:
  - {name: kind, definition: It is kind., pass_examples: Sorry about that.}
  - {name: short, definition: It is short., fail_examples: Three pages.}
"""
ASKED = {"by": "ann", "dataset": "default"}


@pytest.fixture
def six(user):
    user.ingest([planted(f"t{n}", "pass") for n in range(6)])
    return user


def labels(user, columns="outcome"):
    return {row.pop("trace_id"): tuple(row.values()) for row in user.sql(f"select trace_id, {columns} from labels")}


def test_two_people_label_a_whole_queue_while_a_flow_runs_and_a_kill_loses_nothing(user, data, new_page, api):
    user.run("ingest", data / "tau-airline" / "traces.jsonl")
    user.add_judge()
    sample = user.json("sample --dataset default --size 6 --seed 1")
    invitation = user.json("invite bob")["url"]
    ann, bob, given = new_page(), new_page(), []
    with reviewing_until_killed(user) as link, user.start("grade j --concurrency 1") as flow:
        ann.goto(link)
        assert ann.inner_text("h1") == "0 of 1 judge can be trusted"
        follow(ann, "Label")
        ann.fill("[name=name]", "ann")
        press(ann, "Enter")
        bob.goto(at(link, invitation[invitation.index("/?") :]))
        follow(bob, "Label")
        for key in "pfpfpf":
            for name, page in (("ann", ann), ("bob", bob)):
                given.append((shown(page), name, {"p": "pass", "f": "fail"}[key]))
                press(page, key)
        for page in (ann, bob):
            assert (page.locator("#answer").count(), page.inner_text("#done")) == (0, "6")
            page.keyboard.press("f")
        assert flow.wait() == 0
    stored = user.sql('select trace_id, annotator, outcome from label_history order by "time"')
    assert [tuple(row.values()) for row in stored] == given
    assert [one[0] for one in given[::2]] == sample["trace_ids"]
    assert user.column("select count(*) from verdicts") == [200]


def test_undo_finds_its_own_trace_after_others_label_and_a_restart(six, page):
    with reviewing(six, **ASKED) as link:
        page.goto(link)
        skipped = []
        for _ in range(3):
            skipped.append(shown(page))
            press(page, "s")
        answered = shown(page)
        press(page, "f")
        following = shown(page)
    six.label(dict.fromkeys([*skipped, following], "pass"), "--by bob")
    with reviewing(six, port_of(link), **ASKED):
        press(page, "f")
        press(page, "u")
        assert shown(page) == following
        press(page, "u")
        assert shown(page) == answered
        assert labels(six, "annotators") == {one: (["bob"],) for one in [*skipped, following]}
        page.goto(at(link, "/label?criterion=overall&dataset=default&at=0"))
        assert f"trace={shown(page)}" in page.url


def test_a_note_outlasts_a_skip_a_reload_going_back_and_the_server(six, page):
    with reviewing(six, **ASKED) as link:
        page.goto(link)
        first = shown(page)
        write_note(page, "One.")
        press(page, "s")
        second = shown(page)
        write_note(page, "Two.")
        page.reload()
        assert page.input_value("[name=note]") == "Two."
        with moving_on(page):
            page.go_back()
        assert (shown(page), page.input_value("[name=note]")) == (first, "One.")
    write_note(page, " Down.")
    assert "Not saved" in refused(page, "f")
    with reviewing(six, port_of(link), **ASKED):
        page.reload()
        press(page, "f")
        press(page, "p")
        assert labels(six, "note") == {first: ("One. Down.",), second: ("Two.",)}
        press(page, "u")
        assert (shown(page), page.input_value("[name=note]")) == (second, "Two.")
        press(page, "b")
        write_note(page, " More.")
        press(page, "Enter")
    assert labels(six, "outcome, note") == {first: ("fail", "One. Down. More.")}


@pytest.mark.parametrize("listed", [True, False])
def test_a_category_stays_with_its_outcome(six, page, listed):
    if listed:
        six.write("criteria/overall.yaml", CATEGORIES)
    with reviewing(six, **ASKED) as link:
        page.goto(link)
        first = shown(page)
        page.click(".shown .n[data-n='2']")
        if not listed:
            page.fill("[name=category]", "loop")
            page.keyboard.press("Escape")
        press(page, "2" if listed else "f")
        for key in "bfbpu":
            press(page, key)
    said = six.sql('select trace_id, outcome, category, first_wrong_step from label_history order by "time"')
    failed, passed = (first, "fail", "loop", 2), (first, "pass", "ok" if listed else None, None)
    assert [tuple(row.values()) for row in said] == [failed, failed, passed, failed]


def test_a_pair_has_sides_a_and_b_and_its_note_says_which_was_which(user, page):
    user.write("criteria/better.yaml", "{rule: The better wins., pairwise: true}")
    user.ingest([{"trace_id": n, "output_1": "good", "output_2": "bad", "system_1": "SECRET"} for n in range(4)])
    sides = {}
    with reviewing(user, by="expert", dataset="default") as link:
        page.goto(link)
        assert "is a pair" in page.inner_text(".hint") and "good" in page.inner_text(".sides")
        assert page.locator("[data-outcome]").count() == 0
        follow(page, "Answer better instead")
        for _ in range(4):
            assert "SECRET" not in page.content() and "Output 1" not in page.content()
            side = sides[shown(page)] = "A" if "good" in page.inner_text(".sides section") else "B"
            write_note(page, f"{side} is better")
            press(page, {"A": "1", "B": "2"}[side])
    notes = {"A": "A is better (A is output 1.)", "B": "B is better (A is output 2.)"}
    assert set(sides.values()) == {"A", "B"}
    assert labels(user, "outcome, note") == {one: ("1", notes[side]) for one, side in sides.items()}
    user.run("labels export out.csv --criterion better")
    assert notes["B"] in user.read("out.csv")
    assert user.json("labels import out.csv --criterion better")["unchanged"] == 4


def test_a_double_click_or_a_note_typed_without_n_labels_no_unread_trace(six, page):
    with reviewing(six, **ASKED) as link:
        page.goto(link)
        first = shown(page)
        with moving_on(page):
            page.dblclick("[data-outcome=pass]", delay=50)
        second = shown(page)
        read(page)
        for text, delay in (
            ("forgot proof", 40),
            ("user is upset", 30),
            ("stops", 60),
            ("off to", 750),
            ("wrong fare", 0),
        ):
            page.keyboard.type(text, delay=delay)
            page.wait_for_function("text => document.querySelector('[name=note]').value === text", arg=text)
            assert shown(page) == second
            page.fill("[name=note]", "")
            page.keyboard.press("Escape")
            read(page)
        assert labels(six) == {first: ("pass",)}
        with moving_on(page):
            page.keyboard.type("ff", delay=70)
        third = shown(page)
        press(page, "p")
        page.keyboard.press("Space")
        read(page)
    assert labels(six) == {first: ("pass",), second: ("fail",), third: ("pass",)}


def test_a_name_is_one_person_however_it_is_typed(six, page):
    def rename(name):
        page.goto(at(link, f"/name?then={queue}"))
        page.fill("[name=name]", name)
        press(page, "Enter")

    queue = "/label?dataset=default"
    with reviewing(six) as link:
        page.goto(link)
        rename("Ann Lee")
        first = shown(page)
        press(page, "p")
        old_tab = page.context.new_page()
        old_tab.goto(page.url)
        rename("Bob")
        page.keyboard.press("u")
        page.wait_for_selector("text=Nothing to undo")
        assert "now Bob's" in refused(old_tab, "f")
        rename("ann  lee")
        assert (page.inner_text("#who"), page.inner_text("#done")) == ("Ann Lee", "1")
        press(page, "b")
        press(page, "f")
    with reviewing(six, port_of(link), by="Cy"):
        page.goto(at(link, queue))
        third = shown(page)
        press(page, "p")
    six.label({first: "fail"}, "--by 'ANN LEE'")
    assert labels(six, "outcome, annotators") == {first: ("fail", ["Ann Lee"]), third: ("pass", ["Cy"])}


def test_a_stale_tab_and_a_replaced_trace_get_a_message(six, page):
    with reviewing(six, **ASKED) as link:
        page.goto(link)
        first, stale = shown(page), page.context.new_page()
        stale.goto(page.url)
        press(page, "p")
        assert "another tab" in refused(stale, "f")
        second = shown(page)
        six.ingest([{"trace_id": second, "output": "Anew."}], "--replace")
        write_note(page, "Kept.")
        page.click(".shown .n[data-n='1']")
        assert "replaced" in refused(page, "f")
        assert labels(six) == {first: ("pass",)}
        page.reload()
        assert "Anew." in page.inner_text("article")
        press(page, "f")
    assert labels(six, "note, first_wrong_step") == {first: (None, None), second: ("Kept.", None)}


def test_one_reading_answers_a_criterion_and_a_whole_rubric(six, page):
    six.write("graders/tone.yaml", RUBRIC)
    sample = six.json("sample --dataset default --size 2")
    first, second = sample["trace_ids"]
    with reviewing(six, by="ann", sample=sample["sample"], criterion=["overall", "tone"]) as link:
        page.goto(link)
        page.keyboard.press("p")
        assert "Sorry about that." in page.inner_text(".question.active")
        page.keyboard.press("w")
        page.keyboard.type("2\n")
        page.keyboard.press("f")
        write_note(page, "Curt.")
        page.reload()
        assert "Three pages." in page.inner_text(".question.active")
        press(page, "p")
        read(page)
        page.keyboard.press("f")
        press(page, "Enter")
        assert "You have labelled 1 of 2" in page.inner_text("main")
    found = six.sql('select trace_id, criterion, outcome, note, first_wrong_step, "sample" from labels')
    assert {tuple(row.values()) for row in found} == {
        (first, "overall", "pass", None, None, sample["sample"]),
        (first, "tone.kind", "fail", "Curt.", 2, sample["sample"]),
        (first, "tone.short", "pass", None, None, sample["sample"]),
        (second, "overall", "fail", None, None, sample["sample"]),
    }


def test_keys_work_on_cyrillic_and_french_layouts(six, page):
    six.write("criteria/overall.yaml", CATEGORIES)
    with reviewing(six, **ASKED) as link:
        page.goto(link)
        for key, code in (("з", "KeyP"), ("é", "Digit2"), ("P", "KeyR")):
            with moving_on(page):
                page.dispatch_event("main", "keydown", {"key": key, "code": code})
    assert six.column('select category from label_history order by "time"') == ["ok", "loop", "ok"]


def test_a_new_project_begins_with_notes_and_accepts_their_themes(six, page, monkeypatch):
    monkeypatch.setattr("judgeflow.web.pages.themes.has_embeddings", lambda: False)
    notes = [
        "no refund: amount is wrong",
        "rude and insulting tone",
        "wrong refund amount given",
        "insulting rude tone",
    ]
    with reviewing(six, by="ann") as link:
        page.goto(link)
        follow(page, "Take notes")
        for note in [*notes, "", "the refund amount was wrong"]:
            page.keyboard.type(note)
            press(page, "Control+Enter")
        follow(page, "Group the notes")
        follow(page, "Find themes")
        assert page.inner_text("form h2") == "2 themes in 5 notes"
        page.locator("[data-theme]").first.fill("Wrong refund")
        follow(page, "Accept these themes")
        assert "Wrong refund" in page.inner_text("section")
        page.goto(link)
        assert page.locator("text=Take notes").count() == 0
    assert (six.column("select split from splits"), labels(six)) == (["train"] * 6, {})
    assert six.column("select count(*) from assigned_categories where category = 'Wrong refund'") == [3]
    six.run("forget t0 t1 t2 t3 t4 t5")
    assert not [path for path in six.folder.glob(".judgeflow/tables/notes/*.parquet") if b"refund" in path.read_bytes()]


def test_a_settlement_or_a_tie_can_be_undone_and_a_category_chosen(six, page):
    def standing():
        return labels(six, "outcome, category, first_wrong_step, saw_verdict")

    six.write("criteria/overall.yaml", CATEGORIES)
    votes = [("t0", "fail", "loop", 2, "ann"), ("t1", "pass", "", "", "ann"), ("t1", "fail", "rude", "", "bob")]
    columns = ("trace_id", "outcome", "category", "first_wrong_step", "annotator")
    six.run("labels import --explore", six.csv("l.csv", [columns, *votes]))
    six.run("verdicts import --grader r", six.csv("v.csv", [columns[:3], ("t0", "fail", "rude")]))
    before = standing()
    with reviewing(six, by="ann") as link:
        page.goto(at(link, "/settle?grader=r&" + link.partition("?")[2]))
        assert "make the category rude" in page.inner_text("#answer") and "make it" not in page.inner_text("#answer")
        press(page, "l")
        assert standing() == {"t0": ("fail", "rude", 2, True)}
        press(page, "u")
        assert (shown(page), standing(), six.sql("from settlements")) == ("t0", before, [])
        press(page, "1")
        page.goto(at(link, "/ties"))
        press(page, "f")
        assert standing() == {"t0": ("pass", "ok", None, True), "t1": ("fail", "rude", None, False)}
        follow(page, "See what was settled")
        assert page.locator("li:has(button)").count() == 2
        follow(page, "Undo")
        follow(page, "Undo")
        assert "Nothing has been settled" in page.inner_text("main")
    assert (standing(), six.json("labels agreement")["ties"]) == (before, ["t1"])
