"""The sample that would narrow an estimate for the fewest labels. It works on plain values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from judgeflow.labels.evidence import Cover
from judgeflow.schemas.decisions import Draw
from judgeflow.stats.planning import Stratum, size_for

# A window, or a draw by verdict, is advised only if it saves this much: a plain sample serves certificates best.
_WORTH_THE_TROUBLE = 0.85
_USUALLY_RIGHT = {"pass": 0.9, "fail": 0.1}
_LATEST_WINDOWS = 12


@dataclass(frozen=True)
class Part:
    """A stratum, with its verdict and the time of its earliest trace."""

    stratum: Stratum
    verdict: str | None = None
    since: datetime | None = None


@dataclass(frozen=True)
class Outlook:
    """`floor` is the variance that would be left if every label were known."""

    parts: Sequence[Part]
    floor: float

    @property
    def room(self) -> int:
        return round(sum(part.stratum.room for part in self.parts))

    def cheapest(self, error: float, *, by_verdict: bool = False) -> Draw | None:
        """To bring the standard error down to this. None if no sample would."""
        strata, best, cost = [part.stratum for part in self.parts], None, float("inf")
        for since, is_by_verdict, spread in self._designs(by_verdict):
            size = size_for(strata, spread, error**2 - self.floor)
            if size and size < _WORTH_THE_TROUBLE * cost:
                best, cost = Draw(min(size, self.room), since, by_verdict=is_by_verdict), size
        return best

    def _designs(self, by_verdict: bool) -> Iterator[tuple[datetime | None, bool, list[float]]]:
        starts = sorted({part.since for part in self.parts if part.since})[1:]
        for is_by_verdict in (False, True) if by_verdict else (False,):
            for since in [None, *starts[-_LATEST_WINDOWS:]]:
                rooms = [0 if since and p.since and p.since < since else p.stratum.room for p in self.parts]
                groups = [part.verdict if is_by_verdict else None for part in self.parts]
                totals = {group: sum(r for r, g in zip(rooms, groups, strict=True) if g == group) for group in groups}
                halves = sum(1 for group, total in totals.items() if total and group != "error") or 1
                yield (
                    since,
                    is_by_verdict,
                    [
                        room and room / (sum(rooms) if group == "error" else halves * totals[group])
                        for room, group in zip(rooms, groups, strict=True)
                    ],
                )


def outlook_of(cover: Cover, independent: float) -> Outlook:
    regions = [region for region in [*cover.regions, cover.unreached, cover.missed] if region.traffic]
    seen = Counter((w.choice.place.verdict, w.choice.label) for w in cover.weights if w.drawn)

    def passing(verdict: str | None) -> float:
        """With a few labels of the usual added, since a rate of 0 or 1 would call for no label at all."""
        usual, passes, fails = _USUALLY_RIGHT.get(verdict or "", 0.5), seen[verdict, "pass"], seen[verdict, "fail"]
        return (passes + 10 * usual) / (passes + fails + 10)

    whole = sum(count * place.counts_for for region in regions for place, count in region.traffic.items())
    parts = []
    for region in regions:
        since = min(place.time for place in region.traffic)
        for verdict in dict.fromkeys(place.verdict for place in region.traffic):
            places = {place: count for place, count in region.traffic.items() if place.verdict == verdict}
            chosen = [weight for weight in region.weights if weight.choice.place.verdict == verdict]
            labels, room = (
                sum(1 for w in chosen if w.drawn and w.choice.label),
                max(0, sum(places.values()) - len(chosen)),
            )
            share = sum(count * place.counts_for for place, count in places.items()) / whole
            variance = passing(verdict) * (1 - passing(verdict))
            parts.append(Part(Stratum(share, variance, labels or (0 if room else len(chosen)), room), verdict, since))
    mean = sum(part.stratum.share * passing(part.verdict) for part in parts)
    between = sum(part.stratum.share * (passing(part.verdict) - mean) ** 2 for part in parts)
    return Outlook(parts, between / independent)
