"""The criteria of OpenAI's Evals API, as grader files."""

import json

OPERANDS = {"input": "{{ sample.output_text }}", "reference": "{{item.gold}}"}
SOURCE = "def grade(sample, item):\n    return min(1, len(sample['output_text']) / len(item['gold']))"


def check(operation):
    return {"type": "string_check", "name": operation, "operation": operation, **OPERANDS}


def convert(user, criteria, options=""):
    return user.json(f"convert {options}", user.write("eval.json", json.dumps({"testing_criteria": criteria})))


def test_checks_give_the_same_answers(user):
    user.ingest(
        [{"trace_id": str(i), "output": text, "gold": "Yes"} for i, text in enumerate(["Yes", "Yes!", "yes", "N"])],
        "--map reference=gold",
    )
    python = {"type": "python", "name": "Own code", "source": SOURCE, "pass_threshold": 1}
    fuzzy = {
        "type": "text_similarity",
        "name": "near",
        "evaluation_metric": "fuzzy_match",
        "pass_threshold": 0.8,
        **OPERANDS,
    }
    multi = {
        "type": "multi",
        "name": "mix",
        "graders": {"a": check("eq"), "b": check("like")},
        "calculate_output": "(a + 3 * b) / 4",
    }
    convert(user, [*map(check, ["eq", "neq", "like", "ilike"]), python, fuzzy, multi], "--map reference=gold")
    expected = {
        "eq": "PFFF",
        "neq": "FPPP",
        "like": "PPFF",
        "ilike": "PPPF",
        "own-code": "PPPF",
        "near": "PPFF",
        "mix": "PPFF",
        "eval": "FFFF",
    }
    for name, letters in expected.items():
        assert "".join(state[0].upper() for state in user.states(user.read(f"graders/{name}.yaml"), name)) == letters


def test_what_has_no_equal_is_named(user):
    formula = {"type": "multi", "name": "least", "graders": {"a": check("eq")}, "calculate_output": "min(a, 0.5)"}
    mixed = {**check("eq"), "name": "mixed", "reference": "Answer: {{item.gold}}"}
    result = convert(user, [formula, mixed, {"type": "endpoint"}, {"type": "string_check"}])
    assert result["graders"] == ["least-a"]
    assert [note.partition(":")[0] for note in result["not_carried"]] == [
        "least",
        "mixed",
        "endpoint",
        "string-check",
        "The eval as a whole",
    ]
    user.write("graders/least-a.yaml", "kind: exact")
    assert "nothing was written" in user.refused("convert eval.json")
