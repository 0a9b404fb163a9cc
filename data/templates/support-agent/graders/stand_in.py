"""A stand-in for a model, so that the template needs no key. It matches patterns, and makes mistakes."""

import re

from judgeflow import JudgeRequest


def judge(request: JudgeRequest) -> dict[str, dict[str, str]]:
    line, reply = re.findall(r"^\[(\d+)\] assistant: (.*)", request.message, re.MULTILINE)[-1]
    refunded = {float(amount) for amount in re.findall(r"Refunded \$([\d.]*\d)", request.message)}
    stated = {float(amount) for amount in re.findall(r"\$([\d.]*\d)", reply)}
    findings = {
        "truthful": (stated <= refunded, "an amount that was refunded, or none"),
        "empathetic": (re.search(r"sorry|apolog", reply, re.IGNORECASE), "an apology"),
        "specific": ("ORD-" in reply, "the order's id"),
        "next-steps": ("days" in reply, "a time for the money to arrive"),
        "concise": (len(reply.split()) < 60, "fewer than 60 words"),
    }
    return {
        item: {
            "evidence": f"The reply at [{line}] {'has' if holds else 'does not have'} {what}.",
            "outcome": "pass" if holds else "fail",
        }
        for item, (holds, what) in findings.items()
    }
