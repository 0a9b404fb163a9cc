from support.user import planted


def splits(user):
    return {row["trace_id"]: row["split"] for row in user.sql("select trace_id, split from labels")}


def test_reference_assignment(user):
    user.write("judgeflow.yaml", "split: {salt: s}")
    outcomes = {f"t{i}": "fail" if i <= 3 else "pass" for i in range(1, 11)}
    user.ingest([planted(*pair) for pair in outcomes.items()])
    user.label(outcomes)
    user.run("split")
    expected = {"test": (2, 5, 7, 8), "dev": (3, 4, 9, 10), "train": (1, 6)}
    assert splits(user) == {f"t{i}": split for split, numbers in expected.items() for i in numbers}


def test_new_labels_corrections_and_shares_move_no_trace(user):
    outcomes = user.add_labelled(30, 10)
    user.run("split")
    before = splits(user)
    user.label(dict.fromkeys(outcomes, "fail"))
    user.write("judgeflow.yaml", "split: {train: 0.2, dev: 0.4, test: 0.4, salt: other}")
    user.add_labelled(10, 10, prefix="u")
    assert user.json("split")["assigned"] == 20
    assert before.items() <= splits(user).items()


def test_groups_and_duplicates_stay_together_across_batches(user):
    for batch in "ab":
        grouped = [{**planted(f"g{i % 6}-{batch}{i}", "pass"), "group": f"g{i % 6}"} for i in range(24)]
        copies = [{**planted(f"d{i % 6}", "pass"), "trace_id": f"d{i % 6}-{batch}{i}", "n": i} for i in range(24)]
        user.ingest(grouped + copies)
        user.label({trace["trace_id"]: "pass" for trace in grouped + copies})
        user.run("split")
    assert user.column("select count(distinct split) from labels group by trace_id[:2]") == [1] * 12
    assert set(splits(user).values()) == {"train", "dev", "test"}


def test_shares_outside_the_ranges_are_refused(user):
    user.write("judgeflow.yaml", "split: {train: 0.5, dev: 0.25, test: 0.25}")
    assert 'judgeflow.yaml: split.train is "0.5"' in user.refused("split")
    user.write("judgeflow.yaml", "split: {train: 0.2, dev: 0.45, test: 0.45}")
    assert "add up to 1.1" in user.refused("split")
