"""What the review app's pages hold and refuse, where no script is needed."""

import html
import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgeflow.project.folder import ProjectFolder, rule_hash
from judgeflow.web.reading.json_view import code_lines
from judgeflow.web.reading.markdown import rendered
from support.browser import at, client, reviewing
from support.recordings import beep
from support.user import User, add_cells, confusion, counts, planted


def links(response, within=""):
    found = re.findall(r'<a [^>]*?href="([^"]+)"[^>]*>(.*?)</a>', response.text, re.S)
    return {html.unescape(href): re.sub("<.*?>", " ", text).split() for href, text in found if within in href}


def listed(app, address):
    response = app.get(address)
    ids = [words[0] for words in links(response, "/trace?").values()]
    assert re.search(r'id="total">([\d,]+)', response.text)[1] == str(len(ids)), address
    return sorted(ids)


def answer(app, user, queue, trace_id, outcome, criterion="overall"):
    """As the first release's page posts it."""
    body = {
        "trace_id": trace_id,
        "rule": rule_hash(ProjectFolder(user.folder).criterion(criterion)),
        "outcome": outcome,
    }
    return app.post(f"/label?{queue}", json=body | {"annotator": ""})


@pytest.fixture(scope="module")
def support(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("support"))
    for command in ("init --template support-agent", "ingest data/traces.jsonl", "labels import data/labels.csv"):
        user.run(command)
    user.run("grade support")
    return user


def test_each_failure_mode_opens_just_its_traces(support):
    modes = {mode["name"]: mode["count"] for mode in support.json("failures support")["modes"]}
    with reviewing(support) as link, client(link) as app:
        bars = links(app.get("/grader?name=support"), "check=")
        assert {name: int(count) for name, count in bars.values()} == modes
        for address in [min(bars), max(bars)]:
            assert len(listed(app, address)) == modes[bars[address][0]]
        page = app.get(next(iter(links(app.get(max(bars)), "/trace?")))).text
        assert all(word in page for word in ("goal-state", "truthful", "Failed at stage quality"))


def test_the_report_has_the_audit_and_items_of_a_stacks_judge(support):
    for command in ("audit quality --size 2", "report"):
        support.run(command)
    section = support.read("report.html").partition('id="grader-quality"')[2].partition("<h2")[0]
    assert "<h3>Audit" in section and "next-steps" in section


def test_cells_open_their_traces_and_test_disagreements_stay_closed(user):
    add_cells(user, confusion(14, 9, 7, 10, passes=2), "random", columns=lambda n: {"human": "SECRET"})
    on_dev = user.json("calibrate r")
    said = (
        "select trace_id from labels l join verdicts v using (trace_id) where l.outcome <> v.outcome and split = '{}'"
    )
    [hidden, *_], wrong = user.column(said.format("test")), user.column(said.format("dev"))
    with reviewing(user) as link, client(link) as app:
        cells = links(app.get("/grader?name=r"), "label=")
        found = [listed(app, address) for address in cells]
        assert tuple(map(len, found)) == tuple(int(words[0]) for words in cells.values()) == counts(on_dev)
        assert sorted(found[1] + found[2]) == sorted(wrong)
        assert hidden not in listed(app, "/traces?grader=r&label=pass") + listed(app, "/traces?grader=r&label=fail")
        assert "stays closed" in app.get("/traces?grader=r&label=fail&split=test").text
        closed, opened = (app.get("/trace", params={"id": one}).text for one in (hidden, wrong[0]))
        assert ("anonymous" in closed, "SECRET" in closed, "anonymous" in opened) == (False, False, True)
        assert listed(app, "/traces?text=SECRET") == []


