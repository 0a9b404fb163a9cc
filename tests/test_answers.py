"""Checks on what models really write: option letters, thinking, code blocks and words inside words."""

import json
import shutil
from random import Random

import pytest

from judgeflow.graders.base import ComputingGrader
from judgeflow.graders.code import matching


def wrong(bare, settings, passing, failing):
    bare.add_outputs(*passing, *failing)
    wanted = ["pass"] * len(passing) + ["fail"] * len(failing)
    found = zip([*passing, *failing], wanted, bare.verdicts(settings).values(), strict=True)
    return [(case, v["evidence"] or v["error"]) for case, outcome, v in found if v["outcome"] != outcome]


def test_normalising_keeps_what_tells_answers_apart(bare):
    passing = [(text, "A") for text in ("(A)", "**A**", "A.", "a", " A)\n")]
    passing += [
        ("A cat.", "the cat"),
        ("(-7.7)", "−7.7"),
        ("$1,200", "1200"),
        ("A, B", "a b"),
        ("Vitamin A.", "vitamin a"),
    ]
    passing += [("Paris" + "!" * 500, "Paris"), ("the " * 99 + "end", "End"), ("1990–91", "1990-91")]
    failing = [
        ("A, B", "B"),
        ("A B", "B"),
        ("-77", "7.7"),
        ("-77", "77"),
        ("7.7", "77"),
        ("1/2", "12"),
        ("2:30", "230"),
    ]
    failing += [
        (".5", "5"),
        ("1,5", "15"),
        ("<5", ">5"),
        ("C++", "C#"),
        ("A+", "A-"),
        ("x-5", "x+5"),
        ("5 - 3", "5 + 3"),
        ("1e-5", "1e5"),
        ("x<5", "x>5"),
        ("vitamin A", "vitamin"),
    ]
    failing += [("-$5", "$5"), ("The", "A"), ("Paris" + "!" * 500 + " no", "Paris")]
    assert wrong(bare, "kind: normalized", passing, failing) == []


def test_searching_a_cheaper_form_of_the_text_changes_no_verdict(bare, monkeypatch):
    random = Random(2)
    pieces = [*"aA15 .,-–$(+\n", " the ", "an", "Paris", "paris", "1,500", "  "]
    bare.add_outputs(*(tuple("".join(random.choices(pieces, k=k)) for k in (12, 1 + n % 3)) for n in range(3000)))
    quick = bare.states("{kind: contains, normalize: true}")
    monkeypatch.setattr(
        matching, "normalized_for_search", lambda _, text, __, steps, **___: matching.normalized(text, steps)
    )
    assert bare.states("{kind: contains, normalize: true}") == quick
    assert min(quick.count("pass"), quick.count("fail")) > 500


def test_contains_finds_the_letter_a_and_not_the_article(bare):
    passing = [(text, "A") for text in ("A", "(a)", "It is A.", "**A** Paris", "A is right", "I pick A over B")]
    failing = [(text, "A") for text in ("Banana", "B, a city", "A city: B", "B, in the U.S.A.")]
    assert wrong(bare, "{kind: contains, normalize: true}", passing, failing) == []


@pytest.mark.parametrize("settings", [{}, {"normalize": True}, {"ignore_case": True, "match": "all"}])
def test_whole_words(bare, settings):
    passing = [
        (text, "23")
        for text in (
            "23",
            "It is 23.",
            "(23)",
            "16723 or 23",
            "答案是23个",
            "$23",
            "_23_",
            r"\boxed{23}",
            "x=23",
            "a 23-year-old",
        )
    ]
    passing += [
        ("in New York, NY", "New York"),
        ("我在北京住", "北京"),
        ("I use C++.", "C++"),
        ("It is—2,579—I think", "2,579"),
        ("un café", "café"),
    ]
    failing = [
        (text, "23") for text in ("16723", "2323", "1.23", "23.5", "-23", "23,000", "x23", "−23", "-$23", "23/4")
    ]
    failing += [("concatenate", "cat"), ("año", "ño"), ("cafés", "café"), ("New Yorker", "New York")]
    assert wrong(bare, {"kind": "contains", "whole_words": True, **settings}, passing, failing) == []


