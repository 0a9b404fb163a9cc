"""Invented bugs for the synthetic coding agent to fix."""

from typing import NamedTuple


class Bug(NamedTuple):
    module: str
    signature: str
    symptom: str
    broken: str
    fixed: str
    failure: str

    @property
    def function(self) -> str:
        return self.signature.partition("(")[0]


BUGS = [
    Bug("paging", "page_count(total, size)", "drops the last, partly filled page",
        "return total // size", "return -(-total // size)", "assert 4 == 5"),
    Bug("money", "add_tax(cents, rate)", "comes out a cent short on some invoices",
        "return int(cents * (1 + rate))", "return round(cents * (1 + rate))", "assert 1078 == 1079"),
    Bug("sessions", "is_expired(token)", "crashes on tokens that carry a time zone",
        "return token.expires < datetime.now()", "return token.expires < datetime.now(UTC)",
        "TypeError: can't compare offset-naive and offset-aware datetimes"),
    Bug("slugs", "slugify(title)", "leaves double hyphens when a title has two spaces",
        "return title.lower().replace(' ', '-')", "return '-'.join(title.lower().split())",
        "assert 'big--sale' == 'big-sale'"),
    Bug("retry", "backoff(attempt)", "waits for hours after a dozen failures",
        "return 2 ** attempt", "return min(2 ** attempt, 60)", "assert 4096 <= 60"),
    Bug("accounts", "same_address(a, b)", "lets one person sign up twice by changing case",
        "return a == b", "return a.casefold() == b.casefold()", "assert False is True"),
    Bug("metrics", "mean_latency(samples)", "raises on an idle minute with no samples",
        "return sum(samples) / len(samples)", "return sum(samples) / len(samples) if samples else None",
        "ZeroDivisionError: division by zero"),
    Bug("releases", "newest(versions)", "ranks 1.9 above 1.10",
        "return max(versions)", "return max(versions, key=Version)", "assert '1.9' == '1.10'"),
    Bug("uploads", "extension(name)", "misreads names with more than one dot",
        "return name.split('.')[1]", "return name.rsplit('.', 1)[-1]", "assert 'final' == 'pdf'"),
    Bug("booking", "overlaps(a, b)", "refuses back-to-back slots",
        "return a.start <= b.end and b.start <= a.end", "return a.start < b.end and b.start < a.end",
        "assert True is False"),
    Bug("settings", "read_flag(name)", "treats the text 'false' as on",
        "return bool(os.environ.get(name))", "return os.environ.get(name, '').lower() in TRUTHY",
        "assert True is False"),
    Bug("stock", "reserve(item, count)", "lets stock go negative",
        "item.on_hand -= count", "item.on_hand -= checked(count, at_most=item.on_hand)",
        "Failed: DID NOT RAISE OutOfStock"),
    Bug("export", "to_row(values)", "breaks the file when a value has a comma",
        "return ','.join(values)", "return ','.join(map(quote, values))", "assert 4 == 3"),
    Bug("feeds", "unique(posts)", "shuffles the feed on every refresh",
        "return list(set(posts))", "return list(dict.fromkeys(posts))", "assert [3, 1, 2] == [1, 2, 3]"),
]  # fmt: skip

PACKAGES = ["shop", "portal", "ledger", "depot", "relay", "planner", "kiosk", "atlas"]
BYSTANDERS = [
    "api", "cache", "cli", "db", "errors", "events", "forms", "hooks", "jobs", "log", "mail", "models",
    "queue", "routes", "search", "signals", "storage", "tokens", "urls", "util", "views", "worker",
]  # fmt: skip
