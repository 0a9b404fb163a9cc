"""The review app, in a real browser."""

import json
import re
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from support.browser import CHROMIUM, chromium, press, reviewing
from support.user import add_cells, confusion, counts, planted

MARKUP = '<img src="http://127.0.0.1:9/x" onerror="document.title=1"><script>document.title=1</script>'


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, requested = context.new_page(), []
        page.on("request", lambda request: requested.append(request.url))
        yield page
        assert not [url for url in requested if ":9/" in url or not re.match(r"http://127.0.0.1:|file:|data:", url)]


def shown(page):
    return json.loads(page.get_attribute("#answer", "data-trace"))


@pytest.mark.service
def test_twenty_labels_by_keyboard_survive_a_kill_and_a_settlement_changes_the_calibration(user, data, page):
    file = data / "tau-airline" / "traces.jsonl"
    user.run("ingest", file)
    user.run("verdicts import --grader reward", file)
    user.run("sample --dataset default --size 25 --seed 1")
    given = {}
    with reviewing(user) as link:
        page.goto(link)
        page.keyboard.type("expert\n")
        page.wait_for_selector("text=Labels wanted")
        while page.evaluate("document.activeElement.textContent") != "Label":
            page.keyboard.press("Tab")
        press(page, "Enter")
        page.wait_for_load_state()
        for key in "pf" * 10:
            given[shown(page)] = {"p": "pass", "f": "fail"}[key]
            press(page, key)
        place = shown(page)
    assert {row["trace_id"]: row["outcome"] for row in user.sql('from labels where "sample" not null')} == given

    page.keyboard.type("nTyped while it was down")
    page.keyboard.press("Escape")
    page.keyboard.press("f")
    page.wait_for_selector("text=Not saved")
    before = user.json("calibrate reward")
    with reviewing(user, f"--port {re.search(r':([0-9]+)', link)[1]}"):
        press(page, "f")
        assert (page.inner_text("#done"), shown(page) != place) == ("21", True)
        assert user.column("select note from labels where note not null") == ["Typed while it was down"]
        press(page, "u")
        assert (shown(page), user.column("select count(*) from labels")) == (place, [20])
        page.goto(link)
        press_link(page, "Settle")
        for _ in user.sql("from disagreements"):
            press(page, "l")
    after = user.json("calibrate reward")
    assert (counts(after) != counts(before), after["wrong"]) == (True, 0)
    assert any("changed after seeing a verdict" in note for note in after["notes"])


def press_link(page, text):
    page.focus(f"a:has-text('{text}')")
    press(page, "Enter")
    page.wait_for_load_state()


@pytest.mark.service
def test_labelling_is_blind_and_markup_stays_text_in_the_app_and_the_report(user, page):
    ids = [f"{MARKUP}{n}" for n in range(6)]
    user.ingest([{"trace_id": name, "input": name, "output": MARKUP, "human": "SECRET"} for name in ids])
    user.run("sample --dataset default --size 6")
    said = [{"trace_id": name, "outcome": "fail", "category": MARKUP, "note": "SECRET" + MARKUP} for name in ids]
    user.run("labels import --by first", user.jsonl("l.jsonl", said))
    evidence = {"outcome": "pass", "evidence": f"SECRET [2] and [99] {MARKUP}"}
    user.run("verdicts import --grader r", user.jsonl("v.jsonl", [one | evidence for one in said]))
    user.run("calibrate r")
    with reviewing(user, "--port 0 --by second --sample " + user.column('select "sample" from samples')[0]) as link:
        page.goto(link)
        assert MARKUP in page.inner_text("article") and "SECRET" not in page.request.get(page.url).text()
        tied = shown(page)
        press(page, "p")
        page.goto(link.partition("/label")[0] + "/settle?grader=r")
        assert MARKUP in page.inner_text("#answer") and page.get_attribute(".said a", "href") == "#L2"
        assert page.inner_text("mark") == "[99] (no such line)"
        press(page, "r")
        page.goto(link.partition("/label")[0] + "/ties")
        press(page, "p")
    assert [row["outcome"] for row in user.sql("from labels") if row["trace_id"] == tied] == ["pass"]
    assert user.column("select choice from settlements") == ["rule_unclear"]
    user.run("report --output plain.html")
    user.run("report --output full.html --traces")
    assert "SECRET" not in user.read("plain.html")
    page.goto((user.folder / "full.html").as_uri())
    assert f"[99] {MARKUP}" in page.inner_text("main") and page.locator("img, script").count() == 0


@pytest.mark.service
def test_pairs_are_shuffled_and_stored_by_their_own_number(user, page):
    user.write("criteria/overall.yaml", "{rule: The better wins., pairwise: true}")
    user.ingest([{"trace_id": n, "output_1": "good", "output_2": "bad", "system_1": "SECRET"} for n in range(8)])
    keys = []
    with reviewing(user, "--port 0 --by expert --dataset default") as link:
        page.goto(link)
        for _ in range(8):
            assert "SECRET" not in page.content()
            keys.append("1" if "good" in page.inner_text(".sides section") else "2")
            press(page, keys[-1])
    assert (set(keys), user.column("select outcome from labels")) == ({"1", "2"}, ["1"] * 8)


def test_the_token_host_and_origin_are_checked(user):
    user.ingest([planted("t", "pass")])
    with reviewing(user) as link:
        address = link.partition("/?")[0]
        for request in (
            Request(address),
            Request(f"{address}/?token=guess"),
            Request(link, headers={"Host": "example.test"}),
            Request(link, headers={"Origin": "http://127.0.0.1:9"}),
            Request(f"{address}/label", b"{}", {"Origin": address}),
        ):
            with pytest.raises(HTTPError, match="403"):
                urlopen(request)


def test_the_report_draws_what_exists(user):
    add_cells(user, confusion(60, 3, 4, 50, 100, 100), "random")
    user.run("certify r")
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: one, checks: [c]}]}")
    user.run("grade s")
    user.run("report --output report.html")
    text = user.read("report.html")
    assert all(part in text for part in ("1 of 1 grader can", "waved through", "corrected, 95%", "rate of each check"))
    assert "Answer t0" not in text