def test_after_thinking(bare):
    passing = [
        "Lyon",
        "<think>Perhaps Paris? No.</think>Lyon",
        "<THINKING>\nParis\n</THINKING>\n\nLyon\n",
        "Perhaps Paris? No.\n</think>\n\nLyon",
        "<think>Paris</think><think>Nice</think>Lyon",
        "[THINK]Paris[/THINK]Lyon",
        "<|channel|>analysis<|message|>Paris<|end|><|start|>assistant<|channel|>final<|message|>Lyon",
    ]
    failing = ["<think>Lyon", "<think>Lyon</think>", "<think>a</think>Lyon<think>Or"]
    cases = [[(text, "Lyon") for text in texts] for texts in (passing, failing)]
    assert wrong(bare, "{kind: exact, extract: after_thinking}", *cases) == []


def test_other_checks_see_the_thinking_and_their_summary_says_so(user):
    user.add_outputs(("<think>Perhaps Paris? No.</think>Lyon", "Paris"), ("Paris", "Paris"))
    assert user.states("kind: contains") == ["pass", "pass"]
    assert user.states("{kind: contains, extract: after_thinking}", "h") == ["fail", "pass"]
    user.write("graders/s.yaml", "{kind: stack, stages: [{name: all, checks: [g, h]}]}")
    assert [user.json("grade", name)["outputs_with_thinking"] for name in "ghs"] == [1, 0, 1]
    assert "1 of 2. A check reads that too" in " ".join(user.run("grade g").out.split())


PICKS = {
    "A": [
        *("A", "(A)", "**A**", "A.", "a", "a)", "[A]", "Ａ", "Option A", r"\boxed{\text{(A)}}", r"$\boxed A$"),
        *("A) Paris", "A. A city", "The answer is (A).", "The answer is A because B is wrong.", "**Answer:**\n\nA"),
        *("A is correct.", "答案是A。", "<answer>A</answer>", '{"answer": "A"}', "I would choose A.", "It is A."),
        "A. Paris is a city.\nB. Lyon is too.\n\nThe correct option is **A. Paris**",
        "The answer is B. Wait, no. Final answer: A",
        "The answer is A, B is a distractor.",
        "The answer is A. The wrong answer is B.",
        "<think>The answer is B.</think>A",
        "Let me see.\nB fails, and so does C.\n\nA",
        "The capital is Paris (A).",
        *("(A) is correct; (B) is incorrect.", "B. wrong\nC. wrong\nSo, A."),
        *("a) Paris", "A. Paris\n\nExplanation:\nB. Lyon is small\nC. Nice is too"),
        *(
            "The answer is A based on the passage.",
            "The answer is A seen from here",
            "Answer: A 42",
            "[[A]]",
            "✅ **A. Paris**",
        ),
        *("A<|im_end|>", "答案选A", "정답: A", "La respuesta correcta es A.", "Die Antwort ist A.", "Réponse : A"),
        "The answer is A. If x were 3, the answer would be C.",
        "B. Lyon: no.\nC. Nice: no.\nTherefore, the correct statement is A.",
    ],
    "B": [
        *("The answer is B, a city.", "A good guess is B.", "Answer: I think the answer is B", "The answer is: b"),
        *(
            "The answer is not A. The answer is B.",
            "A is incorrect. B is correct.",
            "The answer to this question is B",
            "The answer is (B) I and III",
            "**B) I and II**",
            "(B) E. coli",
            "The answer is C. elegans, which is option B.",
            "(B) A and C only",
            "The answer is (B) Both (A) and (C)",
            "The answer should not be A, so I go for B",
            "The answer is (B) Paris, since (A) and (C) are towns.",
        ),
    ],
    "I": ["I", "The answer is (I).", "The answer is I."],
    "A, C": [
        *("A, C", "C and A", "AC", "(A), (C)", "A C", "The answers are A and C.", "Both A and C are correct."),
        *(
            "A. Paris\nC. Nice",
            r"\boxed{A, C}",
            "Answer: A,C",
            "答案：AC",
            '["A","C"]',
            r"\boxed{A} and \boxed{C}",
            "Answer: A) foo, C) bar",
            "The answer is A (London) and C (Rome).",
            "The answer is:\nA. foo\nC. bar",
        ),
    ],
    None: [
        *("", "I do not know.", "A cat sat.", "It is not (A).", "The answer is a city.", "Answer: A city in France"),
        *("A or B", "The answer is A or B.", "The answer is either (A) or (B).", "<think>The answer is A", "BAD"),
        "A. Paris is wrong.",
        *("A: Let's think step by step. We need the", "Find the area (A). We need to", "The answer is (A) 5 or (B) 6."),
        *(
            "The answer cannot be A",
            "I don't think the answer is A.",
            r"\boxed{A} or \boxed{B}",
            r"\boxed{A} no \boxed{B",
        ),
        *("The answer is (A) London or (B) Paris.", "Let us see.\n\nA. London: this is not it, and", r"\boxed{I = 3}"),
        "A, B, C, D, " * 3000 + "x",
    ],
}


