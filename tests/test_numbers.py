"""Numbers and mathematics as models write them."""

from random import Random

import pytest

from judgeflow.graders.code.numeric import in_sql, reading

READ = {
    "The total is 1,234,567.50.": "1234567.5",
    "about 1.5e-3 m": "0.0015",
    "6.02 × 10^23 atoms": "6.02e23",
    r"$3 \times 10^{-4}$": "3e-4",
    "2×10⁻³": "0.002",
    "2^10": "1024",
    "a loss of -$1,200": "-1200",
    "$-7": "-7",
    "x = −4": "-4",
    "(–2.5)": "-2.5",
    "It is negative 4.": "-4",
    r"$- \frac{1}{2}$": "-0.5",
    "just .5": "0.5",
    "so...5": "5",
    "-.25": "-0.25",
    "- 8 items": "8",
    "* 8 items": "8",
    "Total - 8": "8",
    "1,000km": "1000",
    "1\u202f000 €": "1000",
    r"\$1{,}250": "1250",
    "12,34,567 rupees": "1234567",
    "Rs.500": "500",
    "USD18": "18",
    "3/4 of it": "0.75",
    r"-\frac{1}{8}": "-0.125",
    "25 m^2": "25",
    "25 m²": "25",
    "50%": "50",
    r"\boxed{10,\!000}": "10000",
    "1 000 000 people": "1000000",
    r"12\text{ cm}^2": "12",
    r"\boxed{45^\circ}": "45",
    r"\boxed{x = 5}": "5",
    r"\boxed{\textbf{18}}": "18",
    r"\frac{1.5}{3}": "0.5",
    r"\frac12": "0.5",
    r"\boxed{3\frac{1}{2}}": "3.5",
    r"-3 \dfrac{1}{2}": "-3.5",
    "11 5/6": "71/6",
    "2½ cups": "2.5",
    "１８": "18",
    "১৮": "18",
    "الجواب ١٨٫٥": "18.5",
    "答案是１，２００元。": "1200",
    "共3万人": "30000",
    "$1.8 billion": "1800000000",
    "$5k": "5000",
    "It emits 18 kg of CO2.": "18",
    "18 cases of COVID-19, by GPT-4.1": "18",
    "Charged 18 dollars, order 3f2a9c77 and 550e8400-e29b-41d4-a716-446655440000.": "18",
    "On day 3, 82 apples were left.": "82",
    "After 2 hours, 30 were left.": "30",
    "3*5 = <<3*5=15>>15 times": "15",
    "The answer is **18**.": "18",
    "The answer is 18!": "18",
    "<answer>18</answer>": "18",
    "<b>18</b>": "18",
    '{"answer": 18}': "18",
    "She earns $18/hour, an 18-hour week.": "18",
    "She makes $18 a day": "18",
    "So 9 + 9 -> 18": "18",
    r"So \( x \approx 18 \).": "18",
    "Step 3: 18": "18",
    r"\boxed{70{,}000}": "70000",
    r"\boxed{2.5 \text{ million}}": "2500000",
    r"\boxed{-\,5}": "-5",
    r"\boxed{f(2)=18}": "18",
    r"\boxed{18} $\boxed{18}$": "18",
    "- 18": "18",
    "So 3*5=15": "15",
    r"\boxed{9+9=18}": "18",
    "He drives \\(\\boxed{50}\\) miles\nin 7 hours.": "50",
    "__18__": "18",
    "a total of 18 (9 + 9).": "18",
    "It rose from $3 to $5.": "5",
    "Answer: 1/2 or 0.5": "0.5",
    "Answer: 1 or 100%": "100",
}
FRAGMENTS = {
    r"4\sqrt{2}": "2 4",
    r"4\pi": "4",
    r"3\frac{1}{2}": "0.5 3",
    r"\pm 2021": "2021",
    "21, 36, 82": "82 21",
    r"\frac{1}{2^{98}}": "1 2 98 0.5 0 2^98",
    "11 5/6": "5/6 11",
    "CO2": "2",
    "COVID-19": "19 -19",
    "1,2,3": "3 1",
    "1, 2 and 3": "3",
    "(3, 4)": "4 3",
    r"(5, \infty)": "5",
    "2, 3": "3",
    "10-12": "12 10 -12",
    "10 – 12": "12",
    "2:30": "30 2",
    "2020-01-05": "5 2020",
    "1/2/2020": "2020 0.5",
    "2√3": "3 2",
    "4π": "4",
    "2x": "2",
    "x^2": "2",
    "x²": "2",
    "2^n": "2",
    "e^{5}": "5",
    "x + 1": "1",
    "1 - x": "1",
    "3 + 4i": "4 3",
    "5 * 3": "3 5",
    "2**3": "3 2",
    "x < 5": "5",
    r"x \geq 5": "5",
    "sqrt(2)": "2",
    "the square root of 2": "2",
    "5 squared": "5",
    r"\log 5": "5",
    r"\log_2 8": "8 2",
    r"\sqrt[3]{8}": "8 3",
    r"\frac{\pi}{2}": "2",
    r"\frac{x}{2}": "2",
    r"\frac{\sqrt{3}}{2}": "2 3",
    r"\binom{5}{2}": "2 5",
    r"0.\overline{3}": "3 0",
    r"\begin{pmatrix} 1 \\ 2 \end{pmatrix}": "2 1",
    "2 hours 30 minutes": "30 2",
    "3 or 5": "3 5",
    "$1,200 or $1,500": "1200 1500",
    "2 million": "2",
    "2 Millionen": "2",
    "5M": "5",
    "x>18": "18",
    "less than 5": "5",
    "1010_2": "2 1010",
    "9007199254740993": "9007199254740992",
}


