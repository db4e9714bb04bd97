"""Format the counts, lists and row examples of errors and warnings, and emit warnings."""

import difflib
import inspect
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fdmean.exceptions import DataError, FitWarning
from fdmean.messages import format_template, quote_value

MAX_EXAMPLES = 3


class ValidationRule(NamedTuple):
    """A problem that a row can have, with its remedy."""

    problem: str  # A predicate, such as "is infinite".
    hint: str  # A template for `format_template`.
    hint_argument: str = ""  # The value of {0} in `hint`.
    code: str = "invalid-value"  # The code of the DataError that a violation raises.

    def format_for_column(self, column: Any) -> "ValidationRule":
        """Return the rule with `column` as the subject of its problem, and its hint formatted."""
        hint = format_template(self.hint, self.hint_argument)
        return ValidationRule(f"Column {column!r} {self.problem}", hint, code=self.code)


class RowMatches(NamedTuple):
    """The number of rows that matched a search, and descriptions of the first few."""

    row_count: int
    examples: tuple[str, ...]

    def merge(self, later: "RowMatches") -> "RowMatches":
        """Combine these matches with those of the `later` rows."""
        examples = self.examples + later.examples
        return RowMatches(self.row_count + later.row_count, examples[:MAX_EXAMPLES])

    def __str__(self) -> str:
        suffix = "; and others" if self.row_count > len(self.examples) else ""
        return f"{format_count(self.row_count, 'row')}: {'; '.join(self.examples)}{suffix}"


def raise_validation_error(violations: dict[ValidationRule, RowMatches]) -> None:
    """Raise a `DataError` if there are `violations`.

    It reports the alphabetically first rule, so the error does not depend on the order of rows.
    """
    if violations:
        rule = min(violations)
        raise DataError(f"{rule.problem} in {violations[rule]}. {rule.hint}", code=rule.code)


def warn(message: str, *, code: str | None = None) -> None:
    """Emit a `FitWarning` that is attributed to the first caller outside this package."""
    frame = inspect.currentframe()
    stack_level = 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] == "fdmean":
        frame = frame.f_back
        stack_level += 1
    warnings.warn(FitWarning(message, code=code), stacklevel=stack_level)


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or the regular plural of `noun`, such as "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(
    values: Sequence[Any], limit: int = 10, total_count: int = 0, as_prose: bool = False
) -> str:
    """List up to `limit` of `values`, followed by the number that were omitted.

    `total_count` is the full number if `values` is already truncated. Values are quoted, unless
    they are formatted `as_prose` for a summary.
    """
    items = [str(value) if as_prose else quote_value(value) for value in values[:limit]]
    omitted_count = (total_count or len(values)) - len(items)
    if omitted_count:
        items.append(f"{omitted_count:,} more")
    if len(items) > 1 and (omitted_count or as_prose):
        return f"{', '.join(items[:-1])} and {items[-1]}"
    return ", ".join(items)


def format_suggestion(requested: Any, choices: Iterable[Any]) -> str:
    """Return " Did you mean ...?" with the `choices` that resemble `requested`, or "" if none."""
    requested_key = str(requested).casefold()
    choice_by_key = {str(choice).casefold(): choice for choice in choices}
    similar_keys = difflib.get_close_matches(requested_key, choice_by_key, n=MAX_EXAMPLES)
    if not similar_keys and len(requested_key) > 2:
        similar_keys = [key for key in choice_by_key if requested_key in key][:MAX_EXAMPLES]
    if not similar_keys:
        return ""
    suggestions = " or ".join(quote_value(choice_by_key[key]) for key in similar_keys)
    return f" Did you mean {suggestions}?"
