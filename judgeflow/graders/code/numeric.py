"""A number in the text against the reference, within a tolerance."""

from judgeflow.graders.base import SqlGrader
from judgeflow.graders.code import numbers
from judgeflow.graders.code.fields import expected, references, subject
from judgeflow.graders.scan import Check, Finding, quoted
from judgeflow.schemas.checks import ROUNDING_ERROR, NumericConfig


class Numeric(SqlGrader[NumericConfig]):
    config_model = NumericConfig

    def finding(self, check: Check) -> Finding:
        config = self.config
        given = references(check, config)
        pieces = check.let(f"[{numbers.parts('r', 'last')} FOR r IN {given} IF {numbers.is_one_number('r')}]")
        wanted = check.let(f"list_filter([{numbers.value('p', 'last')} FOR p IN {pieces}], lambda n: isfinite(n))")
        check.error_if(
            f"len({wanted}) = 0", "bad_reference", f"'The reference is not one number: ' || {expected(given)}"
        )
        text = subject(check, config)
        read = f"translate({text}, ',.', '.,')" if config.decimal == "comma" else text
        found = check.let(numbers.value(check.let(numbers.parts(read, config.number)), config.number))
        check.fail_if(f"{found} IS NULL", f"'Found no number in ' || {quoted(text)} || '.'")
        relative = f"{config.rel_tol!r}::DOUBLE"
        if config.rel_tol <= ROUNDING_ERROR:
            relative = f"if(n % 1 = 0 AND {found} % 1 = 0, 0, {relative})"
        # A hair more than was asked, or 1.1 would not be within 0.1 of 1.
        allowed = f"greatest({relative} * abs(n), {config.abs_tol!r}::DOUBLE) * (1 + 1e-9)"
        close = f"len(list_filter({wanted}, lambda n: abs({found} - n) <= {allowed})) > 0"
        listed = f"array_to_string([{_shown('n')} FOR n IN {wanted}], ' or ')"
        return check.finding(close, f"'Read ' || {_shown(found)} || '; the reference is ' || {listed} || '.'")


def _shown(number: str) -> str:
    return rf"regexp_replace({number}::VARCHAR, '\.0$', '')"