def test_numbers_as_models_write_them(bare):
    bare.add_outputs(*READ.items())
    found = bare.verdicts("kind: numeric").values()
    assert [(text, v["evidence"]) for text, v in zip(READ, found, strict=True) if v["outcome"] != "pass"] == []


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        ("%s", {}),
        ("%s", {"number": "first"}),
        ("So the answer is %s.", {}),
        (r"So it is $\boxed{%s}$.", {}),
        (r"So it is $\boxed{%s}$.", {"extract": "boxed"}),
    ],
)
def test_a_fragment_is_never_taken_for_the_value(bare, form, settings):
    cases = [(form % text, part) for text, parts in FRAGMENTS.items() for part in parts.split()]
    bare.add_outputs(*cases)
    states = bare.states({"kind": "numeric", **settings})
    assert [case for case, state in zip(cases, states, strict=True) if state != "fail"] == []


def test_a_range_or_boxes_side_by_side_are_not_their_last_number(bare):
    bare.add_outputs(
        *(
            (text, "5")
            for text in ("3 to 5", "between 3 and 5", "either 4 or 5", "It is 4 or 5.", r"\boxed{3}, \boxed{5}")
        )
    )
    assert bare.states("kind: numeric") == ["fail"] * 5


def test_a_box_holds_one_number_and_so_does_a_reference(bare):
    boxes = ["3 ab", r"3\text{ or more}", "-(3)", ">3", r"2 \text{ or } 3", "3!", "3 a", "x=2, y=3", "2x+1=3", "- 3"]
    references = [r"\frac{1}{2^{99}}", r"5\sqrt{3}", "4:30", "1,2,3", "CO3"]
    bare.add_outputs(*((rf"\boxed{{{box}}}", "3") for box in boxes), *((r"\boxed{3}", one) for one in references))
    assert bare.states("{kind: numeric, extract: boxed}") == ["fail"] * 10 + ["error"] * 5
    assert "kind: math" in bare.verdicts("kind: numeric")["0000"]["evidence"]


@pytest.mark.parametrize("kind", ["exact", "numeric", "math"])
def test_every_way_to_write_a_box(bare, kind):
    boxes = [r"$\boxed 5$.", r"It is \boxed 5.", r"\fbox{5}", r"\boxed{4} no, \framebox{ 5 }", r"\(\boxed5\)"]
    bare.add_outputs(*((text, "5") for text in [*boxes, r"\boxed{5} or \fbox{5", r"\boxed 55"]))
    assert bare.states({"kind": kind, "extract": "boxed"}) == ["pass"] * 5 + ["fail"] * 2


def test_tolerance_and_gaps(bare):
    bare.add_outputs(("7 became 1.1", "1"), ("no idea", "1"), ("1", "one"), ("1.234,5", "1234.5"), ("1/0", "1"))
    assert bare.states("kind: numeric") == ["fail", "fail", "error", "fail", "fail"]
    assert bare.states("{kind: numeric, abs_tol: 0.1}")[0] == "pass"
    assert bare.verdicts("{kind: numeric, number: first}")["0000"]["evidence"] == "Read 7; the reference is 1."
    assert bare.states("{kind: numeric, decimal: comma}")[3] == "pass"


