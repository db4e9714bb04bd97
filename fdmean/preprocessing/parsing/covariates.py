"""Infer the type of each covariate, and encode it as a number or as indicator columns."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Bools, Floats
from fdmean.core.block import Block
from fdmean.exceptions import DataError
from fdmean.formatting import format_list
from fdmean.messages import format_option
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing.column_names import (
    is_category_name,
    is_identifier_name,
    is_quantity_name,
)
from fdmean.preprocessing.parsing.labels import (
    Label,
    find_case_variants,
    parse_labels,
    sort_labels,
    unify_label_types,
    warn_about_case_variants,
)
from fdmean.preprocessing.parsing.numeric import (
    R_INTEGER_NA,
    NumericColumn,
    factorize_text,
    parse_numbers,
    parse_numeric_column,
)

MAX_LEVEL_COUNT = 50
MAX_COLUMN_COUNT = 200  # Over all covariates, with one column for each level but the reference.
MAX_NUMERIC_LEVEL_COUNT = 5  # Text with more distinct numbers than this is a numeric column.
UNKNOWN_LEVEL_CODE = -1
MISSING_LEVEL_CODE = -2


@dataclass(frozen=True)
class Covariate:
    """A numeric covariate, or a categorical one if it has `levels`."""

    name: ColumnName
    levels: tuple[Label, ...] = ()  # The levels in the targets, with the reference level first.
    source_levels: tuple[Label, ...] = ()  # The levels that occur only in sources.

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of its effects: one if numeric, or one for each level but the reference."""
        if not self.levels:
            return (str(self.name),)
        return tuple(f"{self.name}[{level}]" for level in self.levels[1:])

    def encode(self, column: pd.Series) -> NumericColumn:
        """Return each row's number, or the index of its level in ``levels + source_levels``.

        Any other level is encoded as `UNKNOWN_LEVEL_CODE`.
        """
        if not self.levels:
            return parse_numeric_column(column)
        level_indices: dict[Label, int] = {}
        for index, level in enumerate(self.levels + self.source_levels):
            level_indices[level] = index
            level_indices[str(level)] = index
        labels = parse_labels(column)
        codes = labels.map_labels(level_indices, UNKNOWN_LEVEL_CODE, MISSING_LEVEL_CODE)
        return NumericColumn(codes.astype(float), codes == MISSING_LEVEL_CODE, {})


def can_be_categorical(dtype: Any) -> bool:
    """Return whether a covariate of this dtype may have levels, depending on its values."""
    return isinstance(dtype, pd.CategoricalDtype) or dtype.kind not in "biufcmM"


def find_levels(column: pd.Series, row_mask: Bools) -> list[Label]:
    """Return the sorted distinct labels of the rows in `row_mask`, truncated as `merge_levels`."""
    return merge_levels([], parse_labels(column[row_mask]).to_list())


def merge_levels(left: list[Label], right: list[Label]) -> list[Label]:
    """Return the sorted union, truncated to a length that still exceeds both limits."""
    levels = sort_labels(set(unify_label_types(left + right)))
    return levels[: MAX_LEVEL_COUNT + MAX_COLUMN_COUNT + 1]


def infer_covariate(
    name: ColumnName, dtype: Any, target_levels: list[Label], all_levels: list[Label]
) -> Covariate:
    """Decide from its distinct values in the targets whether a column is numeric or categorical.

    `all_levels` also includes the values in the sources.
    """
    if not isinstance(dtype, pd.CategoricalDtype) and _are_quantities(name, target_levels):
        return Covariate(name)
    if len(target_levels) > MAX_LEVEL_COUNT:
        raise DataError(
            f"Covariate {name!r} has more than {MAX_LEVEL_COUNT} levels "
            f"({format_list(target_levels[:3])}, ...), which is the limit. Merge levels, convert "
            "it to numbers, or leave it out.",
            code="too-many-levels",
        )
    if R_INTEGER_NA in target_levels:
        return Covariate(name)  # As a numeric column it fails validation, which names the rows.
    if len(target_levels) == 1:
        raise build_constant_covariate_error(name)
    warn_about_case_variants(find_case_variants(target_levels), name)
    source_levels = sort_labels(set(all_levels) - set(target_levels))
    return Covariate(name, tuple(sort_labels(target_levels, dtype)), tuple(source_levels))


def check_column_count(covariates: tuple[Covariate, ...]) -> None:
    """Raise a `DataError` if `covariates` expand to more than `MAX_COLUMN_COUNT` columns."""
    column_counts = {
        covariate.name: len(covariate.terms) + len(covariate.source_levels)
        for covariate in covariates
    }
    if sum(column_counts.values()) > MAX_COLUMN_COUNT:
        widest_name = max(column_counts, key=column_counts.__getitem__)
        raise DataError(
            f"The covariates need more than {MAX_COLUMN_COUNT} columns, which is the limit: one "
            "for each number, and one for each level after the first, in the target or a source. "
            f"{widest_name!r} needs the most. Merge levels, or take some out of "
            f"{format_option('covariates')}.",
            code="too-many-covariate-columns",
        )


