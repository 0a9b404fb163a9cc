"""The redaction rules, and the declarations that they follow, on values."""

import json
from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from judgeflow.schemas.layout import columns_of
from judgeflow.schemas.project import Redaction
from judgeflow.schemas.rows import LabelRow
from judgeflow.store.redaction import Redactor

RULES = Redaction(keys=True, emails=True, cards=True, patterns={"customer": r"\bCUS-\d+", "word": "email"})
REDACTOR = Redactor(SimpleNamespace(redaction=lambda: RULES, categories=lambda: {"CUS-1"}))
SECRETS = {"key": "sk-ant-" + "a1" * 15, "card": "4111111111111111", "customer": "CUS-123"}


BREAKS = ["\n", r"\n", r"\\n", r"\r\n", r"\t", r"\u000a", r"\x0a", r"\012", "%20", "%3D", "%2520", "=0A"]


@pytest.mark.parametrize("before", [*BREAKS, "\x1b[1m", r"\u001b[0;1m", "\x1b[2K"])
def test_a_secret_is_found_after_any_spelling_of_a_break(before):
    for name, secret in SECRETS.items():
        text = f"Use{before}{secret}{before}now"
        assert REDACTOR.text(text) == f"Use{before}[redacted {name}]{before}now"
        assert secret not in REDACTOR.text(json.dumps({"said": json.dumps(text)}))


@pytest.mark.parametrize("text", ["task-" + "a1" * 15, "n4111111111111111", r"C:\new\4111111111111112", "100%25"])
def test_what_only_resembles_one_stays(text):
    assert REDACTOR.text(text) == text


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("卡号是4111111111111111请处理", "卡号是[redacted card]请处理"),
        ("2026 4111 1111 1111 1111", "2026 [redacted card]"),
        ("4111\u00a01111\u00a01111\u00a01111", "[redacted card]"),
        ('{"card": 4111111111111111.0}', '{"card": "[redacted card].0"}'),
        (f"[redacted {SECRETS['key']}]", "[redacted [redacted key]]"),
        ("Bearer\t" + "a1" * 15, "Bearer\t[redacted key]"),
        (r"Ask x\u0040example.com", "Ask [redacted email]"),
    ],
)
def test_other_spellings_of_a_secret(text, clean):
    assert REDACTOR.text(text) == clean == REDACTOR.text(clean)


def test_an_address_in_a_url_is_found_and_redacting_twice_changes_nothing():
    once = REDACTOR.text("https://host.invalid/?to=someone%40example.com")
    assert once == "https://host.invalid/?to=[redacted email]" == REDACTOR.text(once)


def test_a_row_is_redacted_by_what_its_columns_hold():
    names = dict.fromkeys(
        ("trace_id", "content_hash", "criterion", "rule_hash", "annotator", "sampling", "source"), "CUS-2"
    )
    clean = REDACTOR.row(LabelRow(**names, outcome="pass", note="About CUS-1", category="CUS-3"))
    assert (clean.trace_id, clean.note, clean.category) == ("CUS-2", "About [redacted customer]", "[redacted customer]")
    assert REDACTOR.row(LabelRow(**names, outcome="pass", category="CUS-1")).category == "CUS-1"


def test_a_column_of_text_must_say_what_it_holds():
    @dataclass
    class Careless:
        remark: str | None

    with pytest.raises(TypeError, match="remark must say"):
        columns_of(Careless)
