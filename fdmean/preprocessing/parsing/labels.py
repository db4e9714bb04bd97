"""Parse columns of labels: subject ids, groups, clusters and the levels of covariates."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fdmean.core.arrays import Ints
from fdmean.exceptions import DataError
from fdmean.formatting import format_list, warn
from fdmean.messages import get_phrase
from fdmean.preprocessing.backends.arrow_conversion import (
    convert_dictionary,
    translate_conversion_errors,
)

Label = str | int | float | bool
# `astype(str)` converts missing values to "nan" and "<NA>".
MISSING_LABELS = frozenset(("", "nan", "<NA>"))
MIN_RUN_LENGTH_ROWS = 50_000  # Run-length encoding is tried only on longer columns.
MIN_MEAN_RUN_LENGTH = 4  # Comparing neighboring texts takes a quarter of the time of hashing them.
# The no-break space, the byte order mark and the zero-width space, which pasted text often has.
INVISIBLE_CHARACTER_TRANSLATION = {0xA0: " ", 0xFEFF: "", 0x200B: ""}


class LabelColumn(NamedTuple):
    """A factorized column of labels."""

    codes: Ints  # Each row's index in `values`, or -1 if its label is missing.
    values: np.ndarray

    def to_list(self) -> list[Label]:
        """Return the distinct labels as plain Python values."""
        values = self.values.tolist()
        return values if self.values.dtype.kind in "iu" else list(map(to_plain_label, values))

    def shrink_codes(self) -> "LabelColumn":
        """Return the column with its codes in the smallest signed dtype that holds them."""
        dtype = np.min_scalar_type(-len(self.values) - 1)
        return LabelColumn(self.codes.astype(dtype), self.values)

    def map_labels(self, mapping: dict[Label, int], unknown_code: int, missing_code: int) -> Ints:
        """Return each row's value in `mapping`, as int16. The label 7 also matches the key "7"."""
        mapped_codes = [
            mapping.get(label, mapping.get(str(label), unknown_code)) for label in self.to_list()
        ]
        return np.array([*mapped_codes, missing_code], dtype=np.int16).take(self.codes)


def to_plain_label(value: Any) -> Label:
    """Return `value` as the plain Python value by which it is compared, displayed and saved."""
    if isinstance(value, str):
        return str(value.strip() if value.isascii() else _normalize_unicode(value))
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        return int(value)
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return int(value) if float(value).is_integer() else float(value)
    if isinstance(value, bytes):
        return to_plain_label(value.decode(errors="replace"))
    return str(value)


def factorize_column(column: pd.Series) -> tuple[Ints, Any]:
    """Return each row's code (-1 if missing), and the raw values in order of first appearance."""
    column = convert_dictionary(column)
    try:
        values = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        if isinstance(column.dtype, pd.StringDtype) and len(column) > MIN_RUN_LENGTH_ROWS:
            return _factorize_runs(values)
        return pd.factorize(column if column.dtype.kind in "mM" else values)
    except (TypeError, NotImplementedError):
        raise DataError(
            f"Column {column.name!r} holds lists or other compound values. "
            f"Give each value a row of its own, with {get_phrase('unnest')} for instance.",
            code="compound-values",
        ) from None


def parse_labels(column: pd.Series) -> LabelColumn:
    """Factorize `column` by its plain labels. A label in `MISSING_LABELS` is missing."""
    codes, values = factorize_column(column)
    # Arrow and nullable floats can hold a NaN that they do not count as missing.
    if values.dtype.kind in "iuf" and not np.isnan(np.asarray(values)).any():
        return LabelColumn(codes, np.asarray(values))
    with translate_conversion_errors(column.name, column.dtype):
        raw_labels = values.tolist()
    labels = [  # The common case is inlined, because there may be millions of ids.
        label.strip() if type(label) is str and label.isascii() else to_plain_label(label)
        for label in raw_labels
    ]
    labels = unify_label_types(labels)
    # Missing labels are tested first, because a raw pd.NA cannot be compared for equality.
    if MISSING_LABELS.isdisjoint(labels) and labels == raw_labels:
        return LabelColumn(codes, np.array(labels, dtype=object))
    masked_labels = [None if label in MISSING_LABELS else label for label in labels]
    new_codes, distinct_labels = pd.factorize(np.array(masked_labels, dtype=object))
    return LabelColumn(np.append(new_codes, -1)[codes], distinct_labels)


