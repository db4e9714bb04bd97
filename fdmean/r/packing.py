"""The format in which values pass between R and Python. R/packing.R implements R's side.

A packed value is a list of its kind followed by its fields. Each field is bytes or another list,
which reticulate and rpy2 both pass unchanged. Their own conversions lose NA, zones and units.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Floats
from fdmean.exceptions import DataError
from fdmean.preprocessing.backends.dispatch import GROUPED_BY_ATTRIBUTE
from fdmean.r import times
from fdmean.r.times import RTimeClass

PackedValue = list[Any]

_NA_INTEGER = np.iinfo(np.int32).min  # R's NA_integer_.
_MAX_INTEGER = np.iinfo(np.int32).max
# The results of `pd.api.types.infer_dtype` that R holds as numbers or logicals.
_NUMERIC_TYPES = ("integer", "floating", "mixed-integer-float", "boolean")


class RDataFrame(NamedTuple):
    """An R data frame, with the R class of each column that holds times."""

    frame: pd.DataFrame
    time_classes: dict[str, RTimeClass]


@dataclass
class RList:
    """A named R list with S3 `classes`. The times among its elements are sent as `time_class`."""

    elements: Mapping[str, Any]
    classes: list[str] = field(default_factory=list)
    time_class: RTimeClass | None = None


def unpack(packed: PackedValue) -> Any:
    """Return the value that R packed.

    A vector becomes a Series, a named list a dict, and a data frame an `RDataFrame`.
    """
    kind = packed[0].decode()
    fields = packed[1:]
    match kind:
        case "NULL":
            return None
        case "raw":
            return bytes(fields[0])
        case "list":
            names = _decode_strings(fields[0])
            elements = [unpack(element) for element in fields[1]]
            return dict(zip(names, elements, strict=True)) if names else elements
        case "data.frame":
            return _unpack_data_frame(*fields)
        case "function":
            return _unpack_function(*fields)
        case "failure":
            raise DataError(
                f"A function that was passed in failed: {fields[0].decode()!r}.",
                code="callback-failed",
            )
    values = _unpack_vector(kind, fields)
    return pd.Series(values, dtype=values.dtype, copy=False)


def _unpack_vector(kind: str, fields: list[Any]) -> Any:
    """Return an atomic R vector of `kind` as an array. Integers with NA become floats."""
    if kind == "double":
        return _decode_doubles(fields[0])
    if kind in ("Date", "POSIXct", "difftime"):
        detail, *zone = _decode_strings(fields[1])
        return times.from_numbers(_decode_doubles(fields[0]), RTimeClass(kind, detail), *zone)
    integers = np.frombuffer(fields[0], "<i4")
    missing_mask = integers == _NA_INTEGER
    if kind == "integer":
        if missing_mask.any():
            return np.where(missing_mask, np.nan, integers)
        return integers.astype(np.int64)
    if kind == "logical":
        booleans = integers == 1
        return pd.arrays.BooleanArray(booleans, missing_mask) if missing_mask.any() else booleans
    levels = _decode_strings(fields[1])
    codes = np.maximum(integers, 0)  # R's codes start at 1, which leaves 0 for NA.
    if kind == "factor":
        return pd.Categorical.from_codes(codes - 1, pd.Index(levels, dtype=object))
    return np.array([None, *levels], dtype=object)[codes]


def _unpack_data_frame(
    packed_names: bytes,
    packed_row_count: bytes,
    packed_columns: list[PackedValue],
    packed_grouping_names: bytes,
) -> RDataFrame:
    """Return an R data frame, indexed from 1 as in R.

    A column that R did not send is all NaN. It is retained so that errors can suggest its name.
    """
    names = _decode_strings(packed_names)
    row_count = int(_decode_doubles(packed_row_count)[0])
    index = pd.RangeIndex(1, row_count + 1)
    time_classes = {}
    columns: dict[int, Any] = {}  # By position, because names may be duplicated.
    for position, (name, packed) in enumerate(zip(names, packed_columns, strict=True)):
        kind = packed[0].decode()
        if kind == "NULL":
            columns[position] = np.broadcast_to(np.nan, row_count)
        elif kind == "compound":
            columns[position] = np.empty(row_count, dtype=object)
            columns[position].fill([])  # Input validation rejects lists, if the column is used.
        else:
            values = _unpack_vector(kind, packed[1:])
            columns[position] = pd.Series(values, index, dtype=values.dtype, copy=False)
            if values.dtype.kind in "mM":
                time_classes[name] = RTimeClass(kind, _decode_strings(packed[2])[0])
    frame = pd.DataFrame(columns, index, copy=False)
    frame.columns = pd.Index(names, dtype=object)
    frame.attrs[GROUPED_BY_ATTRIBUTE] = _decode_strings(packed_grouping_names)
    return RDataFrame(frame, time_classes)


def _unpack_function(
    name: bytes, callback: Callable[[PackedValue], PackedValue]
) -> Callable[..., Any]:
    """Wrap a vectorized R function, so that its result has the shape of its last argument."""

    def call_r_function(*arguments: Any) -> Any:
        packed_result = callback(pack(list(arguments)))
        values = unpack(packed_result).to_numpy()
        inputs = arguments[-1]
        if values.size != inputs.size:
            raise DataError(
                f"A function that was passed in must return a number for each of the "
                f"{inputs.size:,} that it gets, but it returned {values.size:,}. Vectorise it.",
                code="callback-not-vectorized",
            )
        return values.reshape(inputs.shape, order="F").copy()

    call_r_function.__name__ = name.decode()
    return call_r_function


def _decode_doubles(data: bytes) -> Floats:
    """Return the little-endian doubles in `data`."""
    values = np.frombuffer(data, "<f8")
    # R's NA is a signalling NaN, about which NumPy would warn in every sum.
    return np.where(np.isnan(values), np.nan, values)


def _decode_strings(data: bytes) -> list[str]:
    """Return the null-terminated UTF-8 strings in `data`."""
    return data.decode().split("\0")[:-1]


def pack(value: Any, time_class: RTimeClass | None = None) -> PackedValue:
    """Pack `value` for R, with its times in `time_class`, which is inferred if None.

    A tuple becomes a vector and a list a list. A named index becomes a data frame's first column.
    """
    if value is None:
        return _build_packed_value("NULL")
    if isinstance(value, bytes):
        return _build_packed_value("raw", value)
    if isinstance(value, Mapping):
        return _pack_named_list(RList(value, time_class=time_class))
    if isinstance(value, RList):
        return _pack_named_list(value)
    if isinstance(value, list):
        elements = [pack(element, time_class) for element in value]
        return [*_build_packed_value("list", b"", b""), elements]
    if isinstance(value, pd.DataFrame):
        return _pack_data_frame(value, time_class)
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return [*_build_packed_value("matrix"), pack(value.ravel("F")), pack(len(value))]
    return _pack_vector(value if pd.api.types.is_list_like(value) else (value,), time_class)


def _pack_named_list(r_list: RList) -> PackedValue:
    """Pack the names, classes and elements of `r_list`."""
    names = _encode_strings(r_list.elements)
    classes = _encode_strings(r_list.classes)
    elements = [pack(element, r_list.time_class) for element in r_list.elements.values()]
    return [*_build_packed_value("list", names, classes), elements]


def _pack_data_frame(frame: pd.DataFrame, time_class: RTimeClass | None) -> PackedValue:
    """Pack the columns of `frame`, preceded by its index if that has a name."""
    columns = {} if frame.index.name is None else {frame.index.name: frame.index}
    columns |= dict(frame.items())
    packed_columns = [pack(column, time_class) for column in columns.values()]
    return [*_build_packed_value("data.frame", _encode_strings(columns)), packed_columns]


def _pack_vector(values: Any, time_class: RTimeClass | None) -> PackedValue:
    """Pack a tuple, array, Series or Index of `values` as an atomic vector."""
    if isinstance(values, tuple):
        return _pack_objects(np.array(values, dtype=object))
    if values.dtype.kind in "biuf":
        return _pack_numbers(np.asarray(values))
    time_index = times.to_time_index(pd.Index(values, dtype=values.dtype))
    if time_index is None:
        return _pack_objects(values)
    return _pack_times(time_index, time_class)


def _pack_times(time_index: pd.Index, time_class: Any) -> PackedValue:
    """Pack `time_index` in `time_class`, unless that is None or is for the other kind of time."""
    is_duration = isinstance(time_index, pd.TimedeltaIndex)
    # A result about dates may also hold durations, such as the length of an interval.
    if time_class is None or (time_class.kind == "difftime") != is_duration:
        time_class = times.infer_time_class(time_index)
    numbers = times.to_numbers(time_index, time_class).astype("<f8")
    detail = _encode_strings([time_class.detail])
    return _build_packed_value(time_class.kind, numbers.tobytes(), detail)


def _pack_objects(values: Any) -> PackedValue:
    """Pack an array of objects as numbers or logicals if all are such, and otherwise as strings."""
    if pd.api.types.infer_dtype(values) in _NUMERIC_TYPES:
        return _pack_numbers(np.asarray(values.tolist()))
    codes, levels = pd.factorize(np.asarray(values, dtype=object))
    r_codes = np.where(codes < 0, _NA_INTEGER, codes + 1).astype("<i4")
    return _build_packed_value("character", r_codes.tobytes(), _encode_strings(levels))


def _pack_numbers(values: np.ndarray) -> PackedValue:
    """Pack booleans as logicals, 32-bit integers as integers, and other `values` as doubles."""
    if values.dtype.kind == "b":
        return _build_packed_value("logical", values.astype("<i4").tobytes())
    if values.dtype.kind in "iu" and (np.abs(values) <= _MAX_INTEGER).all():
        return _build_packed_value("integer", values.astype("<i4").tobytes())
    return _build_packed_value("double", values.astype("<f8").tobytes())


def _encode_strings(values: Iterable[Any]) -> bytes:
    """Return `values` as null-terminated UTF-8 strings. R's strings cannot contain a null."""
    return "".join(str(value).replace("\0", "\ufffd") + "\0" for value in values).encode()


def _build_packed_value(kind: str, *fields: bytes) -> PackedValue:
    """Return `kind` and `fields` as bytearrays, which reticulate, unlike bytes, sends as raw."""
    return [bytearray(data) for data in (kind.encode(), *fields)]