def test_filters_find_what_sql_finds_and_what_they_show_marks_a_later_label(user):
    def call(arguments):
        return [{"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "go", "arguments": arguments}}]}]

    rows = [
        {"trace_id": "a", "output": "100% it's_done", "time": "2026-03-01T10:00:00Z"},
        {"trace_id": "b", "messages": call(json.dumps({"to": "Zürich"})), "time": "2026-03-02T10:00:00Z"},
        {"trace_id": "c", "output": "1000 its done", "time": "2026-03-03T10:00:00Z"},
    ]
    user.ingest(rows)
    user.ingest([planted("d", "pass")], "--dataset other")
    user.run("verdicts import --grader r", user.write("v.csv", "trace_id,outcome,category\na,fail,Gave up\nb,pass,\n"))
    expected = {
        "text=0%25 IT'S_": ["a"],
        "text=ZÜRICH": ["b"],
        "text=.*": [],
        "dataset=other": ["d"],
        "since=2026-03-02&until=2026-03-03": ["b"],
        "category=gave_up": ["a"],
        "grader=r&outcome=fail&dataset=other": [],
    }
    with reviewing(user) as link, client(link) as app:
        assert {query: listed(app, f"/traces?{query}") for query in expected} == expected
        assert "is not a time" in app.get("/traces?since=soon").text
        cookies = app.cookies
    with reviewing(user, by="ann") as link, client(link) as app:
        app.cookies.update(cookies)
        for trace_id in "ab":
            answer(app, user, "dataset=default", trace_id, "pass").raise_for_status()
        app.get("/name?name=Cy")
    user.label({"a": "pass", "b": "pass"}, "--by cy")
    marks = user.column("select saw_verdict from label_history order by annotator, trace_id")
    assert marks == [True, False, True, False]


def test_a_labellers_link_reaches_only_their_queue_and_a_revoked_one_nothing(user):
    user.ingest([planted(f"t{n}", "pass") | {"reward": "SECRET"} for n in range(4)])
    said = [{"trace_id": f"t{n}", "outcome": "fail", "evidence": "SECRET"} for n in range(4)]
    user.run("verdicts import --grader r", user.jsonl("v.jsonl", said))
    own, other = (user.json("sample --dataset default --size 2") for _ in "12")
    user.write("judgeflow.yaml", "review_url: https://Review.example.test/")
    url = user.json("invite Ann --sample", own["sample"])["url"]
    engineer = user.json("invite Bob --role engineer")["url"]
    assert url.startswith("https://review.example.test/?token=")
    assert url[-20:] not in user.read(".judgeflow/review/invitations.json") + user.run("invitations --json").out
    queue, mine, theirs = f"criterion=overall&sample={own['sample']}", own["trace_ids"][0], other["trace_ids"][0]
    proxied = {"Host": "review.example.test", "Origin": "https://review.example.test"}

    def arrive(url):
        """As through a proxy that ends TLS."""
        response = httpx.get(at(link, url[url.index("/?") :]), headers=proxied, trust_env=False)
        assert response.headers["location"] == "/" and "Secure" in response.headers["set-cookie"]
        cookie = response.headers["set-cookie"].partition(";")[0]
        return httpx.Client(base_url=at(link, ""), headers=proxied | {"Cookie": cookie}, trust_env=False)

    with reviewing(user, by="owner") as link, arrive(url) as ann, arrive(engineer) as bob:
        assert "SECRET" in bob.get(f"/trace?id={mine}").text
        for path in ("/", f"/label?{queue}", f"/stopping?{queue}", f"/label?{queue}&trace={theirs}"):
            assert "SECRET" not in ann.get(path).text and f"Answer {theirs}" not in ann.get(path).text
        closed = ["/traces?grader=r", f"/trace?id={mine}", f"/file?id={mine}", "/grader?name=r", "/versions?a=r&b=r"]
        closed += ["/settle?grader=r", "/ties", "/settled", "/themes", "/name?name=Bob", "/label?dataset=default"]
        closed += [f"/label?criterion=overall&sample={other['sample']}", f"/label?{queue}&picked={theirs}"]
        assert {path: ann.get(path).status_code for path in closed} == dict.fromkeys(closed, 403)
        for path in ("/settle?grader=r", "/ties", "/reopen", "/themes", "/themes/accept"):
            assert ann.post(path, json={}).status_code == 403
        assert answer(ann, user, queue, theirs, "pass").status_code == 409
        assert ann.post("/undo", json={"annotator": "Bob", "trace_id": mine, "label_ids": []}).status_code == 409
        assert answer(ann, user, queue, mine, "pass").json()["done"] == 1
        user.run("revoke ann")
        for path in ("/", f"/label?{queue}", "/static/review.js", "/base.css", url[url.index("/?") :]):
            assert ann.get(path).status_code == 403
        assert (answer(ann, user, queue, mine, "fail").status_code, bob.get("/").status_code) == (403, 200)
    assert user.sql("select outcome, annotators from labels") == [{"outcome": "pass", "annotators": ["Ann"]}]
    assert "no invitation" in user.refused("revoke ann") and "no sample" in user.refused("invite Cy --sample none")


def test_the_token_host_and_origin_are_checked_and_an_empty_project_says_to_ingest(user):
    assert "TLS proxy" in user.refused("review --port 0 --host 127.0.0.2")
    with reviewing(user) as link, client(link) as app, httpx.Client(trust_env=False) as stranger:
        for response in (
            stranger.get(at(link, "/")),
            stranger.get(at(link, "/?token=guess")),
            app.get("/", headers={"Host": "example.test"}),
            app.get("/", headers={"Origin": "http://127.0.0.1:9"}),
            stranger.post(at(link, "/label"), json={}, headers={"Origin": at(link, "")}),
        ):
            assert response.status_code == 403
        user.run("report")
        for text in (app.get("/").text, app.get("/traces").text, user.read("report.html")):
            assert "no traces yet" in text and "judgeflow ingest" in text


def test_no_button_leads_to_an_empty_queue(user):
    user.ingest([planted("a", "pass")], "--dataset done")
    user.ingest([planted("b", "pass"), planted("c", "fail")], "--dataset open")
    user.run("sample --dataset done --size 1")
    user.label({"a": "pass", "b": "pass"}, "--by ann")
    with reviewing(user, by="ann") as link, client(link) as app:
        page = app.get("/")
    assert re.findall(r'name="(?:dataset|sample)" value="(.*?)"', page.text) == ["open"]
    assert list(links(page, "notes=")) == ["/label?notes=1&dataset=open"] and "2 traces, 1 labelled" in page.text


def test_where_sees_the_present_versions_and_trust_as_sql_does(user):
    user.add_outputs("right", "wrong", "wrong too", "also right")
    user.states("{kind: contains, value: too}")
    user.states("{kind: contains, value: right}")
    failed = "trace_id in (select trace_id from verdicts where verdicts.is_current and outcome = 'fail')"
    by_trust = failed.replace("verdicts.is_current", "version in (select version from trust)")
    assert user.column(f"select count(*) from traces where {failed}") == [2]
    assert [user.json("estimate g --where", where)["traces"] for where in (failed, by_trust)] == [2, 2]
    user.write("graders/h.yaml", "{kind: contains, value: wrong}")
    assert user.json("grade h --where", failed)["graded"] == 2
    with reviewing(user, by="ann", where=failed) as link, client(link) as app:
        assert "0</span> of 2" in app.get(link).text


def test_a_sample_stands_for_another_criterion_only_as_far_as_it_was_drawn(user):
    def labelled_for_tone():
        sample = user.json("sample --dataset default --size 3 --since 2026-03-02")
        with reviewing(user, by="ann") as link, client(link) as app:
            for trace_id in sample["trace_ids"]:
                answer(app, user, f"criterion=tone&sample={sample['sample']}", trace_id, "pass", "tone")
        return user.column(f"select distinct sampling from labels where trace_id in {tuple(sample['trace_ids'])}")

    user.write("criteria/tone.yaml", "rule: It is kind.")
    user.ingest([planted(f"t{n:02}", "pass") | {"time": f"2026-03-0{1 + n // 20}"} for n in range(40)])
    user.write("graders/g.yaml", "{kind: contains, value: right, criterion: tone}")
    assert labelled_for_tone() == ["random"]
    assert [one["since"][:10] for one in user.json("calibrate g --split all")["covers"]] == ["2026-03-02"]
    picked = user.column("select trace_id from traces anti join samples using (trace_id) order by 1 desc limit 5")
    user.label(dict.fromkeys(picked, "fail"))
    assert labelled_for_tone() == ["handpicked"]


def test_a_sample_for_a_gate_says_when_labelling_can_stop_and_spends_no_look(user):
    add_cells(user, confusion(66, 4, 4, 66), "random", "old")
    user.run("certify r")
    add_cells(user, {(None, "pass"): 280, (None, "fail"): 120}, "random", "new", "n")
    asked = user.json("gate runs new --min-rate 0.72", code=3)
    sample = user.json(asked["next"].removeprefix("judgeflow "))
    on_record = user.sql("from findings")
    with reviewing(user) as link, client(link) as app:
        states = []
        for labelled in (0, 5, 60):
            if labelled:
                user.label(dict.fromkeys(sample["trace_ids"][:labelled], "pass"))
            states.append(app.get(f"/stopping?sample={sample['sample']}").json())
    assert [one["can_stop"] for one in states] == [False, False, True] and "pass" not in states[2]["text"]
    assert user.sql("from findings") == on_record
    assert user.json("gate runs new --min-rate 0.72")["gate"] == "pass"


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("2*3*4 and __init__ and \\(x\\) &lt;", "2*3*4 and __init__ and \\(x\\) &lt;"),
        ("1. a\n1. b\n7. c", "1.a1.b7.c"),
        ("- old\n+ new", "-old+new"),
        pytest.param("*" * 600 + "a" + "*" * 600, "*" * 600 + "a" + "*" * 600, id="deep"),
        ("[note]: hidden", "[note]: hidden"),
        ("| a |\n|---|\n| b | extra |", "| a ||---|| b | extra |"),
        ("**bold** [x](http://a.test)", "bold x (http://a.test)"),
    ],
)
def test_markdown_hides_and_changes_nothing(text, read):
    assert rendered(text.splitlines(), 1).striptags() == read


