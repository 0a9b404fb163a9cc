"""A time as people and loggers write it. One that has two readings is refused."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import pyarrow as pa

from judgeflow.exchange.reading.problems import BadRow
from judgeflow.sql import Connection, in_python

_CLOCK = re.compile(
    r"""(?<!\d)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?(?![\d:])
    \s*(?P<half>[ap]\.?m\b\.?)?
    \s*(?:(?:UTC|GMT)?\s*(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d)(?::00)?)?(?!\d)
        (?:\s*(?:\([^)]*\)|\[[^]]*\]|[a-z]{3,5}$))?
      |(?P<zone>[a-z]+(?:/[a-z_-]+)*)\b)?""",
    re.VERBOSE | re.IGNORECASE,
)
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)(Z?))?")
_WEEKDAY_OR_FILLER = re.compile(r"\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at)\b|(?<=\d)(?:st|nd|rd|th|t)\b", re.I)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
# Hours from UTC. BST, CST, IST and others each name several zones.
_ZONES = {
    "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9,
    "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10,
}  # fmt: skip
_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)?)?)?"
_READ = pa.struct({"time": pa.timestamp("us", "UTC"), "problem": pa.string()})
_WRITE_THE_OFFSET = "write its offset from UTC, such as +01:00"
_NOT_A_DATE = "is not a date; write it as 2026-03-31 14:05, or pass --map time= if the column means something else"


def time_in_sql(connection: Connection, text: str) -> str:
    """SQL for a struct of the `time` and the `problem`. DuckDB reads the commonest spellings itself."""
    as_iso = f"try_cast({text} AS TIMESTAMPTZ)"
    unix = f"make_timestamptz(rpad({text}[:16], 16, '0')::BIGINT)"
    return rf"""CASE
        WHEN {text} IS NULL THEN NULL
        WHEN regexp_full_match({text}, '{_ISO}') AND {as_iso} IS NOT NULL
            THEN {{time: {as_iso}, problem: NULL::VARCHAR}}
        WHEN regexp_full_match({text}, '1[0-8]\d{{8}}|\d{{13}}|\d{{16}}|\d{{19}}') THEN {{time: {unix}, problem: NULL}}
        ELSE {in_python(connection, _read, _READ, text)}
    END"""


def _read(text: str | None) -> dict[str, object]:
    try:
        return {"time": text and parse_time(text).astimezone(UTC)}
    except BadRow as error:
        why = str(error)
    except (ValueError, OverflowError):
        why = _NOT_A_DATE
    return {"problem": f'time "{(text or "")[:40]}" {why}'}


def parse_time(text: str) -> datetime:
    if compact := _COMPACT.fullmatch(text):
        return datetime.fromisoformat("{}-{}-{} {}:{}:{}Z".format(*compact.groups("00")))
    if re.fullmatch(r"(\d{10}|\d{13}|\d{16}|\d{19})(\.\d+)?|1\.\d+e\+?1[258]", text, re.IGNORECASE):
        return _from_unix(text)
    clock = _CLOCK.search(text)
    if clock is None:
        return datetime.combine(_day(text), time(), UTC)
    day, hour = _day(f"{text[: clock.start()]} {text[clock.end() :]}"), int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + (12 if clock["half"][0] in "pP" else 0)
    microseconds = int((clock["fraction"] or "").ljust(6, "0")[:6])
    found = datetime.combine(
        day, time(hour, int(clock["minute"]), int(clock["second"] or 0), microseconds), _zone(clock)
    )
    if found.utcoffset() != found.replace(fold=1).utcoffset():
        raise BadRow(f"falls in the hour when the clocks change; {_WRITE_THE_OFFSET}")
    return found


def _from_unix(text: str) -> datetime:
    if re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])(\.0)?", text):
        raise BadRow("could be a date with an hour, or Unix time; write it as 2026-03-31 14:05")
    seconds = float(text)
    while seconds >= 1e10:  # it counts a thousandth of the unit
        seconds /= 1000
    return datetime.fromtimestamp(seconds, UTC)


def _day(text: str) -> date:
    words = " ".join(re.sub(r"[-/.,:]", " ", _WEEKDAY_OR_FILLER.sub(" ", text)).split())
    if not re.search(r"\b\d{4}\b", words):
        raise ValueError
    days = set()
    for spelling in ("%Y %m %d", "%d %m %Y", "%m %d %Y", *_NAMED_MONTHS):
        with suppress(ValueError):
            days.add(datetime.strptime(words, spelling).date())  # noqa: DTZ007
    if len(days) > 1:
        raise BadRow("could be day or month first; write it as 2026-03-31")
    [day] = days
    return day


def _zone(clock: re.Match[str]) -> tzinfo:
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        return timezone(-offset if clock["sign"] == "-" else offset)
    name = clock["zone"] or "UTC"
    if name.upper() in _ZONES:
        return timezone(timedelta(hours=_ZONES[name.upper()]))
    if "/" in name:
        with suppress(KeyError, OSError):
            return ZoneInfo(name)
    raise BadRow(f"has the zone {name}, which is ambiguous or unknown; {_WRITE_THE_OFFSET}")
