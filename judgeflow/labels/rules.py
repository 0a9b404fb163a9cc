"""The wordings of a rule that labels were given under."""

import json
from collections import defaultdict

from judgeflow.project.folder import rule_hash
from judgeflow.project.workspace import Workspace
from judgeflow.schemas.config import Criterion
from judgeflow.schemas.rows import RuleRow
from judgeflow.store.snapshot import Snapshot


def keep_rule(workspace: Workspace, name: str, criterion: Criterion) -> None:
    """Store the text of the rule that labels are being given under."""
    categories = json.dumps(criterion.categories)
    workspace.store.add(
        [RuleRow(criterion=name, rule_hash=rule_hash(criterion), rule=criterion.rule, categories=categories)]
    )


def declared_under(snapshot: Snapshot, name: str) -> dict[str, list[str]]:
    """The categories of each rule that labels were given under."""
    rules = snapshot.read(RuleRow, criterion=name)
    return defaultdict(list, {row.rule_hash: list(json.loads(row.categories)) for row in rules})
