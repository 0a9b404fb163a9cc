"""The methods that look after the store."""

from __future__ import annotations

from typing import TYPE_CHECKING

from judgeflow.api.base import Base, taking, taking_many
from judgeflow.errors import JudgeflowError
from judgeflow.schemas.declaring import Options
from judgeflow.schemas.options import DoctorOptions, ForgetOptions, MoveStoreOptions, PublishFilesOptions

if TYPE_CHECKING:
    from judgeflow.schemas import results


class Keeping(Base):
    @taking_many(ForgetOptions)
    def forget(self, options: ForgetOptions) -> results.Forgotten:
        """Remove traces, and all text about them, from every file of the store. It cannot be undone."""
        from judgeflow.store.erasure import forget
        from judgeflow.tasks.delivering import deliver_recorded
        from judgeflow.trust.pinning import unpin_forgotten
        from judgeflow.trust.publishing import publish

        workspace = self._open()
        deliver_recorded(workspace)
        result = forget(workspace.store, options.trace_ids)
        unpinned = unpin_forgotten(workspace)
        publish(workspace.reread())
        return result.model_copy(update={"unpinned": unpinned})

    @taking(MoveStoreOptions)
    def move_store(self, options: MoveStoreOptions) -> results.StoreMoved:
        """Copy the store to a bucket or back, check the copy, close the old one, and name it in judgeflow.yaml.

        If it is cut short, run it again.
        """
        from judgeflow.tasks.sharing import move

        return move(self._open(), str(options.url))

    @taking(PublishFilesOptions)
    def publish_files(self, options: PublishFilesOptions) -> results.FilesPublished:
        """Put the settings, criteria and graders in the shared store, for Prefect workers that have no checkout."""
        from judgeflow.tasks.sharing import publish_project

        return publish_project(self._open(), options.name)

    def fetch_store(self) -> results.StoreReady:
        """Copy all of a shared store to this machine, so that any DuckDB client can open its catalog."""
        from judgeflow.tasks.sharing import fetch

        return fetch(self._open())

    def reopen_store(self) -> results.StoreReady:
        """Let a store that was moved take writes again. Use it only if the new one is gone for good."""
        from judgeflow.store.moving import reopen

        reopen(self._open().store)
        return self.fetch_store()

    def maintain(self) -> results.Maintained:
        """Apply retention, merge the store's small files, and delete those that nothing reads any more."""
        from judgeflow.flows import watching

        return self._launch(watching.maintain, Options())

    @taking(DoctorOptions)
    def doctor(self, options: DoctorOptions) -> results.Checkup | results.JudgeCheckup:
        """Check the store's logs and files or, given a grader, that its judges work with their providers.

        A grader's check makes a few small paid calls, and stores nothing. The command exits 2 if anything is wrong.
        """
        from judgeflow.engine.doctor import check_judges
        from judgeflow.graders.load import load_grader
        from judgeflow.store.doctor import check_up, repair
        from judgeflow.trust.publishing import publish

        workspace = self._open()
        if options.grader:
            if options.repair:
                raise JudgeflowError("--repair is for the store. Leave out the grader, or --repair.")
            return check_judges(workspace, load_grader(workspace, options.grader))
        if not options.repair:
            return check_up(workspace.store)
        result = repair(workspace.store)
        if result.repaired:
            publish(workspace)
        return result