def expand_dummies(block: Block, covariates: tuple[Covariate, ...]) -> Block:
    """Replace the encoded covariates in `block.x` by design columns.

    All covariates' terms come first, followed by an indicator for each source-only level.
    """
    term_columns = []
    source_level_columns = []
    for covariate, values in zip(covariates, block.x.T, strict=True):
        term_columns.append(_expand_terms(covariate, values))
        source_codes = len(covariate.levels) + np.arange(len(covariate.source_levels))
        source_level_columns.append(values[:, None] == source_codes)
    return replace(block, x=np.hstack(term_columns + source_level_columns, dtype=float))


def encode_terms(rows: pd.DataFrame, covariates: tuple[Covariate, ...]) -> tuple[Floats, Bools]:
    """Return the terms of a new table, and the mask of the terms whose column it has.

    The shapes are (row_count, term_count) and (term_count,). A missing value gives NaN, and an
    absent column gives zeros.
    """
    term_columns = []
    has_column = []
    for covariate in covariates:
        has_column += [covariate.name in rows] * len(covariate.terms)
        terms = np.zeros((len(rows), len(covariate.terms)))
        if covariate.name in rows:
            encoded = covariate.encode(rows[covariate.name])
            _check_known_values(covariate, rows[covariate.name], encoded)
            terms[:] = _expand_terms(covariate, encoded.values)
            terms[encoded.is_missing] = np.nan
        term_columns.append(terms)
    return np.hstack(term_columns), np.array(has_column)


def build_constant_covariate_error(name: ColumnName) -> DataError:
    """Return the error for covariate `name` having a single value in the target."""
    return DataError(
        f"Covariate {name!r} is constant within the target, so its effect cannot be told from "
        f"the level of the curve. Take it out of {format_option('covariates')}.",
        code="constant-covariate",
    )


def _expand_terms(covariate: Covariate, encoded_values: Floats) -> np.ndarray:
    """Return an array of shape (row_count, term_count) of the values or of level indicators."""
    if not covariate.levels:
        return encoded_values[:, None]
    return encoded_values[:, None] == np.arange(1, len(covariate.levels))


def _check_known_values(covariate: Covariate, column: pd.Series, encoded: NumericColumn) -> None:
    """Require each nonmissing value to be a level of the targets, or a finite number."""
    if covariate.levels:
        is_known = np.isin(encoded.values, np.arange(len(covariate.levels)))
        allowed_values = f"one of {format_list(covariate.levels)}"
    else:
        is_known = np.isfinite(encoded.values)
        allowed_values = "finite numbers"
    unknown_values = column[~is_known & ~encoded.is_missing].unique().tolist()
    if unknown_values:
        raise DataError(
            f"Column {covariate.name!r} has {format_list(unknown_values)}, for which the fit "
            f"has no effect. Use {allowed_values}.",
            code="unknown-covariate-value",
        )


def _are_quantities(name: ColumnName, values: list[Label]) -> bool:
    """Return whether the distinct `values` of a text or object column represent numbers."""
    texts = factorize_text(pd.Series(values, dtype=object)).values
    number_count = np.count_nonzero(~np.isnan(parse_numbers(texts)))
    is_numeric = number_count == len(texts) or number_count > MAX_NUMERIC_LEVEL_COUNT
    is_text = any(isinstance(value, str) for value in values) and len(texts) > 0
    return bool(is_numeric) and not (is_text and _are_category_codes(name, texts))


def _are_category_codes(name: ColumnName, texts: pd.Series) -> bool:
    """Return whether the distinct `texts` of column `name` are codes and not quantities."""
    has_decimals = texts.str.fullmatch(r"-?\d*\.\d*[1-9]\d*").any()
    if is_identifier_name(name) or (is_category_name(name) and not has_decimals):
        return True
    if len(texts) > MAX_LEVEL_COUNT:
        return False
    if texts.str.fullmatch(r"0\d+").any():  # A leading zero, as in 007.
        return True
    # A prefix and a two-digit serial number from 01: 701 to 710, or 101, 102, 201 and 202.
    are_years = texts.str.fullmatch(r"(19|20)\d\d").all()
    if are_years or is_quantity_name(name) or not texts.str.fullmatch(r"[0-9]{3,}").all():
        return False
    serial_numbers = texts.str[-2:].astype(int)
    return serial_numbers.min() == 1 and serial_numbers.max() <= 2 * len(texts)
