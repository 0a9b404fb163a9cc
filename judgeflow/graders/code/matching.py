"""Checks that match text: exact, normalized, contains and regex."""

from judgeflow.graders.base import SqlGrader
from judgeflow.graders.code.fields import expected, references, subject, texts
from judgeflow.graders.code.normalize import (
    folded,
    has_whole_words,
    normalized,
    normalized_for_search,
    normalized_unless_empty,
)
from judgeflow.graders.code.patterns import Pattern
from judgeflow.graders.scan import Check, Finding, quoted
from judgeflow.project.sources import Sources
from judgeflow.schemas.checks import ContainsConfig, ExactConfig, NormalizedConfig, RegexConfig
from judgeflow.sql import literal

# The letter A where it is no article: beside punctuation, before a word that no article precedes, or as a capital
# inside a sentence.
_LETTER_A = literal(
    r"(?:^|[^\pL\pN'’.-])[Aa](?:[ \t]*(?:$|[\r\n)\]}*_,:;!?<]|\.(?:$|\PL)|[-–—] |\$(?:$|\D))"
    r"| (?:is|was|and|or|because)\b)"
    r"|[\p{Ll},] A(?:$|[^\pL\pN'’.-])"
)
_MARGIN = 8  # more than cutting a text can add to its normal form


class Exact(SqlGrader[ExactConfig]):
    config_model = ExactConfig

    def finding(self, check: Check) -> Finding:
        wanted = references(check, self.config)
        text = subject(check, self.config)
        return _equality(check, f"list_contains({wanted}, {text})", text, wanted, self.config.negate)


class Normalized(SqlGrader[NormalizedConfig]):
    config_model = NormalizedConfig

    def is_corrected(self) -> bool:
        return self.config.punctuation or self.config.articles or super().is_corrected()

    def finding(self, check: Check) -> Finding:
        config = self.config
        given = references(check, config)
        wanted = check.let(f"[{normalized_unless_empty('r', config)} FOR r IN {given}]")
        text = subject(check, config)
        # The start of a long text shows that it is no short reference, and costs far less to normalise.
        longest = check.let(f"list_max([strlen(r) FOR r IN {wanted}]) + {_MARGIN}")
        start = normalized(f"left({text}, 2 * {longest})", config)
        equal = f"""CASE WHEN strlen({text}) > 4 * {longest} AND strlen({start}) > {longest} THEN false
            ELSE list_contains({wanted}, {normalized_unless_empty(text, config)}) END"""
        return _equality(check, equal, text, given, config.negate)


class Contains(SqlGrader[ContainsConfig]):
    config_model = ContainsConfig

    def is_corrected(self) -> bool:
        return self.config.normalize is not None or super().is_corrected()

    def finding(self, check: Check) -> Finding:
        config = self.config
        # Every text contains the empty text.
        wanted = f"list_filter([{self._form('r')} FOR r IN {references(check, config)}], lambda r: r <> '')"
        wanted = texts(check.scan.constant(wanted)) if config.value else check.let(wanted)
        problem = "the reference is empty" + (", or only articles and punctuation" if config.normalize else "")
        check.error_if(f"len({wanted}) = 0", "empty_reference", f"'There is nothing to look for: {problem}.'")
        given = subject(check, config)
        text = check.let(self._searched(check, given, wanted))
        if config.match == "all":
            missing = check.let(f"list_filter({wanted}, lambda r: NOT {self._holds(given, text, 'r')})[1]")
            matched, said = f"{missing} IS NULL", f"coalesce('Lacks ' || {quoted(missing)}, 'Contains them all')"
        else:
            any_of = f"list_filter({wanted}, lambda r: {self._holds(given, text, 'r')})[1]"
            only = f"CASE WHEN {self._holds(given, text, f'({wanted})[1]')} THEN ({wanted})[1] END"
            found = check.let(only if len(config.value) == 1 else any_of)
            matched, said = (
                f"{found} IS NOT NULL",
                f"coalesce('Contains ' || {quoted(found)}, 'Lacks ' || {expected(wanted)})",
            )
        return check.finding(f"({matched}) <> {config.negate}", f"{said} || '.'")

    def _form(self, text: str) -> str:
        text = folded(text) if self.config.ignore_case else text
        return normalized(text, self.config.normalize) if self.config.normalize else text

    def _searched(self, check: Check, text: str, wanted: str) -> str:
        config = self.config
        text = folded(text) if config.ignore_case else text
        if not config.normalize:
            return text
        return normalized_for_search(check, text, wanted, config.normalize, whole_words=config.whole_words)

    def _holds(self, given: str, text: str, part: str) -> str:
        """`text` is `given` in the form that is searched."""
        config = self.config
        holds = has_whole_words(text, part) if config.whole_words else f"contains({text}, {part})"
        if config.normalize and config.normalize.articles:
            holds = f"CASE WHEN {part} IN ('a', 'A') THEN regexp_matches({given}, {_LETTER_A}) ELSE {holds} END"
        return holds


class Regex(SqlGrader[RegexConfig]):
    config_model = RegexConfig

    def __init__(self, config: RegexConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._pattern = Pattern(config.pattern, sources.error, ignore_case=config.ignore_case)

    def finding(self, check: Check) -> Finding:
        found = self._pattern.first_match(check, subject(check, self.config))
        evidence = f"coalesce('Matches ' || {quoted(found)} || '.', 'No match.')"
        return check.finding(f"({found} IS NOT NULL) <> {self.config.negate}", evidence)


def _equality(check: Check, equal: str, text: str, wanted: str, negate: bool) -> Finding:
    equal = check.let(equal)
    evidence = f"{quoted(text)} || CASE WHEN {equal} THEN ' matches.' ELSE ' is not ' || {expected(wanted)} || '.' END"
    return check.finding(f"{equal} <> {negate}", evidence)
