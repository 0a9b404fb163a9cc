"""One spelling for each category that people type for themselves."""

from collections.abc import Iterable

from judgeflow.schemas.config import Criterion


class Spellings:
    """A category is spelt as the criterion has it, or else as it was first typed."""

    def __init__(self, criterion: Criterion, in_use: Iterable[str | None]) -> None:
        self._first: dict[str, str] = {}
        for category in [*criterion.categories, *in_use]:
            self.of(category)

    def of(self, category: str | None, before: str | None = None) -> str | None:
        """A label keeps the spelling that it had `before`, since it may be an example in a prompt."""
        if category is None:
            return None
        if before and Criterion.spelling(before) == Criterion.spelling(category):
            return before
        return self._first.setdefault(Criterion.spelling(category), category)
