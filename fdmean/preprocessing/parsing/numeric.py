"""Parse columns of numbers in any dtype, including text."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.exceptions import DataError
from fdmean.formatting import ValidationRule
from fdmean.preprocessing.backends.arrow_conversion import convert_dictionary
from fdmean.preprocessing.parsing.labels import factorize_column

R_INTEGER_NA = -2_147_483_648
MAX_MAGNITUDE = 1e100  # Squares and their sums must not overflow.
ASCII_SIGN_TRANSLATION = str.maketrans("\N{MINUS SIGN}－＋．", "--+.")
MISSING_TEXTS = ["", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none"]
BOOLEAN_TEXT_VALUES = {"true": 1.0, "false": 0.0}
# Lower-case text for a value beyond a limit of detection, such as "<5", "bloq" or "100+".
CENSORED_VALUE_PATTERN = (
    r"[<>≤≥]|(?:b?[lu]?l?o[dq]|blq|bql|bdl|n\.?d\.?)$|below|above|undetect|not detect|.*\d\+$"
)

INFINITE_VALUE_RULE = ValidationRule(
    "is infinite",
    "If they are the log of zero, use log(1 + value) instead: leaving out the zeros would bias the "
    "mean upwards. If they are mistakes, correct them, or set them to {nan} to leave the rows out.",
    code="infinite-value",
)
HUGE_VALUE_RULE = ValidationRule(
    f"is beyond {MAX_MAGNITUDE:g} in size",
    "Correct these values, or use a larger unit.",
    code="value-too-large",
)
R_INTEGER_NA_RULE = ValidationRule(
    f"holds {R_INTEGER_NA}, which is how R's integer NA arrives,",
    "Replace it with {nan}, or convert the column with as.numeric() in R.",
    code="r-integer-na",
)
MALFORMED_NUMBER_RULE = ValidationRule(
    "holds text that is not a number",
    "Replace it with a number, or with {nan} to leave the row out. {separators}",
    code="malformed-number",
)
CENSORED_VALUE_RULE = ValidationRule(
    "holds text that gives a limit and not a number",
    "Replace it with a number, such as half of a lower limit, and check that another choice gives "
    "the same answer. Do not set it to {nan}: leaving out values below a limit biases the mean "
    "upwards, and leaving out those above one biases it downwards.",
    code="censored-value",
)
WORD_VALUE_RULE = ValidationRule(
    "holds text that is a word and not a number",
    "Replace each word with the number that it stands for, or with {nan} if it means that nothing "
    "was measured.",
    code="word-value",
)


class NumericColumn(NamedTuple):
    """A column as floats, with masks over its rows. An invalid value does not count as missing."""

    values: Floats
    is_missing: Bools
    violations: dict[ValidationRule, Bools]


class TextColumn(NamedTuple):
    """A factorized column of stripped text."""

    codes: Ints  # Each row's index in `values`, or -1 for a missing value or a `MISSING_TEXTS`.
    values: pd.Series

    def expand_to_rows(self, entries: np.ndarray, missing_entry: Any) -> np.ndarray:
        """Return each row's entry, given `entries` with one element for each of `values`."""
        return np.append(entries, missing_entry)[self.codes]

    def to_numeric_column(
        self, numbers: Floats, rule_masks: dict[ValidationRule, Bools]
    ) -> NumericColumn:
        """Return the numeric column, given the number (or NaN) of each of `values`.

        `rule_masks` marks, for each rule, the texts that violate it if their number is NaN.
        """
        column = validate_numbers(self.expand_to_rows(numbers, np.nan))
        text_violations = {
            rule: self.expand_to_rows(mask & np.isnan(numbers), False)
            for rule, mask in rule_masks.items()
        }
        return NumericColumn(column.values, self.codes < 0, column.violations | text_violations)


def factorize_text(column: pd.Series) -> TextColumn:
    """Factorize `column`, and convert its distinct values to stripped text."""
    codes, values = factorize_column(column)
    texts = pd.Series(values).astype(str).str.strip()
    is_present = (texts.notna() & ~texts.str.lower().isin(MISSING_TEXTS)).to_numpy()
    new_codes = np.where(is_present, np.cumsum(is_present) - 1, -1)
    row_codes = np.append(new_codes, -1)[codes]
    return TextColumn(row_codes, texts[is_present].reset_index(drop=True))


def decode_categorical(column: pd.Series) -> pd.Series:
    """Return a categorical column in the dtype of its categories, and any other unchanged."""
    column = convert_dictionary(column)
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column
    categories = pd.Series(column.cat.categories, name=column.name)
    return categories.reindex(column.cat.codes.to_numpy())


def parse_numeric_column(column: pd.Series) -> NumericColumn:
    """Convert `column` to floats, and mark its missing and invalid rows."""
    column = decode_categorical(column)
    if column.dtype == np.float64:
        return validate_numbers(column.to_numpy())
    if column.dtype.kind in "biuf":
        return validate_numbers(column.astype(np.float64).to_numpy())
    if column.dtype.kind in "cmM":
        raise DataError(
            f"Column {column.name!r} must hold real numbers, but its type is {column.dtype}. "
            "Convert it to numbers, or name another column.",
            code="non-numeric-column",
        )
    text_column = factorize_text(column)
    numbers = parse_numbers(text_column.values)
    if not np.isnan(numbers).any():
        return text_column.to_numeric_column(numbers, {})
    is_censored = text_column.values.str.lower().str.match(CENSORED_VALUE_PATTERN).to_numpy(bool)
    has_digit = text_column.values.str.contains(r"\d").to_numpy(bool)
    rule_masks = {
        CENSORED_VALUE_RULE: is_censored,
        MALFORMED_NUMBER_RULE: has_digit & ~is_censored,
        WORD_VALUE_RULE: ~has_digit & ~is_censored,
    }
    return text_column.to_numeric_column(numbers, rule_masks)


def parse_numbers(texts: pd.Series) -> Floats:
    """Return the number that each of `texts` represents, or NaN."""
    return np.fromiter(map(_parse_number, texts.tolist()), dtype=float, count=len(texts))


def validate_numbers(values: Floats) -> NumericColumn:
    """Mark the `values` that are NaN, infinite, too large or R's integer NA."""
    minimum = np.fmin.reduce(values, initial=0)
    maximum = np.fmax.reduce(values, initial=0)
    violations = {}
    if minimum <= R_INTEGER_NA or maximum > MAX_MAGNITUDE:  # An ordinary column needs no masks.
        is_infinite = np.isinf(values)
        violations = {
            INFINITE_VALUE_RULE: is_infinite,
            HUGE_VALUE_RULE: (np.abs(values) > MAX_MAGNITUDE) & ~is_infinite,
            R_INTEGER_NA_RULE: values == R_INTEGER_NA,
        }
    return NumericColumn(values, np.isnan(values), violations)


def _parse_number(text: str) -> float:
    if "_" in text:  # Python's `float` would read "1_2" as 12.
        return np.nan
    try:
        return float(text if text.isascii() else text.translate(ASCII_SIGN_TRANSLATION))
    except ValueError:
        return BOOLEAN_TEXT_VALUES.get(text.lower(), np.nan)