def test_json_keeps_its_numbers_and_repeated_keys():
    line = '{"a": 1.10, "a": 12345678901234567890, "b": "\\u00e9", "c": "{\\"d\\": 1e3}"}'
    shown = '{"a": 1.10, "a": 12345678901234567890, "b": "é", "c": "{"d": 1e3}"}'
    assert code_lines([line], 1).striptags() == shown


@given(
    st.lists(st.sampled_from(["", "- {}", "1. {}", "> {}", "# {}", "```", "|{}|", "|-|", "*{}", "{}*", "`{}", "{}"]))
)
def test_every_word_is_shown_under_its_own_line_number(shapes):
    lines = [shape.format(f"w{number}w") for number, shape in enumerate(shapes, 5)]
    found = []
    for piece in rendered(lines, 5).split(" data-from=")[1:]:
        first, last = map(int, re.findall(r"\d+", piece)[:2])
        words = [int(one) for one in re.findall(r"w(\d+)w", re.sub('data-label=".*?"', "", piece))]
        assert all(first <= word <= last for word in words)
        found += words
    assert found == [number for number, line in enumerate(lines, 5) if "w" in line]


def test_a_link_for_notes_gives_no_label_and_shows_no_test_trace(user):
    user.add_labelled(4, 4)
    user.run("split")
    url = user.json("invite ann --dataset default --notes")["url"]
    in_test, in_dev = (user.column(f"select trace_id from splits where split = '{one}'")[0] for one in ("test", "dev"))
    with reviewing(user) as link, client(at(link, url[url.index("/?") :])) as app:
        shown = [app.get(f"/label?notes=1&dataset=default&trace={one}").status_code for one in (in_test, in_dev)]
        assert (shown, answer(app, user, "dataset=default", in_dev, "fail").status_code) == ([400, 200], 403)


