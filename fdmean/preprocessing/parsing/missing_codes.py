"""Parse and apply the missing-value codes that the user declares with ``missing=``."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from fdmean.exceptions import DataError
from fdmean.messages import format_option, quote_value
from fdmean.preprocessing.columns import Columns, MissingCodes
from fdmean.preprocessing.parsing.column_names import normalize_name
from fdmean.preprocessing.parsing.numeric import decode_categorical, factorize_text, parse_numbers


def with_missing_codes(columns: Columns, missing: Any) -> Columns:
    """Return `columns` with the codes in `missing`.

    `missing` is a code or a list of codes for both y and t, or a mapping to those from "y", "t"
    or the name of either column.
    """
    if not isinstance(missing, Mapping):
        codes = _parse_codes(missing)
        return replace(columns, y_codes=codes, t_codes=codes)
    field_names = {
        "y": "y_codes",
        "t": "t_codes",
        normalize_name(columns.y): "y_codes",
        normalize_name(columns.t): "t_codes",
    }
    changes: dict[str, Any] = {}
    for column_name, column_codes in missing.items():
        field_name = field_names.get(normalize_name(column_name))
        if field_name is None:
            raise DataError(
                f"{format_option('missing')} takes codes for columns {columns.y!r} and "
                f"{columns.t!r}, not for {quote_value(column_name)}.",
                code="invalid-missing-codes",
            )
        changes[field_name] = _parse_codes(column_codes)
    return replace(columns, **changes)


def mask_missing_codes(column: pd.Series, codes: MissingCodes) -> pd.Series:
    """Return a numeric or text `column` with its `codes` set to missing.

    Typed dates are not masked here, but after parsing, by `TimeType.is_missing_code`.
    """
    if not codes:
        return column
    column = decode_categorical(column)
    numeric_codes = [code for code in codes if not isinstance(code, str)]
    if column.dtype.kind in "iuf":
        values = column.astype(np.float64).to_numpy()
        # Round the codes as the column was rounded: 999.9 differs between the two precisions.
        is_single_precision = column.dtype.kind == "f" and column.dtype.itemsize == 4
        rounded_codes = np.array(numeric_codes, np.float32 if is_single_precision else np.float64)
        return pd.Series(np.where(np.isin(values, rounded_codes), np.nan, values), name=column.name)
    if column.dtype.kind not in "OU":
        return column
    text_column = factorize_text(column)
    is_text_code = text_column.values.isin(codes).to_numpy()
    is_numeric_code = np.isin(parse_numbers(text_column.values), numeric_codes)
    return column.mask(text_column.expand_to_rows(is_text_code | is_numeric_code, False))


def _parse_codes(codes: Any) -> MissingCodes:
    if codes is None:
        return None
    return tuple(map(_parse_code, codes if pd.api.types.is_list_like(codes) else [codes]))


def _parse_code(code: Any) -> float | str:
    """Return `code` as a float if it represents a number, and otherwise as stripped text."""
    is_date = hasattr(code, "year")
    if isinstance(code, bool) or not (isinstance(code, Real | str) or is_date):
        raise DataError(
            f"{format_option('missing')} takes numbers, text or dates, not {quote_value(code)}.",
            code="invalid-missing-codes",
        )
    number = parse_numbers(pd.Series([str(code)]))[0]
    return str(code).strip() if np.isnan(number) else float(number)
