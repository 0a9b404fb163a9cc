"""The time, always in UTC. With a shared store it is the store's time, whatever this machine's clock says."""

from datetime import UTC, datetime, timedelta
from threading import Lock

_TICK = timedelta(microseconds=1)
_ticking = Lock()
_correction = timedelta()
_latest_seen = datetime.min.replace(tzinfo=UTC)


def now() -> datetime:
    global _latest_seen
    moment = datetime.now(UTC) + _correction
    if moment > _latest_seen:
        return moment
    with _ticking:
        _latest_seen += _TICK
        return _latest_seen


def correct_by(correction: timedelta) -> None:
    global _correction
    _correction = correction


def keep_after(moment: datetime) -> None:
    """Whatever is done here from now on is stamped later than what another machine did at this moment."""
    global _latest_seen
    with _ticking:
        _latest_seen = max(_latest_seen, moment)