def test_of_two_people_who_settle_at_once_one_is_told(user):
    user.ingest([planted("t", "pass")])
    user.label({"t": "pass"}, "--explore")
    user.run("verdicts import --grader r", user.write("v.csv", "trace_id,outcome\nt,fail\n"))
    rule = rule_hash(ProjectFolder(user.folder).criterion("overall"))
    bodies = [
        {"trace_id": "t", "rule": rule, "annotator": one, "choice": one} for one in ("label_wrong", "judge_wrong")
    ]
    with reviewing(user) as link, client(link) as app, ThreadPoolExecutor() as pool:
        assert "label has changed" in app.post("/settle?grader=r", json=bodies[0] | {"replaces": "other"}).text
        statuses = list(pool.map(lambda body: app.post("/settle?grader=r", json=body).status_code, bodies))
    assert sorted(statuses) == [200, 409]
    assert user.column("select outcome from labels") == ["fail" if statuses[0] == 200 else "pass"]


def test_a_recording_is_served_whole_or_by_range_until_it_is_forgotten(user):
    sound, address = beep(2), "/file?id=a&number=1"
    user.ingest([{"trace_id": "a", "attachments": [user.write("in/call.wav", sound)]}], "--allow-files in")
    with reviewing(user) as link, client(link) as app:
        assert app.get(address).content == sound
        for wanted, part in {"10-19": sound[10:20], "100-": sound[100:], f"{len(sound)}-": b""}.items():
            response = app.get(address, headers={"Range": f"bytes={wanted}"})
            assert (response.status_code, response.content) == (206 if part else 416, part)
        user.run("forget a")
        assert app.get(address).is_client_error


def test_the_app_can_listen_on_an_ipv6_address(user):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    user.write("judgeflow.yaml", "review_url: https://review.example.com")
    with reviewing(user, host="::1") as link, httpx.Client(trust_env=False, follow_redirects=True) as browser:
        assert link.startswith("http://[::1]:") and browser.get(link).status_code == 200
