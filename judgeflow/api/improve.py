"""The methods that find why runs fail, that go through a grader's versions, and that propose a better one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from judgeflow.api.base import Base, taking
from judgeflow.schemas.options import (
    AcceptOptions,
    DiffOptions,
    FailuresOptions,
    HistoryOptions,
    ImproveOptions,
    NoteOptions,
    RestoreOptions,
    ThemesOptions,
)

if TYPE_CHECKING:
    from judgeflow.schemas import results


class Improving(Base):
    @taking(FailuresOptions)
    def failures(self, options: FailuresOptions) -> results.FailureModes:
        """Rank the ways in which traces fail, with examples and the change from the window before."""
        from judgeflow.flows import improving

        markdown = options.markdown and str(Path(options.markdown).resolve())
        return self._launch(improving.failures, replace(options, markdown=markdown))

    @taking(ThemesOptions)
    def themes(self, options: ThemesOptions) -> results.Themes:
        """Group people's notes, or a grader's evidence, into proposed categories of failure."""
        from judgeflow.flows import improving

        return self._launch(improving.themes, options)

    @taking(ImproveOptions)
    def improve(self, options: ImproveOptions) -> results.Improved:
        """Propose a judge that agrees with people better, or a stack that costs less. It edits nothing."""
        from judgeflow.flows import improving

        return self._launch(improving.improve, options)

    @taking(AcceptOptions)
    def accept(self, options: AcceptOptions) -> results.Accepted:
        """Write the files of a proposal from `improve` or `themes`. It grants no trust."""
        from judgeflow.improve.proposals import accept

        with self._writing() as workspace:
            return accept(workspace, options.proposal)

    @taking(HistoryOptions)
    def history(self, options: HistoryOptions) -> results.VersionHistory:
        """List a grader's versions, with their notes, dev figures, cost and trust."""
        from judgeflow.improve.history import list_versions

        return list_versions(self._open(), options.grader)

    @taking(NoteOptions)
    def note(self, options: NoteOptions) -> results.VersionNoted:
        """Say what a version is, for `history` to show."""
        from judgeflow.improve.history import add_note

        with self._writing() as workspace:
            return add_note(workspace, options.grader, options.text)

    @taking(DiffOptions)
    def diff(self, options: DiffOptions) -> results.VersionsDiffed:
        """Show the text that differs between two versions, and the stored verdicts that flipped."""
        from judgeflow.improve.diffing import diff_versions

        return diff_versions(self._open(), options.a, options.b)

    @taking(RestoreOptions)
    def restore(self, options: RestoreOptions) -> results.Restored:
        """Write a version's files back. A copy is kept of each file that it replaces."""
        from judgeflow.improve.restoring import restore

        with self._writing() as workspace:
            return restore(workspace, options.version)
