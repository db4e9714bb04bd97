"""Read a published curve: a table of times, means and optionally standard errors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats, freeze_arrays
from fdmean.exceptions import DataError
from fdmean.formatting import format_count
from fdmean.messages import format_option, get_phrase, quote_value
from fdmean.preprocessing.backends.dispatch import read_header, to_pandas
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.diagnostics import parse_skip_checks
from fdmean.preprocessing.parsing.labels import Label, to_plain_label
from fdmean.preprocessing.parsing.missing_codes import with_missing_codes
from fdmean.preprocessing.parsing.numeric import parse_numeric_column
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.preprocessing.reader import read_table

MAX_ROW_COUNT = 20_000
_ROW_ID_COLUMN = "row of the reference"  # Added as the subject column: each row is a subject.


@dataclass(frozen=True, eq=False, repr=False)
class Reference:
    """A published curve to borrow from. Create it with `fdmean.reference`.

    Attributes
    ----------
    name : label
        Its label in summaries and plots.
    time_type : TimeType
        The type of the table's time column.
    numeric_times : ndarray of shape (time_count,)
        The times in ascending order. Timestamps and durations are in microseconds.
    means : ndarray of shape (time_count,)
        The mean at each time.
    se : ndarray of shape (time_count,) or None
        The standard error of each mean, if any were given.
    """

    name: Label
    time_type: TimeType
    numeric_times: Floats
    means: Floats
    se: Floats | None

    def __repr__(self) -> str:
        start, end = self.time_type.from_numeric(self.numeric_times[[0, -1]])
        preposition = "without" if self.se is None else "with"
        return (
            f"<fdmean.Reference: {self.name}, {format_count(len(self.numeric_times), 'mean')} "
            f"from {start} to {end}, {preposition} standard errors>"
        )


def reference(
    table: Any,
    t: Any = "t",
    y: Any = "y",
    se: Any = None,
    name: Any = None,
    *,
    missing: Any = None,
    skip_checks: Any = None,
) -> Reference:
    """Create a source from a published curve, such as a growth chart or a table of means.

    Parameters
    ----------
    table : DataFrame
        One row for each time, with at least 2 and at most 20,000 rows.
    t, y : str
        The columns of times and of means. Times must be of the same kind, and numbers in the same
        unit, as in the table to be fitted. The means may be in other units.
    se : str, optional
        The column of the means' standard errors. Without it, the curve's shape is taken as a guide
        only, and the band allows for it being wrong.
    name : label, optional
        Its label in summaries and plots. By default, "reference".
    missing, skip_checks : optional
        As for `fit`.

    Returns
    -------
    Reference
        The curve, to pass in ``sources=``.

    Examples
    --------
    >>> import fdmean
    >>> covid = fdmean.datasets.covid()
    >>> europe = covid[covid["group"] == "europe"].groupby("t")["y"].agg(["mean", "sem"])
    >>> chart = fdmean.reference(europe, y="mean", se="sem", name="Europe")
    >>> list(fdmean.fit(covid, "us-states", sources=[chart, "asia"]).borrowing().index)
    ['asia', 'Europe']
    """
    if hasattr(table, "__dask_graph__"):
        table = table.compute()
    frame = to_pandas(table, Columns(subject=t, group=None, t=t, y=y, weights=se))
    if len(frame) > MAX_ROW_COUNT:
        raise DataError(
            f"A reference may have {MAX_ROW_COUNT:,} rows, and this table has {len(frame):,}. Give "
            "one mean for each time, or fit these rows and borrow from that fit.",
            code="reference-too-large",
        )
    columns = Columns(_ROW_ID_COLUMN, None, t, y, skip_checks=parse_skip_checks(skip_checks))
    header = read_header(frame)
    se_name = None if se is None else header.resolve_column(se, "se", columns)
    t_name = header.resolve_column(t, "t", columns)
    y_name = header.resolve_column(y, "y", columns)
    columns = with_missing_codes(replace(columns, t=t_name, y=y_name), missing)

    frame = frame.assign(**{_ROW_ID_COLUMN: np.arange(len(frame))})
    validated_data = read_table(frame, columns, targets=[])
    assert validated_data.row_index
    block = validated_data.sample.collect_block()
    order = np.argsort(block.t, kind="stable")
    rows = frame.iloc[validated_data.row_index.positions[order]]

    # The block's times are scaled to [0, 1]. Parsing the column again avoids rounding them.
    time_type = validated_data.schema.time_axis.time_type
    numeric_times = time_type.parse_column(_get_column(rows, t_name)).values
    _check_distinct_times(numeric_times, time_type, t_name)
    standard_errors = None if se_name is None else _read_standard_errors(_get_column(rows, se_name))
    label = "reference" if name is None else to_plain_label(name)
    curve = Reference(label, time_type, numeric_times.copy(), block.y[order], standard_errors)
    return freeze_arrays(curve)


def _get_column(rows: pd.DataFrame, name: Any) -> pd.Series:
    """Return the column or index level `name`."""
    return rows[name] if name in rows else rows.index.get_level_values(name).to_series()


def _check_distinct_times(numeric_times: Floats, time_type: TimeType, name: Any) -> None:
    """Require the sorted `numeric_times` of column `name` to be distinct, and at least two."""
    repeated_times = numeric_times[1:][np.diff(numeric_times) == 0]
    if len(repeated_times):
        raise DataError(
            f"A reference has one mean for each time, but column {name!r} has "
            f"{time_type.from_numeric(repeated_times[:1])[0]} more than once. If the table holds "
            "several curves, make a reference of each. If it holds subjects' rows, fit them and "
            "borrow from that fit.",
            code="reference-repeated-time",
        )
    if len(numeric_times) < 2:
        raise DataError(
            f"A reference needs two or more times, but column {name!r} has one.",
            code="reference-single-time",
        )


def _read_standard_errors(column: pd.Series) -> Floats | None:
    """Return the standard errors, or None if all are zero: no published curve is exact."""
    standard_errors = parse_numeric_column(column).values
    invalid_values = column[~(np.isfinite(standard_errors) & (standard_errors >= 0))]
    if len(invalid_values):
        value = invalid_values.iloc[0]
        value_text = get_phrase("nan") if pd.isna(value) else quote_value(to_plain_label(value))
        row_text = quote_value(to_plain_label(invalid_values.index[0]))
        raise DataError(
            f"Column {column.name!r} must have a standard error of zero or more beside each mean, "
            f"but row {row_text} has {value_text}. Correct it, delete the row, or leave "
            f"{format_option('se')} out.",
            code="invalid-standard-error",
        )
    return standard_errors.copy() if standard_errors.any() else None
