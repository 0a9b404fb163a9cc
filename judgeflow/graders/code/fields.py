"""The text that a check reads, and the references that it compares with."""

from collections.abc import Sequence

from judgeflow.graders.code.extraction import after_thinking, extracted
from judgeflow.graders.scan import Check, quoted
from judgeflow.schemas.checks import TRANSCRIPTS, Compares, ReadsField
from judgeflow.schemas.speech import SPEAKERS
from judgeflow.sql import literal


def field(check: Check, name: str) -> str:
    """A field as text. A trace that lacks it gets an error verdict."""
    if name in TRANSCRIPTS:
        return _transcript(check, name.partition(".")[2])
    if name == "reference":
        value = check.let("array_to_string(reference, chr(10))")
    elif name.partition(".")[0] in ("metadata", "state", "messages"):
        value = check.let(f"({_json(name)} ->> '$')")
    else:
        value = name
    check.error_if(f"{value} IS NULL", "missing_field", literal(f"This trace has no {name}."))
    return value


def subject(check: Check, config: ReadsField) -> str:
    """What the check is about. Text without the part to extract fails, whether or not the check is negated."""
    return extracted(check, field(check, config.field), config.steps)


def subject_with_blocks(check: Check, config: ReadsField) -> tuple[str, str]:
    """For a kind that picks among code blocks itself: the text, and the part of it that such a block may be in."""
    steps = config.steps[:-1] if config.ends_with("code_block") else config.steps
    text = extracted(check, field(check, config.field), steps)
    return text, f"coalesce({after_thinking(check, text)}, '')"


def references(check: Check, config: Compares, *, lists_are_several: bool = True) -> str:
    """A list of texts, any of which is right."""
    if config.value:
        return texts(config.value)
    if config.against == "reference":
        check.error_if("reference IS NULL", "missing_field", literal("This trace has no reference."))
        return "reference"
    text = field(check, config.against)
    if "." not in config.against or config.against in TRANSCRIPTS or not lists_are_several:
        return f"[{text}]"
    value = _json(config.against)
    several = f"""list_filter(from_json({value}, '["VARCHAR"]'), lambda r: r IS NOT NULL)"""
    found = check.let(f"CASE WHEN json_type({value}) = 'ARRAY' THEN {several} ELSE [{text}] END")
    check.error_if(f"len({found}) = 0", "missing_field", literal(f"This trace's {config.against} is empty."))
    return found


def texts(values: Sequence[str]) -> str:
    return f"[{', '.join(map(literal, values))}]::VARCHAR[]"


def expected(found: str) -> str:
    """SQL that names the references in evidence."""
    others = f"CASE WHEN len({found}) > 1 THEN ' or ' || (len({found}) - 1) || ' more' ELSE '' END"
    return f"{quoted(f'({found})[1]')} || {others}"


def pointer(*keys: str) -> str:
    return literal("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))


def _transcript(check: Check, speaker: str) -> str:
    """With spaces between its utterances, since a transcriber may end one in the middle of a phrase."""
    check.error_if("speech IS NULL", "missing_field", literal("This trace has no recording with sound."))
    if speaker:
        unknown = f"[u FOR u IN speech IF NOT coalesce(u.speaker IN {SPEAKERS}, false)]"
        message = "The transcript does not say who spoke. Give the transcriber `channels` or `speakers`."
        check.error_if(f"len({unknown}) > 0", "no_speakers", literal(message))
        has_written = f"[s FOR s IN steps IF s.role = {literal(speaker)} AND s.kind = 'text'] <> []"
        message = f"The {speaker} writes in this trace, and is in no recording. Check a field of text instead."
        is_unheard = f"[u FOR u IN speech IF u.speaker = {literal(speaker)}] = []"
        check.error_if(f"{is_unheard} AND {has_written}", "no_speech", literal(message))
    whose = f"IF u.speaker = {literal(speaker)}" if speaker else ""
    return check.let(f"coalesce(array_to_string([u.text FOR u IN speech {whose}], ' '), '')")


def _json(name: str) -> str:
    column, *keys = name.split(".")
    if len(keys) < 2:
        return f"json_extract({column}, {pointer(*keys)})" if keys else column
    # A flattened export has a column that is really named "a.b".
    return f"coalesce(json_extract({column}, {pointer(*keys)}), json_extract({column}, {pointer('.'.join(keys))}))"
