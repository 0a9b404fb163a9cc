"""The project's deployments on a Prefect server, which other projects may share."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas import filters
from prefect.client.schemas.objects import StateType
from prefect.events import DeploymentEventTrigger, emit_event
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Interval
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from judgeflow import flows
from judgeflow.clock import now
from judgeflow.digest import digest
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import parse_duration
from judgeflow.schemas.project import ANCHOR, Schedule
from judgeflow.serve.changes import GraderChange

CHANGE_EVENT = "judgeflow.grader.changed"
_BLOCKING: dict[str, Any] = {"_sync": True}  # or in a notebook's event loop Prefect returns a coroutine
_ON_DEMAND = ("split", "grade", "calibrate", "certify", "revalidate", "drift", "maintain")


class Deployments:
    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._project = str(workspace.root)
        self._runner = runner
        self._id = f"{''.join(c if c.isalnum() else '-' for c in workspace.root.name)}-{digest(self._project, 6)}"
        self._scheduled: dict[str, tuple[Schedule, UUID]] = {}
        self._fixed = [self._add(name, self._id) for name in _ON_DEMAND]
        trigger = DeploymentEventTrigger(
            expect={CHANGE_EVENT},
            match={"judgeflow.project": self._id, "judgeflow.revalidate": "True"},
            parameters={"grader": "{{ event.resource['prefect.resource.name'] }}"},
        )
        self._fixed.append(self._add("on_change", self._id, triggers=[trigger]))

    def set_schedules(self, schedules: Sequence[Schedule]) -> None:
        old, self._scheduled = self._scheduled, {}
        for one in schedules:
            is_same = one.title in old and old[one.title][0] == one
            self._scheduled[one.title] = old[one.title] if is_same else (one, self._add_scheduled(one))
        wanted = self._ids()
        with get_client(sync_client=True) as client:
            ours = filters.DeploymentFilter(tags=filters.DeploymentFilterTags(all_=[self._id]))
            for deployment in client.read_deployments(deployment_filter=ours):
                if deployment.id not in wanted:
                    client.delete_deployment(deployment.id)

    def catch_up(self, last_alive: datetime | None) -> list[str]:
        """After downtime: free the slots of runs that died, and run each schedule that was missed once."""
        missed = [
            t for t, (one, _) in self._scheduled.items() if last_alive and next(one.times_after(last_alive)) <= now()
        ]
        with get_client(sync_client=True) as client:
            for run in self._runs(client, [StateType.RUNNING, StateType.PENDING, StateType.CANCELLING]):
                client.set_flow_run_state(run.id, Crashed(message="judgeflow serve stopped."), force=True)
            for title in missed:
                client.create_flow_run_from_deployment(self._scheduled[title][1])
        self.drop_backlog()
        return missed

    def drop_backlog(self) -> None:
        """Of a schedule's overdue runs, keep one."""
        overdue = defaultdict(list)
        with get_client(sync_client=True) as client:
            for run in self._runs(client, [StateType.SCHEDULED]):
                overdue[run.deployment_id].append(run)
            for runs in overdue.values():
                for run in sorted(runs, key=lambda run: run.expected_start_time)[1:]:
                    client.delete_flow_run(run.id)

    def pause(self) -> None:
        """So that no runs pile up while nothing serves them. The runner would try the deleted deployments too."""
        with get_client(sync_client=True) as client:
            for deployment_id in self._ids():
                with suppress(ObjectNotFound):  # deleted in Prefect's UI
                    client.pause_deployment(deployment_id)

    def announce(self, change: GraderChange, *, revalidate: bool) -> None:
        resource = {
            "prefect.resource.id": f"judgeflow.grader.{self._id}.{change.grader}",
            "prefect.resource.name": change.grader,
            "judgeflow.project": self._id,
            "judgeflow.revalidate": str(revalidate),
        }
        emit_event(CHANGE_EVENT, resource, payload=vars(change))

    def _ids(self) -> set[UUID]:
        return {*self._fixed, *(deployment_id for _, deployment_id in self._scheduled.values())}

    def _runs(self, client: Any, states: list[StateType]) -> list[Any]:
        ids = [deployment_id for _, deployment_id in self._scheduled.values()]
        due = filters.FlowRunFilter(
            deployment_id=filters.FlowRunFilterDeploymentId(any_=ids),
            state=filters.FlowRunFilterState(type=filters.FlowRunFilterStateType(any_=states)),
            expected_start_time=filters.FlowRunFilterExpectedStartTime(before_=now()),
        )
        return list(client.read_flow_runs(flow_run_filter=due)) if ids else []

    def _add_scheduled(self, one: Schedule) -> UUID:
        when = (
            Cron(one.cron, timezone=one.timezone) if one.cron else Interval(parse_duration(one.interval or ""), ANCHOR)
        )
        return self._add(
            "scheduled", f"{self._id}-{one.title}", {"schedule": one.title}, schedules=[when], concurrency_limit=1
        )

    def _add(self, flow: str, name: str, parameters: dict[str, str] | None = None, **options: Any) -> UUID:
        deployment = getattr(flows, flow).to_deployment(
            name,
            parameters={"project": self._project, **(parameters or {})},
            tags=["judgeflow", self._id],
            entrypoint_type=EntrypointType.MODULE_PATH,
            **options,
            **_BLOCKING,
        )
        added: Any = self._runner.add_deployment(deployment, **_BLOCKING)
        return UUID(str(added))
