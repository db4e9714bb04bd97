"""Choose the backend or the converter for the library that a table comes from."""

from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.preprocessing.backends.arrow_conversion import convert_arrow_table
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.backends.pandas_backend import PandasTable
from fdmean.preprocessing.backends.polars_conversion import from_polars
from fdmean.preprocessing.columns import Columns, TableHeader
from fdmean.preprocessing.partition import TablePartition

HEAD_ROW_COUNT = 10  # The number of rows that are searched for a misplaced header.
# The key in DataFrame.attrs of the columns that an R tibble was grouped by.
GROUPED_BY_ATTRIBUTE = "fdmean.grouped_by"
TABLE_CLASS_NAMES = ("DataFrame", "LazyFrame", "Table", "RecordBatch")  # Of Polars, Arrow and R.
# The converter of rpy2 tables is named, not imported: it is part of the R bridge, a later layer.
RPY2_CONVERTER = "fdmean.r.embedded:from_r"


def open_table(data: Any, columns: Columns, requires_group: bool) -> TableBackend:
    """Return the backend for `data`, with `columns` resolved to the table's own names."""
    if _get_library_name(data) in ("dask", "dask_expr") and hasattr(data, "columns"):
        from fdmean.preprocessing.backends.dask_backend import DaskTable

        header = _build_header(data._meta, lambda: data.head(HEAD_ROW_COUNT))
        return DaskTable(data, header.resolve_columns(columns, requires_group))
    expression = _format_pandas_expression(data)
    conversion = "" if expression == "data" else f"data = {expression}; "
    return PandasTable(open_partition(data, columns, requires_group), conversion)


def open_partition(data: Any, columns: Columns, requires_group: bool) -> TablePartition:
    """Return the in-memory table `data` as one partition, with `columns` resolved."""
    frame = to_pandas(data, columns)
    header = replace(read_header(frame), pandas_expression=_format_pandas_expression(data))
    resolved_columns = header.resolve_columns(columns, requires_group)
    return TablePartition(frame, resolved_columns)


def read_header(frame: pd.DataFrame) -> TableHeader:
    """Return the column names and the named index levels of `frame`."""
    return _build_header(frame, lambda: frame.head(HEAD_ROW_COUNT))


def is_convertible_table(data: Any) -> bool:
    """Return whether `data` is a Polars, Arrow or R table."""
    is_known_library = _get_library_name(data) in ("polars", "pyarrow", "rpy2")
    return is_known_library and type(data).__name__ in TABLE_CLASS_NAMES


def to_pandas(data: Any, columns: Columns) -> pd.DataFrame:
    """Convert an in-memory table. Columns outside `columns` are omitted if they fail to convert."""
    if isinstance(data, pd.DataFrame):
        return data
    library_name = _get_library_name(data)
    if library_name == "rpy2":
        frame: pd.DataFrame = resolve_name(RPY2_CONVERTER)(data, columns)
        return frame
    if is_convertible_table(data):
        convert = from_polars if library_name == "polars" else convert_arrow_table
        return convert(data, columns)
    raise DataError(
        f"Expected a pandas, Dask, Polars or Arrow table, not a {type(data).__name__}. "
        "Build one with pd.DataFrame(...), or read a file with pd.read_csv(...).",
        code="not-a-table",
    )


def _build_header(frame: pd.DataFrame, read_head: Callable[[], pd.DataFrame]) -> TableHeader:
    index_levels = [name for name in frame.index.names if name is not None]
    grouped_by = frame.attrs.get(GROUPED_BY_ATTRIBUTE, ())
    return TableHeader(frame.columns.tolist(), index_levels, read_head, grouped_by)


def _format_pandas_expression(data: Any) -> str:
    """Return the code that converts `data`, under that name, from Polars or Arrow to pandas."""
    if _get_library_name(data) not in ("polars", "pyarrow"):
        return "data"
    collect_call = ".collect()" if type(data).__name__ == "LazyFrame" else ""
    return f"data{collect_call}.to_pandas()"


def _get_library_name(data: Any) -> str:
    return type(data).__module__.split(".")[0]
