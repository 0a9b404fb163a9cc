"""The rows left blank in a sheet that was drawn elsewhere. They are often the hard ones, so they are kept."""

from collections.abc import Collection
from datetime import datetime
from statistics import mode

from judgeflow.labels.evidence import BY_VERDICT, RANDOM
from judgeflow.labels.reading import read_seen
from judgeflow.schemas.decisions import Reason, Why
from judgeflow.schemas.rows import SkipsRow
from judgeflow.store.labels import read_skips
from judgeflow.store.snapshot import Snapshot


def skips_of(
    snapshot: Snapshot,
    criterion: str,
    sampling: str,
    *,
    answered: Collection[str],
    blank: Collection[str],
    at: datetime,
    declares: bool,
) -> tuple[list[SkipsRow], list[Reason]]:
    """What to store and to say for a sheet imported `at` that time. Only one that `declares` can take skips back."""
    seen = read_seen(snapshot, criterion)
    sheet_at = mode((one.first_at or at) if (one := seen.get(trace_id)) else at for trace_id in answered)
    in_samples = set(snapshot.column("SELECT trace_id FROM samples WHERE criterion = $name", name=criterion))
    labelled = {one.trace_id for one in seen.values() if one.first_at}
    skipped = sorted(set(blank) - set(answered) - labelled - in_samples) if sampling in (RANDOM, BY_VERDICT) else []
    notes = [Reason(Why.BLANKS_ARE_SKIPS, rows=len(skipped))] if skipped else []
    if len(skipped) >= len(answered):  # a whole dataset, in which people filled in the drawn rows
        skipped, notes = [], [Reason(Why.BLANKS_NOT_DRAWN, rows=len(skipped))]
    before = next((row.trace_ids for row in read_skips(snapshot, criterion) if row.sheet_at == sheet_at), [])
    still_blank = [trace_id for trace_id in before if trace_id not in labelled and trace_id not in answered]
    if skipped == still_blank or not (skipped or declares):
        return [], notes
    trace_ids = sorted({*skipped, *(set(before) - set(still_blank))})
    return [SkipsRow(criterion=criterion, sheet_at=sheet_at, sampling=sampling, trace_ids=trace_ids)], notes
