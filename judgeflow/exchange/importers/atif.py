"""Trajectories in the Agent Trajectory Interchange Format. A trajectory and its continuations are one trace."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import Importer, Record, each_record, grouped, tool_call, without_gaps
from judgeflow.exchange.reading.files import File
from judgeflow.traces.messages.pieces import first
from judgeflow.traces.messages.writing import tool_result, unread

_ROLES = {"agent": "assistant"}
_SUBAGENT_ROLES = {"agent": "subagent", "user": "subagent task", "system": "subagent system"}


class Atif(Importer):
    joins_files = True

    def recognises(self, first: Sequence[Record]) -> bool:
        return str(first[0].get("schema_version")).upper().startswith("ATIF") and "steps" in first[0]

    def read(self, files: Sequence[File]) -> Iterator[Record]:
        subagents = _subagent_files(files)
        own = (one for file in files if _normal(file.name) not in subagents for one in _trajectories(file))
        for _, trajectories in grouped((_session(one), one) for one in own):
            runs = list(_runs(trajectories))
            # Test harnesses give every run the same session id.
            sharing = Counter(name for name, _ in {(_id(run[0]), digest(run[0]["steps"])) for run in runs})
            for run in runs:
                trace_id = _id(run[0])
                yield _trace(
                    f"{trace_id}:{digest(run[0]['steps'], 8)}" if sharing[trace_id] > 1 else trace_id, run, subagents
                )


def _trajectories(file: File) -> Iterator[Record]:
    return (one | {"_path": str(_normal(file.name))} for one in each_record([file]))


def _normal(path: str | Path) -> Path:
    return Path(os.path.normpath(path))


def _beside(trajectory: Record, name: object) -> Path | None:
    return _normal(Path(trajectory["_path"]).parent / str(name)) if name else None


def _subagent_files(files: Sequence[File]) -> dict[Path, File]:
    """Those that a main run leads to. Files that only refer to each other stay traces of their own."""
    if len(files) < 2:
        return {}
    given = {_normal(file.name): file for file in files}
    refers_to = {path: _referred_to(file) & given.keys() for path, file in given.items()}
    newly, reached = given.keys() - set().union(*refers_to.values()), set[Path]()
    while newly := {path for one in newly for path in refers_to[one]} - reached:
        reached |= newly
    return {path: given[path] for path in reached}


def _referred_to(file: File) -> set[Path]:
    return {
        path
        for one in _trajectories(file)
        for step in one["steps"]
        if step["source"] == "agent"  # and not the harness, for its own summaries
        for result in _results(step)
        for reference in result.get("subagent_trajectory_ref") or ()
        if (path := _beside(one, reference.get("trajectory_path")))
    }


def _results(step: Record) -> Any:
    return (step.get("observation") or {}).get("results") or ()


def _id(trajectory: Record) -> Any:
    return trajectory.get("trajectory_id") or trajectory.get("session_id") or digest(trajectory["steps"])


def _session(trajectory: Record) -> str:
    return re.sub(r"(-cont-\d+)+$", "", str(trajectory.get("session_id") or ""))


def _place(trajectory: Record) -> int:
    """In its run, where the first is 0."""
    numbered = ((trajectory.get("agent") or {}).get("extra") or {}).get("continuation_index")
    return int(numbered or bool(re.search(r"-cont-\d+$", str(trajectory.get("session_id")))))


def _runs(trajectories: list[Record]) -> Iterator[list[Record]]:
    named = {_beside(one, one.get("continued_trajectory_ref")) for one in trajectories}
    left = sorted(trajectories, key=lambda one: (_place(one), _opens_with_a_copy(one), Path(one["_path"]) in named))
    while left:
        run = [left.pop(0)]
        while (following := _continuation(run[-1], left)) is not None:
            run.append(left.pop(following))
        yield run


def _opens_with_a_copy(trajectory: Record) -> bool:
    return any(step.get("is_copied_context") for step in trajectory["steps"][:1])


def _continuation(last: Record, left: list[Record]) -> int | None:
    """The file that it names or, since files get renamed, the nearest that follows on in the same agent's session."""
    reference, here = last.get("continued_trajectory_ref"), Path(last["_path"]).parent
    fits = {}
    for number, one in enumerate(left):
        is_named = Path(one["_path"]) == _beside(last, reference)
        follows = _place(one) > _place(last) or (bool(reference) and _opens_with_a_copy(one))
        if is_named or (follows and (one.get("agent") or {}).get("name") == (last.get("agent") or {}).get("name")):
            fits[number] = (is_named, Path(one["_path"]).parent == here, -_place(one), -number)
    is_expected = bool(reference) or not any(one.get("continued_trajectory_ref") for one in left)
    return max(fits, key=fits.__getitem__) if fits and is_expected else None


