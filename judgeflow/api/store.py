"""The methods that look after the store."""

from __future__ import annotations

from typing import TYPE_CHECKING

from judgeflow.api.base import Base, taking, taking_many
from judgeflow.schemas.declaring import Options
from judgeflow.schemas.options import DoctorOptions, ForgetOptions

if TYPE_CHECKING:
    from judgeflow.schemas import results


class Keeping(Base):
    @taking_many(ForgetOptions)
    def forget(self, options: ForgetOptions) -> results.Forgotten:
        """Remove traces, and all text about them, from every file of the store. It cannot be undone."""
        from judgeflow.store.erasure import forget
        from judgeflow.trust.publishing import publish

        workspace = self._open()
        result = forget(workspace.store, options.trace_ids)
        publish(workspace.reread())
        return result

    def maintain(self) -> results.Maintained:
        """Apply retention, merge the store's small files, and delete those that nothing reads any more."""
        from judgeflow.flows import watching

        return self._launch(watching.maintain, Options())

    @taking(DoctorOptions)
    def doctor(self, options: DoctorOptions) -> results.Checkup:
        """Check the store's logs and files, and say what is damaged and what can be saved.

        The command exits 2 if anything is damaged.
        """
        from judgeflow.store.doctor import check_up, repair
        from judgeflow.trust.publishing import publish

        workspace = self._open()
        if not options.repair:
            return check_up(workspace.store)
        result = repair(workspace.store)
        if result.repaired:
            publish(workspace)
        return result
