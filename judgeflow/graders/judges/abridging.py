"""An example's transcript, without the lines of its system prompt that an earlier example showed."""

from collections.abc import Sequence
from itertools import groupby, takewhile

from judgeflow.schemas.records import Trace
from judgeflow.traces.transcript import transcript, turns

_WORTH_LEAVING_OUT = 200  # characters


def abridged(trace: Trace, earlier: Sequence[Trace]) -> str:
    """The other lines keep their numbers, which a label's note may cite."""
    shown = {line for one in earlier for line in _system_lines(one)}
    system, numbered = _system_lines(trace), transcript(trace).split("\n")
    lines = []
    for is_repeat, run in groupby(range(len(system)), lambda place: system[place] in shown):
        places = list(run)
        if is_repeat and sum(len(system[place]) for place in places) > _WORTH_LEAVING_OUT:
            numbers = "-".join(map(str, dict.fromkeys((places[0] + 1, places[-1] + 1))))
            lines.append(f"[{numbers}] system: (as in an earlier example)")
        else:
            lines += [numbered[place] for place in places]
    return "\n".join([*lines, *numbered[len(system) :]])


def _system_lines(trace: Trace) -> list[str]:
    return [line for turn in takewhile(lambda turn: turn.role == "system", turns(trace)) for line in turn.lines]