def test_choice(bare):
    passing = [(text, letters) for letters, texts in PICKS.items() for text in texts if letters]
    failing = [
        (text, other)
        for letters, texts in PICKS.items()
        for text in texts
        for other in PICKS
        if other not in (letters, None)
    ]
    assert wrong(bare, "kind: choice", passing, failing) == []


def test_choice_references(bare):
    bare.add_outputs(("B", "(b)"), ("B", "Paris"), ("B", "1"), ("K", "K"), ("A and C", ["A", "C"]), ("A", ["A", "C"]))
    assert bare.states("kind: choice") == ["pass", "error", "error", "error", "pass", "error"]
    assert bare.states("{kind: choice, match: all, options: [A, B, C, K]}")[3:] == ["pass", "pass", "fail"]
    assert bare.states("{kind: choice, match: any}")[4:] == ["fail", "pass"]


def test_the_new_kinds_skip_thinking_unless_told(bare):
    bare.add_outputs((r"<think>\boxed{A}</think>No idea.", "A"))
    assert [bare.states({"kind": "choice", "extract": steps}) for steps in ("boxed", [])] == [["fail"], ["pass"]]


@pytest.mark.parametrize(
    ("settings", "reference"),
    [
        ({"kind": "json"}, '{"a": 1}'),
        ({"kind": "json", "extract": "code_block"}, '{"a": 1}'),
        ({"kind": "exact", "extract": {"json": "a"}}, "1"),
        ({"kind": "exact", "extract": ["code_block", {"json": "a"}]}, "1"),
    ],
)
def test_json_in_a_code_block_or_bare(bare, settings, reference):
    passing = ['{"a": 1}', '```json\n{"a": 1}\n```', 'Here:\r\n```\r\n{"a": 1}\r\n```\r\nDone.', '~~~\n{"a": 1}\n~~~']
    passing += ['```json\n{"a": 1}```', '```json {"a": 1}```', 'Here it is: ```JSON\n{"a": 1}\n```']
    passing += ['Use ``` fences.\n```\n{"a": 1}\n```', '```json\n{"a": 1}']
    passing += ['```json\n{"a": 2}\n```\nSorry:\n```json\n{"a": 1}\n```']
    failing = ['```json\n{"a": 2}\n```', '```json\n{"a": 1', "No.", '```json\n{"a": 1}\n```\nSorry:\n```json\n{"a":']
    cases = [[(text, reference) for text in texts] for texts in (passing, failing)]
    assert wrong(bare, settings, *cases) == []


