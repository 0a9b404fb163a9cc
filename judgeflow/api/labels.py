"""The methods that deal with people's labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from judgeflow.api.base import Base, taking, taking_many
from judgeflow.schemas.declaring import Options
from judgeflow.schemas.options import (
    CarryLabelsOptions,
    ExploreOptions,
    ExportLabelsOptions,
    ImportLabelsOptions,
    InviteOptions,
    LabelAgreementOptions,
    RecodeLabelsOptions,
    ReviewOptions,
    RevokeOptions,
    SampleOptions,
)

if TYPE_CHECKING:
    from judgeflow.schemas import results


class Labelling(Base):
    @taking(ImportLabelsOptions)
    def import_labels(self, options: ImportLabelsOptions) -> results.LabelsImported:
        """Add labels, or correct them.

        Fields: trace_id, outcome, category, note, first_wrong_step, annotator and adjudicated.
        """
        from judgeflow.exchange.answers import opened_answers
        from judgeflow.trust.label_import import import_sheet

        with opened_answers(options, options.map or {}) as answers, self._writing() as workspace:
            return import_sheet(workspace, answers, options)

    @taking(ExportLabelsOptions)
    def export_labels(self, options: ExportLabelsOptions) -> results.LabelsExported:
        """Write each annotator's present labels to a file, or a blank sheet for a sample."""
        from judgeflow.labels.exporting import export_labels

        return export_labels(self._open(), options)

    @taking(CarryLabelsOptions)
    def carry_labels(self, options: CarryLabelsOptions) -> results.LabelsCarried:
        """Declare an edit of the rule to be wording only, so that its labels count again."""
        from judgeflow.labels.carry import carry_labels

        with self._writing() as workspace:
            return carry_labels(workspace, options.criterion, options.from_rule)

    @taking(RecodeLabelsOptions)
    def recode_labels(self, options: RecodeLabelsOptions) -> results.LabelsRecoded:
        """Rename or merge categories, or make one a criterion of its own, and keep the labels that still answer.

        With no option it gives each category one spelling, and keeps the labels over an edit of the categories.
        """
        from judgeflow.labels.promoting import promote_category
        from judgeflow.trust.label_import import recode_labels

        with self._writing() as workspace:
            if options.promote:
                return promote_category(workspace, options.criterion, options.promote, options.name, options.rule)
            return recode_labels(workspace, options)

    @taking_many(ExploreOptions)
    def explore(self, options: ExploreOptions) -> results.Explored:
        """Keep traces out of the test split, so that you can read them to write a rule or a taxonomy."""
        from judgeflow.labels.exploring import keep_out_of_test

        with self._writing() as workspace:
            return keep_out_of_test(workspace, options.trace_ids)

    @taking(LabelAgreementOptions)
    def label_agreement(self, options: LabelAgreementOptions) -> results.Annotators:
        """Say how well annotators agree with each other."""
        from judgeflow.labels.annotators import annotators

        workspace = self._open()
        workspace.criterion(options.criterion)  # refuses one that does not exist
        with workspace.snapshot() as snapshot:
            return annotators(snapshot, options.criterion, workspace.config.trust)

    def split(self) -> results.Splits:
        """Give newly labelled traces a split: train, dev or test."""
        from judgeflow.flows import validating

        return self._launch(validating.split, Options())

    @taking(SampleOptions)
    def sample(self, options: SampleOptions) -> results.Sampled:
        """Draw unlabelled traces at random, for people to label."""
        from judgeflow.flows import watching

        return self._launch(watching.sample, options)

    @taking(ReviewOptions)
    def review(self, options: ReviewOptions) -> None:
        """Label traces, read verdicts and settle disagreements, in a browser."""
        from judgeflow.web.server import review

        review(self._open(), options)

    @taking(InviteOptions)
    def invite(self, options: InviteOptions) -> results.Invited:
        """Make a colleague's own link to `review`. It takes the place of any that they had."""
        from judgeflow.web.invitations import invite

        return invite(self._open(), options)

    def invitations(self) -> results.ResultList[results.Invited]:
        """List who has a link to `review`, and what it reaches."""
        from judgeflow.schemas.results import Invited, ResultList
        from judgeflow.web.invitations import Invitations

        return ResultList(Invited, Invitations(self._open()).read().values())

    @taking(RevokeOptions)
    def revoke(self, options: RevokeOptions) -> results.Invited:
        """Stop a colleague's link from working, at once. Their labels stay."""
        from judgeflow.web.invitations import Invitations

        return Invitations(self._open()).revoke(options.name)