def unify_label_types(labels: list[Label]) -> list[Label]:
    """Convert all `labels` to text if some are text, so that 7 and "7" are one label."""
    types = set(map(type, labels))
    return [str(label) for label in labels] if len(types) > 1 and str in types else labels


def parse_ids(column: pd.Series) -> LabelColumn:
    """Parse subject ids like `parse_labels`, but without hashing if they are dense integers.

    The result's `values` may then include ids that no row has.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        ids = column.to_numpy()
        minimum = int(ids.min())
        maximum = int(ids.max())
        if minimum >= 0 and maximum - minimum <= len(ids):
            offset = minimum if maximum > len(ids) else 0  # Without an offset there is no copy.
            codes = ids - offset if offset else ids
            return LabelColumn(codes, offset + np.arange(maximum - offset + 1))
    return parse_labels(column).shrink_codes()


def sort_labels(labels: Iterable[Label], dtype: Any = None) -> list[Label]:
    """Sort `labels` by the categories of `dtype` if it has any, and else by value, text last."""
    categories = dtype.categories if isinstance(dtype, pd.CategoricalDtype) else ()
    ranks = {to_plain_label(category): rank for rank, category in enumerate(categories)}
    return sorted(
        labels, key=lambda label: (ranks.get(label, len(ranks)), isinstance(label, str), label)
    )


def normalize_label(label: str) -> str:
    """Return a key that ignores letter case, character width and trailing punctuation."""
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".,;") or label


def find_case_variants(labels: list[Any]) -> list[list[str]]:
    """Return each set of two or more text `labels` that are equal after `normalize_label`."""
    texts = [label for label in labels if isinstance(label, str)]
    if len(set(map(normalize_label, texts))) == len(texts):
        return []
    texts_by_key = defaultdict(list)
    for text in sorted(texts):
        texts_by_key[normalize_label(text)].append(text)
    return [variants for variants in texts_by_key.values() if len(variants) > 1]


def warn_about_case_variants(variant_sets: list[list[str]], column_name: Any) -> None:
    """Warn once if there are `variant_sets`, naming the one that sorts first."""
    if not variant_sets:
        return
    example = min(variant_sets)
    if len(set(map(str.casefold, example))) == 1:
        difference = "case"
        remedy = f", with {get_phrase('to_lower')} for instance"
    else:
        difference = "case, character width or trailing punctuation"
        remedy = ""
    warn(
        f"Column {column_name!r} has labels that differ only in {difference}, such as "
        f"{format_list(example)}. They are kept distinct. If they mean the same, "
        f"spell them alike{remedy}.",
        code="similar-labels",
    )


def _factorize_runs(texts: Any) -> tuple[Ints, Any]:
    """Factorize a string array, hashing only the first of each run if the runs are long."""
    is_changed = pd.array(texts[1:] != texts[:-1], copy=False).to_numpy(bool, na_value=True)
    run_starts = np.flatnonzero(np.append(True, is_changed))
    if len(run_starts) >= len(texts) / MIN_MEAN_RUN_LENGTH:
        return pd.factorize(texts)
    run_codes, values = pd.factorize(texts[run_starts])
    run_lengths = np.diff(run_starts, append=len(texts))
    return run_codes.repeat(run_lengths), values


def _normalize_unicode(text: str) -> str:
    """Compose accents, remove invisible characters and strip whitespace."""
    return unicodedata.normalize("NFC", text).translate(INVISIBLE_CHARACTER_TRANSLATION).strip()
