"""Checks that match text: exact, normalized, contains and regex."""

from judgeflow.graders.base import SqlGrader
from judgeflow.graders.code.fields import expected, references, subject, texts
from judgeflow.graders.code.normalize import folded, normalized, normalized_unless_empty
from judgeflow.graders.code.patterns import Pattern
from judgeflow.graders.scan import Check, Finding, quoted
from judgeflow.project.sources import Sources
from judgeflow.schemas.checks import ContainsConfig, ExactConfig, NormalizedConfig, RegexConfig


class Exact(SqlGrader[ExactConfig]):
    config_model = ExactConfig

    def finding(self, check: Check) -> Finding:
        wanted = references(check, self.config)
        return _equality(check, subject(check, self.config), wanted, self.config.negate)


class Normalized(SqlGrader[NormalizedConfig]):
    config_model = NormalizedConfig

    def finding(self, check: Check) -> Finding:
        config = self.config
        wanted = check.let(f"[{normalized_unless_empty('r', config)} FOR r IN {references(check, config)}]")
        text = check.let(normalized_unless_empty(subject(check, config), config))
        return _equality(check, text, wanted, config.negate)


class Contains(SqlGrader[ContainsConfig]):
    config_model = ContainsConfig

    def finding(self, check: Check) -> Finding:
        config = self.config
        # Every text contains the empty text.
        wanted = f"list_filter([{self._form('r')} FOR r IN {references(check, config)}], lambda r: r <> '')"
        wanted = texts(check.scan.constant(wanted)) if config.value else check.let(wanted)
        check.error_if(
            f"len({wanted}) = 0", "empty_reference", "'There is nothing to look for: the reference is empty.'"
        )
        text = check.let(self._form(subject(check, config)))
        if config.match == "all":
            missing = check.let(f"list_filter({wanted}, lambda r: NOT contains({text}, r))[1]")
            matched, said = f"{missing} IS NULL", f"coalesce('Lacks ' || {quoted(missing)}, 'Contains them all')"
        else:
            any_of = f"list_filter({wanted}, lambda r: contains({text}, r))[1]"
            only = f"CASE WHEN contains({text}, ({wanted})[1]) THEN ({wanted})[1] END"
            found = check.let(only if len(config.value) == 1 else any_of)
            matched, said = (
                f"{found} IS NOT NULL",
                f"coalesce('Contains ' || {quoted(found)}, 'Lacks ' || {expected(wanted)})",
            )
        return check.finding(f"({matched}) <> {config.negate}", f"{said} || '.'")

    def _form(self, text: str) -> str:
        text = folded(text) if self.config.ignore_case else text
        return normalized(text, self.config.normalize) if self.config.normalize else text


class Regex(SqlGrader[RegexConfig]):
    config_model = RegexConfig

    def __init__(self, config: RegexConfig, sources: Sources) -> None:
        super().__init__(config, sources)
        self._pattern = Pattern(config.pattern, sources.error, ignore_case=config.ignore_case)

    def finding(self, check: Check) -> Finding:
        found = self._pattern.first_match(check, subject(check, self.config))
        evidence = f"coalesce('Matches ' || {quoted(found)} || '.', 'No match.')"
        return check.finding(f"({found} IS NOT NULL) <> {self.config.negate}", evidence)


def _equality(check: Check, text: str, wanted: str, negate: bool) -> Finding:
    equal = check.let(f"list_contains({wanted}, {text})")
    evidence = f"{quoted(text)} || CASE WHEN {equal} THEN ' matches.' ELSE ' is not ' || {expected(wanted)} || '.' END"
    return check.finding(f"{equal} <> {negate}", evidence)
