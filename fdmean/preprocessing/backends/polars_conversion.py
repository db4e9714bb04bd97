"""Convert from Polars to pandas. Polars's own conversion needs pyarrow and rejects some types."""

from typing import Any

import numpy as np
import pandas as pd

from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.parsing.column_names import normalize_name
from fdmean.preprocessing.parsing.numeric import decode_categorical


def from_polars(data: Any, columns: Columns) -> pd.DataFrame:
    """Convert a Polars DataFrame or LazyFrame, of which the fit uses `columns`."""
    if hasattr(data, "collect"):
        data = _collect_readable_columns(data, columns)
    frame = pd.DataFrame({column.name: _convert_column(column) for column in data}, copy=False)
    # Text is converted to a categorical for speed, but that dtype would force a covariate to be
    # categorical even if its texts are numbers.
    covariate_names = set(map(normalize_name, columns.covariates))
    for column in data:
        is_categorical = str(column.dtype).startswith(("Enum", "Cat"))
        if normalize_name(column.name) in covariate_names and not is_categorical:
            frame[column.name] = decode_categorical(frame[column.name]).array
    return frame


def _collect_readable_columns(query: Any, columns: Columns) -> Any:
    """Collect a LazyFrame, omitting the unused columns that Polars cannot compute.

    The other unused columns are kept, because diagnostics read them. All columns come from one
    execution of `query`, because its row order may differ between executions.
    """
    import polars as pl

    try:
        return query.collect()
    except pl.exceptions.PolarsError:
        names = query.collect_schema().names()
    required_names = set(map(normalize_name, columns.names))
    readable_names = [
        name
        for name in names
        if normalize_name(name) in required_names or _is_readable(query, name)
    ]
    return query.select(readable_names).collect()


def _is_readable(query: Any, name: str) -> bool:
    import polars as pl

    try:
        query.select(name).collect()
    except pl.exceptions.PolarsError:
        return False
    return True


def _convert_column(column: Any) -> Any:
    """Return the values of a Polars Series as an array that pandas accepts."""
    import polars as pl

    dtype = column.dtype
    if dtype.is_nested() or dtype == pl.Object:
        return pd.Series([[]] * len(column))  # Validation rejects lists, if the column is used.
    if dtype.is_decimal() or str(dtype).endswith("Int128"):
        return _convert_text_column(column)
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _convert_text_column(column)
    if dtype.is_integer() and column.has_nulls():  # As floats, distinct long ids could be equal.
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if time_zone := getattr(dtype, "time_zone", None):
        return pd.DatetimeIndex(column.to_numpy()).tz_localize("UTC").tz_convert(time_zone)
    if dtype == pl.Date:
        return column.to_numpy().astype(np.object_)
    return column.to_numpy()


def _convert_text_column(column: Any) -> pd.Categorical:
    """Return the column's text as a categorical, with an Enum's own order or else sorted."""
    import polars as pl

    text = column.cast(pl.String)
    is_enum = column.dtype == pl.Enum
    categories = column.dtype.categories if is_enum else text.drop_nulls().unique().sort()
    codes = text.cast(pl.Enum(categories)).to_physical().cast(pl.Int64).fill_null(-1)
    return pd.Categorical.from_codes(codes.to_numpy(), pd.Index(categories.to_list(), dtype=object))
