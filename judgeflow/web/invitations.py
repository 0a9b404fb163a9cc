"""Colleagues' links. Only a hash of each is kept, on the machine that runs the app."""

import secrets
from hashlib import sha256

from pydantic import TypeAdapter, ValidationError

from judgeflow.clock import now
from judgeflow.engine.selection import Selection, select
from judgeflow.errors import JudgeflowError, suggest, writing_to
from judgeflow.labels.names import Names, person
from judgeflow.labels.queues import Wanted, criteria_named
from judgeflow.labels.samples import find_sample
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.names import DEFAULT_CRITERION, REVIEW_PORT
from judgeflow.schemas.options import InviteOptions
from judgeflow.schemas.results import Invited
from judgeflow.schemas.rows import SampleRow
from judgeflow.store.atomic import replace_file
from judgeflow.store.labels import read_annotators
from judgeflow.store.snapshot import Snapshot
from judgeflow.web.links import address

_FILE = TypeAdapter(dict[str, Invited])


class Invitations:
    def __init__(self, workspace: Workspace) -> None:
        self._locks, self._path = workspace.store.locks, workspace.store.local_folder("review") / "invitations.json"

    def read(self) -> dict[str, Invited]:
        """By the hash of each one's token. It is read for each request, so that revoking needs no restart."""
        try:
            return _FILE.validate_json(self._path.read_bytes()) if self._path.exists() else {}
        except ValidationError:
            raise JudgeflowError(f"{self._path} is damaged. Delete it, and invite people again.") from None

    def find(self, token: str) -> Invited | None:
        return self.read().get(_hash(token))

    def add(self, invited: Invited) -> str:
        """Returns its token."""
        token = secrets.token_urlsafe(24)
        with self._locks.making_token():
            others = {key: one for key, one in self.read().items() if person(one.name) != person(invited.name)}
            self._write(others | {_hash(token): invited})
        return token

    def revoke(self, name: str) -> Invited:
        with self._locks.making_token():
            found = self.read()
            key = next((key for key, one in found.items() if person(one.name) == person(name)), None)
            if key is None:
                names = [one.name for one in found.values()]
                raise JudgeflowError(f'"{name}" has no invitation. {suggest(name, names)}')
            revoked = found.pop(key)
            self._write(found)
        return revoked

    def _write(self, found: dict[str, Invited]) -> None:
        with writing_to(self._path):
            replace_file(self._path, _FILE.dump_json(found, indent=2))


def invite(workspace: Workspace, options: InviteOptions) -> Invited:
    with workspace.snapshot() as snapshot:
        if options.sample:
            find_sample(snapshot, options.sample)
        if options.dataset:
            select(snapshot, Selection(dataset=options.dataset, sample=1), "")  # refuses one that does not exist
        name = Names(read_annotators(snapshot)).of(" ".join(options.name.split()))
    invited = Invited.model_validate(
        vars(options) | {"name": name, "criteria": criteria_named(workspace, options.criteria), "invited_at": now()}
    )
    origin = workspace.config.review_url or f"http://127.0.0.1:{REVIEW_PORT}"
    return invited.model_copy(update={"url": origin + address("/", token=Invitations(workspace).add(invited))})


def queues_of(snapshot: Snapshot, invited: Invited) -> list[Wanted]:
    """All that a labeller's link reaches, the newest sample first."""

    def criteria(otherwise: str) -> tuple[str, ...]:
        return () if invited.notes else tuple(invited.criteria or [otherwise])

    if invited.dataset:
        return [Wanted(criteria(DEFAULT_CRITERION), dataset=invited.dataset)]
    samples = (one for one in reversed(snapshot.read(SampleRow)) if invited.sample in (None, one.sample))
    return [Wanted(criteria(one.criterion), sample=one.sample) for one in samples]


def _hash(token: str) -> str:
    return sha256(token.encode(errors="replace")).hexdigest()