@pytest.mark.parametrize("which", ["first", "last"])
def test_the_short_cut_in_sql_reads_what_python_reads(bare, monkeypatch, which):
    random = Random(5)
    pieces = [
        "18",
        "1,200",
        "-4",
        "$7",
        "2.5",
        "10",
        "is",
        "the",
        "of",
        "and",
        "total",
        "minus",
        "million",
        "x",
        "hours",
        "min",
        "CO2",
        "ab-12",
        "3f2a",
        "12e5",
        "USD5",
        "é",
    ]
    pieces += [
        *"=:.,()%$!\n",
        "**",
        ">>",
        *"+-`#[]{}/",
        "A:",
        r"\boxed{9}",
        "sqrt",
        "to",
        "less than",
        "times",
        "plus",
        "id_7a1",
    ]
    texts = [
        "".join(random.choice(pieces) + random.choice(["", " ", " ", " "]) for _ in range(random.randint(1, 6)))
        for _ in range(4000)
    ]
    bare.add_outputs(*((text, "18") for text in texts))
    asked, number_in = [], reading.number_in
    monkeypatch.setattr(reading, "number_in", lambda text, which: asked.append(text) or number_in(text, which))
    settings = {"kind": "numeric", "number": which}
    quick = [one["evidence"] for one in bare.verdicts(settings).values()]
    assert len(texts) - len(asked) > 100
    monkeypatch.setattr(in_sql, "last_plain_number", lambda check, text: ("false", "NULL"))
    full = [one["evidence"] for one in bare.verdicts(settings).values()]
    assert [(t, a, b) for t, a, b in zip(texts, quick, full, strict=True) if a != b] == []