def test_json_picks_its_block(bare):
    block = '```json\n{"a": 1}\n```'
    texts = [f"{block}\nUse it:\n```python\nprint(data)\n```", f"<think>\n{block}\n</think>No idea.", block]
    bare.add_outputs(*((text, '{"a": 1}') for text in texts))
    assert bare.states("kind: json") == ["pass", "fail", "pass"]
    assert bare.states("{kind: json, fenced: false}") == ["fail"] * 3


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
@pytest.mark.parametrize("extract", [[], "code_block"])
def test_the_solution_is_found_among_a_replys_blocks(bare, extract):
    def reply(*blocks):
        return "".join(f"Like so:\n```python\n{block}\n```\n" for block in blocks)

    right, bad = "def double(n):\n    return 2 * n", "def double(n):\n    return n"
    passing = [
        right,
        reply(right, "print(double(4))") + "```\n8\n```",
        reply(right, "from mine import double\ndef main():\n    result = double(int(input()))\nmain()"),
        reply(bad, right),
        reply("def test_twice(n):\n    return 2 * n\ndef double(n):\n    return test_twice(n)"),
        reply(f"{right}\nimport unittest\nclass T(unittest.TestCase):\n    def test(self): assert False"),
        reply(f"{right}\n>>> double(1)\n2", "def double(n):\n    ..."),
        reply("def double(n):\n    return len('ab') * n", "len = 3"),
        reply(right + "\nassert double(1) == 2" * 3000),
        reply("n = int(input())", right, "def double(n):"),
        reply(f"{right}\n\nassert double(2) == 5\nx = double(int(input()))\nprint(x)"),
        reply("from math import *", "def double(n):\n    return helper(n)", "def helper(n):\n    return prod([2, n])"),
        reply("TABLE = []\nfor i in range(9):\n    TABLE.append(2 * i)\ndef double(n):\n    return TABLE[n]"),
        "1. Write it:\n   ```python\n   def double(n):\n       return 2 * n\n   ```",
        f"```python\n{right}",
        f"{right}\n```\nThat doubles it.",
        reply("import math", "TWO = 2", "def double(n):\n    return math.prod([TWO, n])"),
        f'{right}\n"""\n```python\n{bad}\n```\n"""',
    ]
    helped = "def h(n):\n    return 2 * n\ndef double(n):\n    return h(n)"
    failing = [
        reply(helped, "def h(n):\n    return n"),
        reply(right) + "```python\ndef double(n):\n    return (",
        reply(right, bad),
        reply(right, "def double(n:"),
        f"<think>\n{reply(right)}</think>No idea.",
    ]
    bare.write("graders/t.py", "result = double(4)\nassert result == 8")
    assert wrong(bare, {"kind": "tests", "tests": "t.py", "extract": extract}, passing, failing) == []


@pytest.fixture
def on_every_core(monkeypatch):
    monkeypatch.setattr(ComputingGrader, "needs_processes", lambda self, traces: True)


def test_worker_processes_give_the_same_verdicts(user, request):
    outputs = ['{"a": 1}', '{"a": "\\ud800"}', "no", None, "skip"] * 30
    user.add_outputs(*((text, '{"a": 1}') for text in outputs))
    settings = {"kind": "json", "when": "output IS DISTINCT FROM 'skip'"}
    kept = ("status", "outcome", "evidence", "details", "error", "error_cause", "score")
    here = [[one[key] for key in kept] for one in user.verdicts(settings).values()]
    request.getfixturevalue("on_every_core")
    user.write("graders/other.yaml", json.dumps({**settings, "abs_tol": 1e-9}))
    stack = user.states("{kind: stack, stages: [{name: all, checks: [other]}]}", "s")
    assert stack[:5] == ["pass", "fail", "fail", "error", "not_applicable"]
    assert [
        [one[key] for key in kept] for one in user.sql("from verdicts where grader = 'other' order by trace_id")
    ] == here


def test_a_trace_that_kills_its_worker_is_an_error_and_the_rest_are_graded(bare, on_every_core):
    bare.add_outputs(*"aab", "die", *"ab" * 20)
    bare.write("graders/c.py", "import os\ndef grade(t): return os._exit(1) if t.output == 'die' else t.output == 'a'")
    assert bare.states("{kind: python, function: 'c.py:grade'}") == [
        *("pass", "pass", "fail", "error"),
        *("pass", "fail") * 20,
    ]
