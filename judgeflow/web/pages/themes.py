"""Themes from people's notes, found on this machine at no cost, and accepting them as categories."""

from judgeflow.engine.run import Run
from judgeflow.errors import JudgeflowError
from judgeflow.improve.local_themes import has_embeddings
from judgeflow.improve.proposals import accept
from judgeflow.improve.themes import FEWEST_TEXTS, count_notes, propose_themes
from judgeflow.labels.splits import assign_splits
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.names import DEFAULT_CRITERION
from judgeflow.schemas.options import RecodeLabelsOptions, ThemesOptions
from judgeflow.sql import Row
from judgeflow.trust.label_import import recode_labels
from judgeflow.web.links import address
from judgeflow.web.visit import Page, PageVisit, Posted


class PostedGrouping(Posted):
    criterion: str


class PostedAcceptance(Posted):
    """`names` has the name that each theme is to have, by the one that it was given."""

    proposal: str
    names: dict[str, str]


def themes(visit: PageVisit) -> Page:
    workspace = visit.workspace
    readable = workspace.readable_criteria().items()
    criteria = {name: one for name, one in readable if not one.pairwise and name not in workspace.rubric_items}
    with workspace.snapshot() as snapshot:
        noted = max((count_notes(snapshot, name) for name in criteria), default=0)
    return "themes.html", {
        "criteria": criteria,
        "chosen": visit.given("criterion") or DEFAULT_CRITERION,
        "noted": noted,
        "fewest": FEWEST_TEXTS,
        "found": visit.desk.find(("themes", visit.given("found"))),
        "is_accepted": "accepted" in visit.query,
    }


def group_notes(visit: PageVisit, body: PostedGrouping) -> Row:
    workspace = visit.workspace
    options = ThemesOptions(criterion=body.criterion, method="embeddings" if has_embeddings() else "words")
    with workspace.store.turn():
        assign_splits(workspace)  # or it could read a trace that then goes to test
        found = propose_themes(Run(workspace), None, options)
    key = found.proposal or "none"
    visit.desk.kept(("themes", key), lambda: found, afresh=True)
    return {"go": address("/themes", criterion=body.criterion, found=key)}


def accept_themes(visit: PageVisit, body: PostedAcceptance) -> Row:
    if not (found := visit.desk.find(("themes", body.proposal))):
        raise JudgeflowError("The app has been restarted since these themes were found. Find them again.")
    renames = {old: new.strip() for old, new in body.names.items() if old != new.strip()}
    for old, new in renames.items():
        if Criterion.spelling(new) in map(Criterion.spelling, renames.keys() - {old}):
            raise JudgeflowError(
                f'"{new}" is the name that another theme had. Give that one back its name, or choose another.'
            )
    with visit.workspace.store.turn():
        accept(visit.workspace, body.proposal)
        if renames:
            recode_labels(visit.desk.reread(), RecodeLabelsOptions(criterion=found.criterion, rename=renames))
    return {"go": address("/themes", criterion=found.criterion, accepted=1)}
