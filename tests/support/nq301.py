"""NQ301: answers labelled by people (Kamalloo et al., ACL 2023), with GPT-4's recorded verdicts."""

FIELDS = "--map trace_id=item_id --map input=question --map output=answer --map reference=gold_answers"


def load(user, data):
    items = data / "nq301" / "items.jsonl"
    user.run(f"ingest {FIELDS} --map group=question_id", items)
    user.run("labels import --map trace_id=item_id --map outcome=human", items)
    return items
