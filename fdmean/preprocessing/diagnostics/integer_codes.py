"""Detect a covariate of integers that gets one slope, although they may be category codes."""

from functools import partial

import numpy as np

from fdmean.exceptions import FitWarning
from fdmean.formatting import format_list
from fdmean.messages import format_literal, get_phrase
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.parsing.column_names import is_category_name, is_quantity_name
from fdmean.preprocessing.parsing.covariates import (
    MAX_LEVEL_COUNT,
    can_be_categorical,
    find_levels,
    merge_levels,
)
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.remedies import format_assignment

MIN_VALUE_COUNT = 3  # With two values, a slope and a level give the same fit.


def check_integer_codes(context: DiagnosticContext) -> DiagnosticFindings:
    """Warn of a numeric covariate of integers that is named like a category, or stored as text."""
    table = context.table
    for covariate in context.plan.covariates:
        name = covariate.name
        if covariate.levels or is_quantity_name(name):
            continue
        has_category_name = is_category_name(name)
        # If the numbers in y are text too, the dtype is no evidence of codes.
        if not has_category_name and (
            not can_be_categorical(table.get_dtype(name))
            or can_be_categorical(table.get_dtype(context.columns.y))
        ):
            continue
        values = table.reduce(partial(_list_values, name=name), merge_levels, name)
        are_integers = all(str(value).isdecimal() for value in values)
        are_text = all(isinstance(value, str) for value in values)
        if not are_integers or len(values) < MIN_VALUE_COUNT:
            continue
        if has_category_name or (are_text and len(values) <= MAX_LEVEL_COUNT):
            evidence = "and is named like a category" if has_category_name else "stored as text"
            categories = get_phrase("to_categories", column=format_literal(name))
            yield FitWarning(
                f"Covariate {name!r} holds integers {evidence} ({format_list(values, limit=3)}). "
                "It was read as a number with one slope. If they are codes of categories, "
                f"convert the column with {format_assignment(table, name, categories)}."
            )


def _list_values(partition: TablePartition, name: ColumnName) -> list[Label]:
    return find_levels(partition.get_column(name), np.ones(len(partition.frame), dtype=bool))
