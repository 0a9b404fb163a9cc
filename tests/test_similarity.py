"""Similarity metrics."""

from importlib.util import find_spec

import pytest

FRIDAY = "The meeting was moved to Friday."


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        # "the cat sat on the mat" against "the cat sat on a mat": 5 of 6 words, 3 of 5 pairs, and so on.
        ("rouge_1", 5 / 6),
        ("rouge_2", 3 / 5),
        ("rouge_3", 2 / 4),
        ("rouge_4", 1 / 3),
        ("rouge_5", 0),
        ("rouge-L", 5 / 6),
        ("bleu", (5 / 6 * 3 / 5 * 2 / 4 * 1 / 3) ** 0.25),
        ("gleu", 11 / 18),
        ("meteor", 5 / 6 * (1 - 0.5 * (3 / 5) ** 3)),
        ("fuzzy", 2 * 19 / 42),
    ],
)
def test_scores(bare, metric, score):
    same = "会議は金曜日に変更されました"
    bare.add_outputs(("the cat sat on the mat", ["dogs", "the cat sat on a mat"]), (same, same), ("", "x"))
    near, equal, empty = bare.verdicts({"kind": "similarity", "metric": metric, "threshold": 0.99}).values()
    assert near["score"] == pytest.approx(score, abs=1e-5)
    assert (near["outcome"], equal["outcome"], empty["score"]) == ("fail", "pass", 0)


@pytest.mark.skipif(not find_spec("onnxruntime"), reason="the embeddings extra is not installed")
def test_the_wrong_day_outscores_the_right_paraphrase(bare, model_hub):
    outputs = ["They rescheduled the meeting for Friday.", "The meeting was not moved to Friday."]
    bare.add_outputs(*((text, FRIDAY) for text in [*outputs, "The meeting was moved to Monday.", FRIDAY * 200]))
    scores = [v["score"] for v in bare.verdicts("{kind: similarity, metric: cosine, threshold: 0.8}").values()]
    assert scores[:3] == pytest.approx([0.810, 0.806, 0.896], abs=0.001)
    assert 0 < scores[3] < 1


@pytest.mark.skipif(not find_spec("bert_score"), reason="the bertscore extra is not installed")
def test_bertscore(bare, model_hub):
    bare.add_outputs((FRIDAY, FRIDAY), ("Bananas ripen.", FRIDAY))
    assert bare.states("{kind: similarity, metric: bertscore, model: distilbert-base-uncased, threshold: 0.9}") == [
        "pass",
        "fail",
    ]


def test_calibrate_suggests_a_threshold_from_dev_alone(user):
    outputs = {f"t{i:03}": "a b c d" if i % 2 else "a b x y" for i in range(100)}
    user.ingest([{"trace_id": k, "input": k, "output": text, "reference": "a b c e"} for k, text in outputs.items()])
    user.label({k: "pass" if text.endswith("d") else "fail" for k, text in outputs.items()})
    user.write("graders/g.yaml", "{kind: similarity, metric: rouge_1, threshold: 0.1}")
    assert user.json("calibrate g")["suggested_threshold"] == {"value": 0.6, "tpr": 1, "tnr": 1}
    assert user.json("certify g")["suggested_threshold"] is None
    assert user.status("g")["needs_trust"]
