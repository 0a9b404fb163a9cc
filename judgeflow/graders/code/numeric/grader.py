"""A number in the text against the reference, within a tolerance."""

import pyarrow as pa

from judgeflow.graders.base import SqlGrader
from judgeflow.graders.code.fields import expected, references, subject
from judgeflow.graders.scan import Check, Finding, quoted
from judgeflow.schemas.checks import ROUNDING_ERROR, NumericConfig
from judgeflow.sql import in_python

_READING = pa.struct({"number": pa.string(), "fragment": pa.string()})
_EXACT_IN_A_DOUBLE = 2**53


class Numeric(SqlGrader[NumericConfig]):
    config_model = NumericConfig

    def is_corrected(self) -> bool:
        return True

    def finding(self, check: Check) -> Finding:
        wanted = self._wanted(check)
        text = subject(check, self.config)
        reading = self._reading(check, text)
        found = check.let(f"{reading}.number")
        not_alone = "' is not one number. To compare expressions, use kind: math.'"
        check.fail_if(f"{reading}.fragment IS NOT NULL", f"{quoted(f'{reading}.fragment')} || {not_alone}")
        check.fail_if(f"{found} IS NULL", f"'Found no number in ' || {quoted(text)} || '.'")
        close = f"len(list_filter({wanted}, lambda n: {self._is_close(found, 'n')})) > 0"
        return check.finding(
            close, f"concat('Read ', left({found}, 80), '; the reference is ', array_to_string({wanted}, ' or '), '.')"
        )

    def _wanted(self, check: Check) -> str:
        # Their patterns take a tenth of a second to compile, which `status` need not wait for.
        from judgeflow.graders.code.numeric.in_sql import only_a_plain_number
        from judgeflow.graders.code.numeric.reading import lone_number

        given = references(check, self.config)
        is_plain, plain = only_a_plain_number("r")
        read = in_python(check.scan.connection, lambda text: lone_number(text or "").number, pa.string(), "r")
        numbers = f"[CASE WHEN {is_plain} THEN {plain} ELSE {read} END FOR r IN {given}]"
        wanted = check.let(f"list_filter({numbers}, lambda n: isfinite(n::DOUBLE))")
        check.error_if(
            f"len({wanted}) = 0", "bad_reference", f"'The reference is not one number: ' || {expected(given)}"
        )
        return wanted

    def _reading(self, check: Check, text: str) -> str:
        from judgeflow.graders.code.numeric.in_sql import first_plain_number, last_plain_number, only_a_plain_number
        from judgeflow.graders.code.numeric.reading import lone_number, number_in, with_decimal_point

        config = self.config
        is_boxed = config.ends_with("boxed")

        def read(text: str | None) -> tuple[str | None, str | None]:
            text = with_decimal_point(text or "") if config.decimal == "comma" else text or ""
            reading = lone_number(text) if is_boxed else number_in(text, config.number)
            return reading.number, reading.fragment

        can_tell, plain = only_a_plain_number(text)
        if not is_boxed:
            can_tell, plain = (last_plain_number if config.number == "last" else first_plain_number)(check, text)
        if config.decimal == "comma":
            can_tell = rf"{can_tell} AND NOT regexp_matches({text}, '\d[.,]\d')"
        in_full = in_python(check.scan.connection, read, _READING, text)
        return check.let(f"CASE WHEN {can_tell} THEN {{number: {plain}, fragment: NULL}} ELSE {in_full} END")

    def _is_close(self, found: str, wanted: str) -> str:
        """Both are text, since a double cannot tell 2^53 from the next whole number."""
        config, a, b = self.config, f"{found}::DOUBLE", f"{wanted}::DOUBLE"
        relative = f"{config.rel_tol!r}::DOUBLE"
        if config.rel_tol <= ROUNDING_ERROR:
            relative = f"if({a} = trunc({a}) AND {b} = trunc({b}), 0, {relative})"
        # A hair more than was asked, or 1.1 would not be within 0.1 of 1.
        allowed = f"greatest({relative} * abs({b}), {config.abs_tol!r}::DOUBLE) * (1 + 1e-9)"
        whole_a, whole_b = (f"split_part({number}, '.', 1)" for number in (found, wanted))
        return f"""CASE WHEN abs({b}) >= {_EXACT_IN_A_DOUBLE} AND {allowed} = 0 THEN {whole_a} = {whole_b}
            ELSE abs({a} - {b}) <= {allowed} END"""
