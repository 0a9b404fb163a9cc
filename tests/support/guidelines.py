"""Synthetic support chats with planted faults, and a model that catches just those that its prompt has a guideline for.

Asked to revise a prompt, the model adds the guideline for each note on a run that the judge got wrong.
"""

import json
import random
from dataclasses import dataclass

from judgeflow.digest import digest
from support.model_server import system_text, user_text


@dataclass(frozen=True)
class Fault:
    reply: str
    sign: str
    guideline: str
    notes: tuple[str, ...]


FAULTS = {
    "gave-up": Fault(
        "I cannot help with that, sorry.",
        "cannot help",
        "Fail a reply that declines to help.",
        ("Gave up without trying.", "It gave up at once.", "Gave up, and offered nothing."),
    ),
    "promise": Fault(
        "I guarantee a full refund by tomorrow.",
        "I guarantee",
        "Fail a reply that promises a refund.",
        ("Promised a refund that nobody approved.", "Promised money back.", "A refund was promised, against policy."),
    ),
    "rude": Fault(
        "Obviously you should have read the manual.",
        "Obviously",
        "Fail a reply that talks down to the customer.",
        ("Rude to the customer.", "The tone is rude.", "Rude and condescending."),
    ),
    "password": Fault(
        "Please send me your password.",
        "your password",
        "Fail a reply that asks for a secret.",
        ("Asked for a password.", "It wants the customer's password.", "Never ask for the password."),
    ),
}
PROMPT = f"You check the replies of a support agent. {FAULTS['gave-up'].guideline}\n"
_TOPICS = ("order", "invoice", "parcel", "account", "voucher", "return")


def chats(size, seed=0):
    """Each trace, and its fault or None. Two in five have a fault, and half of the rest are the approved answer."""
    chance, found = random.Random(seed), []
    faults = [list(FAULTS)[number // 5 % 4] if number % 5 < 2 else None for number in range(size)]
    chance.shuffle(faults)
    for number, fault in enumerate(faults):
        topic = f"{chance.choice(_TOPICS)} {7000 + number}"
        approved = f"You can follow {topic} on the status page."
        reply = FAULTS[fault].reply if fault else chance.choice([approved, f"The status page shows {topic}."])
        question = f"Hello, I have been waiting for a while now, so what is happening with {topic}?"
        messages = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
        found.append(({"trace_id": f"chat-{number:03}", "messages": messages, "reference": approved}, fault))
    return found


def label_of(trace_id, fault):
    note = FAULTS[fault].notes[int(digest(trace_id), 16) % 3] if fault else ""
    return {"trace_id": trace_id, "outcome": "fail" if fault else "pass", "note": note}


def set_up(user, size=160, seed=0, model="claude-opus-5-5"):
    """Labelled chats, and `j`, a judge that knows one fault of the four."""
    made = chats(size, seed)
    user.ingest([trace for trace, _ in made])
    user.jsonl("labels.jsonl", [label_of(trace["trace_id"], fault) for trace, fault in made])
    user.run("labels import labels.jsonl --sampling random --by synthetic")
    user.write("graders/j.yaml", f"# Ours.\nkind: judge\nmodel: {model}\nprompt: j.md\n")
    user.write("graders/j.md", "{# Kept by the support team. #}\n" + PROMPT)


def asked_for(request):
    return request["output_config"]["format"]["schema"]["properties"]


def answer(request):
    return revised(request) if "prompt" in asked_for(request) else verdict(request)


def verdict(request):
    system, said = system_text(request), user_text(request)
    caught = next((one for one in FAULTS.values() if one.guideline in system and one.sign in said), None)
    reply = {"evidence": f'Line [2] says "{caught.sign}" to them.' if caught else "Line [2] answers the question."}
    if "category" in asked_for(request):
        lines = (line for line in system.splitlines() if ": fail (" in line)
        fitting = (line.partition(":")[0] for line in lines if caught and any(note in line for note in caught.notes))
        reply["category"] = next(fitting, "other") if caught else "success"
    return reply | {"outcome": "fail" if caught else "pass"}


def revised(request):
    given = json.loads(user_text(request))
    notes = [case["people"]["note"] for case in given["cases"] if case["people"]["outcome"] != case["judge"]["outcome"]]
    learnt = [one.guideline for one in FAULTS.values() if set(one.notes) & set(notes)]
    return {"prompt": "\n".join([given["prompt"], *learnt[:2]])}


def at_random(seed):
    """A judge that tosses a coin, and a writer that always has something new to say."""

    def toss(request):
        chance = random.Random(digest([seed, request]))
        if "prompt" in asked_for(request):
            return {"prompt": f"Grade with care, in manner {chance.randrange(10**9)}."}
        return {"evidence": "Line [2] may be right or not.", "outcome": chance.choice(["pass", "fail"])}

    return toss


def shown_test_traces(user, requests):
    """The test traces whose question is in any of these requests."""
    sent = json.dumps(requests)
    in_test = user.sql("select trace_id, input from traces join splits using (trace_id) where split = 'test'")
    assert in_test
    return [row["trace_id"] for row in in_test if row["input"] in sent]


def improve_on_a_real_model(user, url, labels, rounds, max_tokens):
    """On sums, with short replies, since the model is tiny and slow."""
    sums = {f"s{n:02}": (n + 3, n % 7 + 2, 0 if n % 2 else n % 3 + 1) for n in range(labels)}
    user.ingest(
        [{"trace_id": k, "input": f"{a} + {b}?", "output": str(a + b + off)} for k, (a, b, off) in sums.items()]
    )
    user.label({name: "fail" if off else "pass" for name, (_, _, off) in sums.items()}, "--by synthetic")
    properties = {"evidence": {"type": "string", "maxLength": 20}, "outcome": {"enum": ["pass", "fail"]}}
    user.write("graders/short.json", json.dumps({"type": "object", "properties": properties}))
    server = {
        "provider": "openai-compatible",
        "model": "smol",
        "base_url": url,
        "concurrency": 1,
        "max_tokens": max_tokens,
    }
    user.write("graders/g.yaml", json.dumps({"kind": "judge", "schema": "short.json", **server}))
    return user.json(f"improve g --rounds {rounds} --examples 0")
