"""Convert a table to a validated `Sample`, or raise a `DataError` that names the cause."""

from fdmean.preprocessing.columns import Columns
from fdmean.preprocessing.new_subjects import read_subjects
from fdmean.preprocessing.parsing.covariates import Covariate
from fdmean.preprocessing.parsing.missing_codes import with_missing_codes
from fdmean.preprocessing.parsing.time_axis import TimeAxis
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.preprocessing.reader import describe_groups, read_table
from fdmean.preprocessing.validated_data import GroupCounts, TableSchema, ValidatedData

__all__ = [
    "Columns",
    "Covariate",
    "GroupCounts",
    "TableSchema",
    "TimeAxis",
    "TimeType",
    "ValidatedData",
    "describe_groups",
    "read_subjects",
    "read_table",
    "with_missing_codes",
]