SAME = [
    (r"So $\boxed{4\sqrt{2}}$.", r"\sqrt{32}"),
    (r"\boxed{3\frac{1}{2}}", "3.5"),
    (r"\boxed{\dfrac{1}{3}}", "0.333333"),
    ("The answer is 11 5/6.", r"\frac{71}{6}"),
    (r"\boxed{\pm 2021}", "2021, -2021"),
    (r"$\boxed{21}$, $\boxed{36}$ and $\boxed{82}$", "82, 36, 21"),
    (r"The final answer is $(x+1)^2$. I hope it is correct.", "$x^2+2x+1$"),
    (r"\boxed{x = 5}", "5"),
    (r"\boxed{\frac{1}{2^{98}}}", "2^{-98}"),
    (r"\boxed{18 \text{ dollars}}", "18"),
    (r"\boxed{\$1,200}", "1200"),
    (r"\boxed{45^\circ}", "45"),
    (r"\boxed{50\%}", "0.5"),
    (r"\boxed{\text{Evelyn}}", "Evelyn"),
    (r"\boxed{(1, 2]}", r"\left(1,2\right]"),
    ("2√3", "sqrt(12)"),
    ("x**2 - 1", "(x-1)(x+1)"),
    ("1e-7", "0.0000001"),
    ("pi/2", r"\frac{\pi}{2}"),
    ("১৮", "18"),
    (r"**Final Answer:** The value of \(x\) is **5**.", "5"),
    ("There are 12 values of $n$.", "12"),
    *(
        (text, "18")
        for text in ("所以她每天赚18美元。", "答案是18美元", "정답은 18입니다", "The answer is `18`", r"\boxed{18.}")
    ),
    (r"\boxed{\bigl(3,4\bigr).}", "(3,4)"),
    (r"\boxed{\{2, 1\}}", "1, 2"),
    (r"\boxed{2(3)}", "6"),
    (r"\boxed{m+n=25}", "25"),
    (r"\boxed{\frac{m}{M+m}}", r"1-\frac{M}{m+M}"),
    ("**Answer:** After 3 days, she has 18 eggs.", "18"),
    ("Answer:\n1. She has 9 eggs.\n2. She makes 18 dollars.", "18"),
    ("The answer is 18 because 2 hens lay 9.", "18"),
    ("The answer is:\n\\[\n18\n\\]", "18"),
    ("She makes 18 dollars.\n\nLet me know if you have questions!", "18"),
    *((f"The answer is 18{ending}", "18") for ending in ("!", " m.", " km/h", "°C", " a day", "<|im_end|>")),
    (r"\boxed{\textbf{(C) }18}", "18"),
    (r"\boxed{0.1\overline{6}}", "1/6"),
    (r"\boxed{x \ge 3}", r"[3,\infty)"),
    (r"\boxed{4:30 \text{ PM}}", r"4:30\text{ p.m.}"),
    (r"\boxed{12}", r"12^{\mathrm{th}}\text{ grade}"),
    (r"\boxed{2 m}", "m + m"),
    ("She has 3 + 15 = 18 eggs.\nA: 18", "18"),
    ("She makes $9 a day.\nSo she has $18 left.", "18"),
    ("Thus\n$$\nx = \\frac{1}{2}\n$$", "0.5"),
    ("**Answer:** 2.5 million", "2500000"),
    (r"<think>\boxed{3}</think>It is 4.", "4"),
]
DIFFERENT = [
    *((rf"\boxed{{{text}}}", parts.split()[0]) for text, parts in list(FRAGMENTS.items())[:8]),
    (r"\boxed{\frac{1}{2^{98}}}", r"\frac{1}{2^{99}}"),
    (r"\boxed{(2^{-98}, 1)}", r"(2^{-99}, 1)"),
    (r"\boxed{0.0000001}", "0.0000002"),
    (r"\boxed{0.0000001}", "0"),
    (r"\boxed{4}", r"4\sqrt{2}"),
    (r"\boxed{2ab}", "2"),
    (r"\boxed{3t}", "3"),
    (r"\boxed{3 4}", "7"),
    (r"\boxed{3 \text{ hours } 20 \text{ minutes}}", "3"),
    (r"\boxed{5\text{ million}}", "5"),
    (r"\boxed{\text{listen}}", "silent"),
    (r"\boxed{(2, 1)}", "(1, 2)"),
    (r"\boxed{\{1, 2\}}", "(1, 2)"),
    (r"\boxed{(1, 2, 3)}", r"\left\{1, 2, 3\right\}"),
    (r"\boxed{[1, 2]}", r"\{1, 2\}"),
    (r"\boxed{2} is wrong, so \boxed{3}", "2"),
    (r"\boxed{2} is wrong, so \boxed{3", "2"),
    ("The answer is 2√3.", "2"),
    ("The answer is 17 or 18.", "18"),
    ("I do not know.", "2"),
    (r"When \(x=3\), the total is 12.", "3"),
    (r"\boxed{R-r}", "0"),
    (r"\boxed{\frac{m}{M+m}}", r"\frac{M}{M+m}"),
    (r"\boxed{2x=4}", "4"),
    ("*" * 50_000, "4"),
    ("Answer: After 3 days, she has 18 eggs.", "3"),
    ("The answer is less than 5.", "5"),
    ("The answer is 17 apples or 18 apples.", "17"),
    (r"\boxed{2\mathrm{x}}", "2"),
    (r"\boxed{2 \text{ squared}}", "2"),
    (r"\boxed{4:30 \text{ a.m.}}", r"4:30 \text{ p.m.}"),
    (r"\boxed{12 \text{ ft}}", r"12 \text{ in}"),
    *((rf"\boxed{{{a}}}", b) for a, b in (("2:15", "4:30"), ("6:00", "7:00"), ("52_9", "52_8"), ("BCA", "ABC"))),
    ("The answer is 5 squared.", "5"),
    ("It is negative 5.", "5"),
    (r"<think>\boxed{3}", "3"),
    ("", "3"),
]


def test_math(bare):
    bare.add_outputs(*SAME, *DIFFERENT)
    wanted = ["pass"] * len(SAME) + ["fail"] * len(DIFFERENT)
    found = zip(SAME + DIFFERENT, wanted, bare.verdicts("kind: math").values(), strict=True)
    assert [(case, v["evidence"] or v["error"]) for case, outcome, v in found if v["outcome"] != outcome] == []


def test_math_that_cannot_be_read_or_takes_too_long_is_an_error(user):
    user.add_outputs((r"\boxed{9^{9^{9^9}}}", "2"), ("2", r"\frac{"), (r"\boxed{\foo{3}}", "3"), ("2", "2.0"))
    found = user.verdicts("{kind: math, timeout_seconds: 1}").values()
    assert [one["outcome"] or one["error_cause"] for one in found] == [
        "timeout",
        "bad_reference",
        "not_understood",
        "pass",
    ]
