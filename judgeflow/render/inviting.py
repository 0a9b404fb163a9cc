"""Colleagues' links to the review app."""

from collections.abc import Sequence

from judgeflow.render.terminal import Block, Unfolded, bold, next_step, table
from judgeflow.schemas.results import Invited


def invited(result: Invited) -> list[Block]:
    blocks: list[Block] = [
        bold(f"The link of {result.name}, as {result.role}, reaches {_reach(result)}."),
        Unfolded(result.url or ""),
        "It is shown only this once, and works while `judgeflow review` runs.",
    ]
    if not (result.url or "").startswith("https:"):
        blocks.append("For a link that works from another machine, first set `review_url` in judgeflow.yaml.")
    return blocks


def invitations(found: Sequence[Invited]) -> list[Block]:
    if not found:
        return ["Nobody has been invited.", *next_step("judgeflow invite NAME")]
    rows = [(one.name, one.role, _reach(one), f"{one.invited_at:%Y-%m-%d}") for one in found]
    return [table(("name", "role", "reaches", "invited"), rows)]


def revoked(result: Invited) -> list[Block]:
    return [bold(f"The link of {result.name} no longer works. Their labels stay.")]


def _reach(one: Invited) -> str:
    if one.role == "engineer":
        return "every trace and verdict"
    queue = f"sample {one.sample}" if one.sample else f"dataset {one.dataset}" if one.dataset else "every drawn sample"
    asked = "notes" if one.notes else ", ".join(one.criteria)
    return f"{queue}, for {asked}" if asked else queue
