"""Convert Arrow tables, and pandas columns that are backed by Arrow, to pandas' own types."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.parsing.column_names import normalize_name

# What pyarrow raises for a value, a type or a time zone that pandas cannot represent.
CONVERSION_ERRORS = (ValueError, TypeError, KeyError, OverflowError, NotImplementedError)


@contextmanager
def translate_conversion_errors(name: Any, dtype: Any) -> Iterator[None]:
    """Raise a `DataError` that names the column if the conversion of its values fails."""
    try:
        yield
    except CONVERSION_ERRORS as error:
        raise DataError(
            f"Column {name!r} of type {dtype} cannot be converted from Arrow ({error}). "
            "Cast it to another type, such as string or float64.",
            code="unconvertible-column",
        ) from error


def convert_dictionary(column: pd.Series) -> pd.Series:
    """Convert an Arrow dictionary column to a categorical with the dictionary's order."""
    if not (isinstance(column.dtype, pd.ArrowDtype) and str(column.dtype).startswith("dictionary")):
        return column
    with translate_conversion_errors(column.name, column.dtype):
        dictionary = column.array.__arrow_array__().combine_chunks()
        # Converting the categories separately keeps the time zone of timestamps.
        categories = pd.Index(dictionary.dictionary.to_pandas())
        codes = dictionary.indices.cast("int64").fill_null(-1).to_numpy()
        categorical = pd.Categorical.from_codes(codes, categories, dictionary.type.ordered)
    return pd.Series(categorical, column.index, name=column.name)


def convert_arrow_table(data: Any, columns: Columns) -> pd.DataFrame:
    """Convert a table or record batch, omitting the unused columns that pandas cannot represent.

    The other unused columns are kept, because diagnostics read them.
    """
    try:
        return _convert_columns(data)
    except CONVERSION_ERRORS:
        return _convert_columns(data.select(_find_convertible_columns(data, columns)))


def _convert_columns(data: Any) -> pd.DataFrame:
    """Convert all columns of `data` but dictionaries of timestamps with a time zone.

    Those are left to `convert_dictionary`, because pyarrow drops the time zone.
    """
    import pyarrow as pa

    zoned_dtypes = {
        arrow_type: pd.ArrowDtype(arrow_type)
        for arrow_type in data.schema.types
        if pa.types.is_dictionary(arrow_type) and getattr(arrow_type.value_type, "tz", None)
    }
    return data.to_pandas(types_mapper=zoned_dtypes.get)


def _find_convertible_columns(data: Any, columns: Columns) -> list[int]:
    """Return the indices of the convertible columns. Raise if one of `columns` is not."""
    required_names = set(map(normalize_name, columns.names))
    indices = []
    for index, field in enumerate(data.schema):
        try:
            with translate_conversion_errors(field.name, field.type):
                _convert_columns(data.select([index]))
        except DataError:
            if normalize_name(field.name) in required_names:
                raise
        else:
            indices.append(index)
    return indices
