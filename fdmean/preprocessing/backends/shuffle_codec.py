"""Encode validated rows for Dask's shuffle, as one row of bytes for each bucket of subjects.

Dask sorts the rows of a shuffle twice, so few large rows are much faster than many small ones.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fdmean.core.arrays import Ints, compute_offsets
from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.parsing.labels import normalize_label, parse_ids
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator, ValidatedRows


@dataclass(frozen=True)
class ShuffleCodec:
    """The encoding of one table's rows.

    A packed frame has the columns "bucket", "rows" (the bucket's records, as bytes) and, unless
    the subject ids are integers, "text" (the ids of those records, concatenated as UTF-8).
    """

    plan: ReadPlan
    columns: Columns
    has_integer_ids: bool  # Any other ids are encoded as text.
    bucket_count: int

    def build_meta(self) -> pd.DataFrame:
        """Return an empty frame with the columns and dtypes of the result of `pack`."""
        binary = pd.Series(dtype=pd.ArrowDtype(pa.large_binary()))
        text = {} if self.has_integer_ids else {"text": binary}
        return pd.DataFrame({"bucket": pd.Series(dtype=np.intp), **text, "rows": binary})

    def pack(self, partition: TablePartition) -> pd.DataFrame:
        """Return a row for each nonempty bucket of the partition's validated rows.

        Ids that are equal after `normalize_label` share a bucket, so they can be compared later.
        """
        rows = RowValidator(partition, self.plan).collect_rows()
        if self.has_integer_ids:
            id_texts = []
            hash_keys = rows.subject.values.astype(np.int64)
        else:
            id_texts = [str(label) for label in rows.subject.to_list()]
            hash_keys = np.array([normalize_label(text) for text in id_texts], dtype=object)
        id_buckets = pd.util.hash_array(hash_keys) % self.bucket_count
        # NumPy sorts small integer types by radix.
        id_buckets = id_buckets.astype(np.min_scalar_type(self.bucket_count))
        row_buckets = id_buckets.take(rows.subject.codes)
        order = row_buckets.argsort(kind="stable")
        bucket_sizes = np.bincount(row_buckets)
        bucket_offsets = compute_offsets(bucket_sizes[bucket_sizes > 0])

        records = np.empty(len(order), self._build_record_dtype())
        for name in records.dtype.names or ():
            if name != "subject":
                records[name] = getattr(rows, name).take(order, axis=0)
        sorted_codes = rows.subject.codes.take(order)
        packed: dict[str, Any] = {"bucket": np.flatnonzero(bucket_sizes)}
        if self.has_integer_ids:
            records["subject"] = hash_keys.take(sorted_codes)
        else:
            row_ids = pa.array(id_texts, pa.large_string()).take(sorted_codes)
            _, offset_buffer, text_buffer = row_ids.buffers()
            text_offsets = np.frombuffer(offset_buffer, np.int64)[: len(order) + 1]
            records["subject"] = np.diff(text_offsets)
            packed["text"] = _split_bytes(text_buffer, text_offsets[bucket_offsets])
        packed["rows"] = _split_bytes(records.view(np.uint8), bucket_offsets * records.itemsize)
        return pd.DataFrame(packed)

    def unpack(self, packed: pd.DataFrame) -> ValidatedRows:
        """Return the validated rows that are encoded in the rows of `packed`."""
        records = np.frombuffer(_join_bytes(packed["rows"]), self._build_record_dtype())
        fields: dict[str, Any] = {"weight": None, "exposure": None}
        fields |= {name: records[name].copy() for name in records.dtype.names or ()}
        ids = fields["subject"]
        if not self.has_integer_ids:
            offset_buffer = pa.py_buffer(compute_offsets(ids))
            text_buffer = _join_bytes(packed["text"])
            id_texts = pa.LargeStringArray.from_buffers(len(records), offset_buffer, text_buffer)
            ids = pd.arrays.ArrowExtensionArray(id_texts)
        fields["subject"] = parse_ids(pd.Series(ids, copy=False))
        return ValidatedRows(**fields)

    def _build_record_dtype(self) -> np.dtype:
        """Return the dtype of one row, whose field names are those of `ValidatedRows`.

        The field "subject" holds an integer id, or else the length in bytes of the id's text.
        """
        fields: list[Any] = [("subject", "<i8"), ("group", "<i2"), ("t", "<f8"), ("y", "<f8")]
        if self.columns.weights is not None:
            fields.append(("weight", "<f8"))
        if self.columns.exposure is not None:
            fields.append(("exposure", "<f8"))
        if self.columns.cluster is not None:
            fields.append(("cluster", "<i8"))
        fields.append(("x", "<f8", (len(self.plan.covariates),)))
        return np.dtype(fields)


def _split_bytes(data: Any, offsets: Ints) -> Any:
    """Return a binary column of the bytes of `data` between consecutive `offsets`."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(data)]
    binary_array = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    return pd.arrays.ArrowExtensionArray(binary_array)


def _join_bytes(column: pd.Series) -> Any:
    """Return one buffer with all the bytes of a binary `column`: the inverse of `_split_bytes`."""
    chunked_array = pa.chunked_array(pa.array(column, pa.large_binary()))
    empty_array = pa.array([], chunked_array.type)  # `concat_arrays` needs at least one array.
    _, _, data_buffer = pa.concat_arrays([empty_array, *chunked_array.chunks]).buffers()
    return data_buffer
