"""Reading and exploring in a real browser: transcripts, every screen's layout, and what a trace must never do."""

import base64
import io
import json
import os
from pathlib import Path

import pytest
from matplotlib.figure import Figure

from support.browser import FIREFOX, at, follow, press, reviewing
from support.recordings import beep, video
from support.user import User

pytestmark = pytest.mark.service

MARKUP = '<img src="http://127.0.0.1:9/x" onerror="document.title=1"><script>document.title=1</script>'
HOSTILE = f"""{MARKUP}
![a](http://127.0.0.1:9/a.png) [b](javascript:document.title=1) <http://127.0.0.1:9/c> [d][e]

[e]: http://127.0.0.1:9/e

| {MARKUP} | " onmouseover="document.title=1 |
| --- | --- |
| ![f](//127.0.0.1:9/f) | `{MARKUP}` |

```"><script>document.title=1</script>
{MARKUP}
```
"""


def inline(kind):
    Figure(figsize=(1, 1)).savefig(content := io.BytesIO(), format=kind)
    return base64.b64encode(content.getvalue()).decode()


def image(address):
    return {"type": "image_url", "image_url": {"url": address}}


def test_hostile_text_runs_nothing_and_fetches_nothing_and_labelling_is_blind(user, page):
    svg = base64.b64encode(b'<svg xmlns="http://www.w3.org/2000/svg" onload="document.title=1"/>').decode()
    parts = [
        image("http://127.0.0.1:9/g"),
        image(f"data:image/svg+xml;base64,{svg}"),
        {"type": "text", "text": HOSTILE},
    ]
    messages = [{"role": "user", "content": parts}, {"role": "assistant", "content": json.dumps({MARKUP: MARKUP})}]
    user.ingest([{"trace_id": MARKUP, "messages": messages, "human": "SECRET"}])
    said = {"trace_id": MARKUP, "outcome": "fail", "category": MARKUP, "note": "SECRET" + MARKUP}
    user.run("labels import --by first --explore", user.jsonl("l.jsonl", [said]))
    verdict = {"outcome": "pass", "evidence": f"SECRET [2] and [99] {MARKUP}"}
    user.run("verdicts import --grader r", user.jsonl("v.jsonl", [said | verdict]))
    with reviewing(user, by=MARKUP) as link:
        page.goto(link)
        for path in ("/", "/grader?name=r", "/settle?grader=r", "/traces?grader=r", None, "Label it"):
            page.goto(at(link, path)) if path and path[0] == "/" else follow(page, path or "img src")
            assert page.locator("main :is(img, script, iframe, [onerror], [onmouseover])").count() == 0
            assert page.locator("article a:not([href^='#L'])").count() == 0 and page.title() != "1"
            assert ("[99] (no such line)" in page.inner_text("main")) == (path in ("/settle?grader=r", None))
        assert page.inner_text("article").count(MARKUP) >= 6 and "javascript:" in page.inner_text("article")
        assert "SECRET" not in page.content()
        press(page, "p")
    assert user.sql("select saw_verdict, sampling from label_history where outcome = 'pass'") == [
        {"saw_verdict": True, "sampling": "handpicked"}
    ]


def test_a_transcript_keeps_the_lines_that_a_judge_cites(user, page):
    def lit():
        return page.eval_on_selector_all(".shown .lit", "lines => lines.map((line) => Number(line.dataset.from))")

    reply = "# Plan\n\n1. **Book** it\n2. Pay\n\n| leg | fare |\n| --- | --- |\n| JFK | 1234.50 |\n\nשלום, עולם!"
    pdf = {"type": "file", "file": {"file_data": f"data:application/pdf;base64,{inline('pdf')}"}}
    result = json.dumps({"city": "Zürich", "rows": [{"number": n, "text": "needle\nnext"} for n in range(9)]})
    messages = [
        {"role": "user", "content": "Go."},
        {"role": "assistant", "content": reply},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "find", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": result},
        {"role": "user", "content": [image(f"data:image/png;base64,{inline('png')}"), pdf]},
        {"role": "assistant", "content": "Done."},
    ]
    user.ingest([{"trace_id": "t", "messages": messages}])
    verdict = {"trace_id": "t", "outcome": "fail", "evidence": "See [4-9], then [1, 11], and items[0]."}
    user.run("verdicts import --grader r", user.jsonl("v.jsonl", [verdict]))
    assert "[9]   | JFK | 1234.50 |" in user.json("show t")["transcript"]
    with reviewing(user) as link:
        page.goto(link)
        page.goto(at(link, "/trace?id=t"))
        assert page.locator(".evidence a").all_inner_texts() == ["[4-9]", "[1, 11]"]
        page.click("text=[4-9]")
        assert (lit(), page.inner_text("tr[data-from='9'] td:last-child")) == ([4, 5, 7, 9], "1234.50")
        page.click("text=[1, 11]")
        assert lit() == [1, 11] and page.locator(".shown .lit:dir(rtl)").count() == 1
        assert "**Book**" not in page.inner_text("article") and page.locator("[data-long]:not([open])").count() == 1
        page.keyboard.press("v")
        assert "1. **Book** it" in page.inner_text("article")
        page.keyboard.type("v/NEEDLE\n")
        assert page.inner_text("#found") == "2 of 9"
        assert '{\n  "city": "Zürich",\n  "rows": [' in page.inner_text(".shown [data-from='13']")
        page.keyboard.press("Escape")
        page.keyboard.press("g")
        page.wait_for_selector(".outline a:focus")
        assert page.locator(".outline a").count() == 7
        page.keyboard.press("Escape")
        page.click(".turn:has([data-from='14']) img")
        assert page.is_visible("#enlarged img")
        address = page.get_attribute(".turn:has([data-from='15']) a", "href")
        opened = page.evaluate("address => fetch(address).then((response) => response.text())", address)
        assert opened.startswith("%PDF")


