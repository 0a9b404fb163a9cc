"""Trajectories in the Agent Trajectory Interchange Format."""

from collections.abc import Iterator, Sequence

from judgeflow.digest import digest
from judgeflow.exchange.importers.base import Importer, Record, each_record, tool_call, tool_result, without_gaps
from judgeflow.exchange.reading.files import File

_ROLES = {"agent": "assistant"}
_SUBAGENT_ROLES = {"agent": "subagent", "user": "subagent task", "system": "subagent system"}


class Atif(Importer):
    def recognises(self, first: Sequence[Record]) -> bool:
        return str(first[0].get("schema_version")).upper().startswith("ATIF") and "steps" in first[0]

    def read(self, files: Sequence[File]) -> Iterator[Record]:
        for trajectory in each_record(files):
            agent, steps = trajectory.get("agent") or {}, trajectory["steps"]
            yield without_gaps(
                trace_id=trajectory.get("trajectory_id") or trajectory.get("session_id") or digest(steps),
                group=trajectory.get("session_id"),
                time=next((step["timestamp"] for step in steps if step.get("timestamp")), None),
                messages=list(_messages(trajectory, _ROLES)),
                agent=agent.get("name"),
                agent_version=agent.get("version"),
                model=agent.get("model_name"),
                **{key: trajectory.get(key) for key in ("final_metrics", "continued_trajectory_ref", "notes", "extra")},
            )


def _messages(trajectory: Record, roles: dict[str, str]) -> Iterator[Record]:
    """A subagent's run stands before the result that refers to it, or else at the end."""
    inner = {one.get("trajectory_id") or n: one for n, one in enumerate(trajectory.get("subagent_trajectories") or ())}
    for step in trajectory["steps"]:
        calls = [
            tool_call(c.get("tool_call_id"), c.get("function_name"), c.get("arguments"))
            for c in step.get("tool_calls") or ()
        ]
        extras = without_gaps(tool_calls=calls, reasoning_content=step.get("reasoning_content"))
        yield {"role": roles.get(step["source"], step["source"]), "content": step.get("message") or "", **extras}
        for result in (step.get("observation") or {}).get("results") or ():
            for reference in result.get("subagent_trajectory_ref") or ():
                if subagent := inner.pop(reference.get("trajectory_id"), None):
                    yield from _messages(subagent, _SUBAGENT_ROLES)
            yield tool_result(result.get("source_call_id"), result.get("content"))
    for subagent in inner.values():
        yield from _messages(subagent, _SUBAGENT_ROLES)
