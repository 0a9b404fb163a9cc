"""The HTML report."""

import re

from support.user import add_cells, confusion

MARKUP = "<script>document.title=1</script>"


def cards(user):
    user.run("report")
    return {
        re.search("<h3>([^<]*)", card)[1].strip(): card
        for card in re.findall('<section class="card.*?</section>', user.read("report.html"), re.S)
    }


def voided(found):
    return {title.partition(" split")[0] for title, card in found.items() if "do not rely on this" in card}


def test_it_draws_what_exists_and_marks_all_that_a_lapse_voids(user):
    add_cells(user, confusion(60, 3, 4, 50, 100, 100), "random")
    user.write("graders/c.yaml", "{kind: contains, value: right}")
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: one, checks: [c]}]}")
    for command in ("certify r", "calibrate r", "grade s"):
        user.run(command)
    found, text = cards(user), user.read("report.html")
    assert all(part in text for part in ("1 of 1 grader can", "waved through", "corrected, 95%", "rate of each check"))
    assert "(dev split" in text and "(test split" in text and "Answer t0" not in text and voided(found) == set()

    user.write("judgeflow.yaml", "trust: {min_kappa: 0.999}")
    assert user.status("r")["trust"] == "lapsed"
    user.run("report")
    section = user.read("report.html").partition('id="grader-r"')[2].partition("<h2")[0]
    assert "Gate passed" not in section and "pass on test, no longer in force" in section
    assert section.count("do not rely on this") == 5  # two panels for each split, and the pass rates


def test_an_estimate_that_fails_says_why(certified):
    [why] = [card for title, card in cards(certified).items() if title == "No pass rate"]
    assert "have no verdict" in why and "judgeflow grade j" in why


def test_a_ranking_is_marked_once_its_judge_is_not_trusted(user):
    user.write("criteria/overall.yaml", "{rule: The better wins., pairwise: true}")
    pairs = [{"trace_id": f"p{n}", "input": n, "output_1": n, "output_2": "b"} for n in range(120)]
    user.ingest([pair | {"system_1": "new", "system_2": "old"} for pair in pairs])
    user.label({f"p{n}": "1" if n % 3 else "2" for n in range(120)})
    for command in ("verdicts import labels.csv --grader r", "certify r", "rank r"):
        user.run(command)
    assert voided(cards(user)) == set()
    user.write("criteria/overall.yaml", "{rule: The shorter wins., pairwise: true}")
    assert {"From r", "Against the thresholds (test"} <= voided(cards(user))


def test_trace_text_appears_only_when_asked_for_and_stays_text(user):
    user.ingest([{"trace_id": f"{MARKUP}{n}", "output": f"{MARKUP}{n}"} for n in range(6)])
    said = [{"trace_id": f"{MARKUP}{n}", "outcome": "fail", "category": MARKUP, "note": "SECRET"} for n in range(6)]
    user.run("labels import", user.jsonl("l.jsonl", said))
    verdicts = [one | {"outcome": "pass", "evidence": f"SECRET {MARKUP}"} for one in said]
    user.run("verdicts import --grader r", user.jsonl("v.jsonl", verdicts))
    for command in ("calibrate r", "report --output plain.html", "report --output full.html --traces"):
        user.run(command)
    assert "SECRET" not in user.read("plain.html")
    assert "SECRET &lt;script" in user.read("full.html") and "<script" not in user.read("full.html")