def _trace(trace_id: str, run: list[Record], subagents: Mapping[Path, File]) -> Record:
    opening, agent = run[0], run[0].get("agent") or {}
    messages = list(_messages(opening, opening["steps"], _ROLES, subagents))
    for part in run[1:]:
        new_steps = [step for step in part["steps"] if not step.get("is_copied_context")]
        messages += _messages(part, new_steps, _ROLES, subagents)
    if _place(opening):
        messages.insert(0, _missing("an earlier file of this run"))
    if reference := run[-1].get("continued_trajectory_ref"):
        messages.append(_missing(reference))
    return without_gaps(
        trace_id=trace_id,
        group=opening.get("session_id"),
        time=next((step["timestamp"] for step in opening["steps"] if step.get("timestamp")), None),
        messages=messages,
        agent=agent.get("name"),
        agent_version=agent.get("version"),
        model=agent.get("model_name"),
        final_metrics=run[-1].get("final_metrics"),
        **{key: opening.get(key) for key in ("continued_trajectory_ref", "notes", "extra")},
    )


def _missing(name: object) -> Record:
    return {"role": "system", "content": [unread({"missing_trajectory": name})]}


def _messages(
    trajectory: Record, steps: list[Record], roles: dict[str, str], files: Mapping[Path, File]
) -> Iterator[Record]:
    """A subagent's run stands before the result that refers to it, or else at the end."""
    inner = {one.get("trajectory_id") or n: one for n, one in enumerate(trajectory.get("subagent_trajectories") or ())}
    embedded = {one.get(key) for one in inner.values() for key in ("trajectory_id", "session_id")} - {None}

    def of_subagent(subagent: Record, but: Path | None = None) -> Iterator[Record]:
        others = {path: file for path, file in files.items() if path != but}  # a damaged log can have a cycle
        yield from _messages({"_path": trajectory["_path"]} | subagent, subagent["steps"], _SUBAGENT_ROLES, others)
        if continuation := subagent.get("continued_trajectory_ref"):
            yield _missing(continuation)

    for step in steps:
        calls = [
            tool_call(c.get("tool_call_id"), c.get("function_name"), c.get("arguments"))
            for c in step.get("tool_calls") or ()
        ]
        extras = without_gaps(tool_calls=calls, reasoning_content=step.get("reasoning_content"))
        yield {"role": roles.get(step["source"], step["source"]), "content": step.get("message") or "", **extras}
        for result in _results(step):
            for reference in result.get("subagent_trajectory_ref") or ():
                path = _beside(trajectory, reference.get("trajectory_path"))
                name = first(reference, "trajectory_path", "trajectory_id", "session_id")
                if subagent := inner.pop(reference.get("trajectory_id"), None):
                    yield from of_subagent(subagent)
                elif step["source"] != "agent" or name in embedded:
                    continue
                elif path and path in files:
                    for subagent in _trajectories(files[path]):
                        yield from of_subagent(subagent, but=path)
                else:
                    yield _missing(name)
            yield tool_result(result.get("source_call_id"), result.get("content"))
    for subagent in inner.values():
        yield from of_subagent(subagent)