@pytest.fixture(scope="module")
def airline(data, tmp_path_factory):
    """Real runs. The benchmark's reward stands in for labels, and a code check for a judge."""
    user = User(tmp_path_factory.mktemp("airline"))
    user.run("init")
    runs = [json.loads(line) for line in (data / "tau-airline" / "traces.jsonl").read_text().splitlines()[:70]]
    user.ingest(runs)
    user.label({run["trace_id"]: run["outcome"] for run in runs[:60]}, "--by reward")
    user.label({runs[0]["trace_id"]: "pass"}, "--by other")
    for most in (9, 6):
        user.write("graders/g.yaml", f"{{kind: tools, max_calls: {most}, needs_trust: true}}")
        user.run("grade g")
    for command in ("certify g", "sample --dataset default --size 5", "report"):
        user.run(command)
    return user


@pytest.mark.parametrize(("width", "height", "scheme"), [(1366, 625, "light"), (360, 640, "dark")])
def test_every_screen_fits_and_passes_axe(airline, new_page, width, height, scheme):
    if not os.environ.get("JUDGEFLOW_TEST_AXE"):
        pytest.skip("JUDGEFLOW_TEST_AXE does not name axe-core's axe.min.js")
    axe = Path(os.environ["JUDGEFLOW_TEST_AXE"]).read_text()
    page = new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
    panels = ["/label", "/label?notes=1", "/settle?grader=g", "/ties", "/trace?id=airline-00-1"]
    others = ["/", "/traces?grader=g", "/grader?name=g", "/versions?a=g@v1&b=g", "/settled", "/themes", "/name"]
    within = """(elements) => elements.filter((one) => {
        const box = one.getBoundingClientRect();
        return one.checkVisibility() && (box.right > innerWidth || (one.closest(".panel") && box.bottom > innerHeight));
    }).map((one) => one.textContent)"""
    with reviewing(airline, by="ann") as link:
        page.goto(link)
        for url in [*(at(link, path) for path in panels + others), (airline.folder / "report.html").as_uri()]:
            response = page.goto(url)
            assert FIREFOX or response.ok
            reach = ".answers button, [data-choice][data-key], .panel .moves > *, td, h1"
            assert page.eval_on_selector_all(reach, within) == [], url
            assert page.evaluate("document.documentElement.scrollWidth") <= width, url
            page.evaluate(axe)
            found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            assert [one["id"] for one in found if one["impact"] in ("serious", "critical")] == [], url


def test_recordings_play_and_a_cited_time_jumps_there(user, page, api):
    def player(number, value):
        return page.eval_on_selector(f"[data-recording='{number}']", f"(one) => one.{value}")

    files = {"call.wav": beep(9), "screen.webm": video(lambda screen, seconds: None, 4, "webm"), "bad.mp3": b"x" * 99}
    paths = [user.write(f"in/{name}", content) for name, content in files.items()]
    user.ingest(
        [{"trace_id": "a", "attachments": paths}, {"trace_id": "b", "attachments": paths[:1]}], "--allow-files in"
    )
    api.hear = lambda upload: [(4, 5, MARKUP)]
    user.write("graders/transcribers/ears.yaml", "{provider: openai-compatible, model: whisper-1}")
    user.states({"kind": "regex", "transcriber": "ears", "field": "transcript", "pattern": "x"})
    evidence = "Curt in [recording 1, 0:06.5], blank in recording 2 at 2.5 s, and booked for 10:30 am."
    user.run(
        "verdicts import --grader r",
        user.jsonl("v.jsonl", [{"trace_id": "a", "outcome": "fail", "evidence": evidence}]),
    )
    with reviewing(user, by="me") as link:
        page.goto(link)
        page.goto(at(link, "/trace?id=a"))
        assert page.locator(".evidence .moment").all_inner_texts() == ["recording 1, 0:06.5", "recording 2 at 2.5 s"]
        page.click("text=0:06.5")
        page.wait_for_selector(".unplayable:not([hidden])")
        while player(1, "currentTime") == 6.5:
            page.wait_for_timeout(50)
        assert 6.5 < player(1, "currentTime") <= 9
        page.click("text=at 2.5 s")
        while player(2, "seeking"):
            page.wait_for_timeout(50)
        assert (player(2, "currentTime"), player(2, "videoWidth"), player(2, "paused")) == (2.5, 320, True)
        assert page.locator(".unplayable:not([hidden])").count() == 1

        page.goto(at(link, "/trace?id=b"))
        assert page.inner_text(".spoken") == f"0:04.0 {MARKUP}"
        follow(page, "Label it")
        assert page.locator(".spoken").count() == 0  # or the label would take on the transcriber's mistakes
        page.keyboard.press("m")
        while not player(1, "currentTime"):
            assert player(1, "error") is None
            page.wait_for_timeout(50)
