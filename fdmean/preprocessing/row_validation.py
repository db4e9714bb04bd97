"""Validate the rows of one partition independently, and collect the usable ones as arrays."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Bools, Floats, Ints
from fdmean.core.block_collection import merge_by_key
from fdmean.formatting import RowMatches, ValidationRule
from fdmean.preprocessing.clusters import hash_cluster_labels
from fdmean.preprocessing.columns import ColumnName
from fdmean.preprocessing.parsing.covariates import Covariate
from fdmean.preprocessing.parsing.labels import Label, LabelColumn, parse_labels
from fdmean.preprocessing.parsing.numeric import (
    MAX_MAGNITUDE,
    R_INTEGER_NA,
    R_INTEGER_NA_RULE,
    NumericColumn,
    parse_numeric_column,
)
from fdmean.preprocessing.parsing.time_axis import is_outside_range
from fdmean.preprocessing.parsing.time_type import TimeType
from fdmean.preprocessing.partition import TablePartition

MISSING_SUBJECT_RULE = ValidationRule(
    "is missing beside a value",
    "Fill it in, or delete these rows if they hold totals, units or notes. If an id is written "
    "only on its subject's first row, fill this column alone with {fill}. If 'NA' is a real "
    "id, read the file with {keep_na}.",
    code="missing-subject",
)
MISSING_GROUP_RULE = ValidationRule(
    "is missing beside a value",
    "Fill it in, or delete these rows if they hold totals, units or notes. If a label is written "
    "only on each subject's first row, fill it within subjects, with {fill_subjects}: "
    "filling down the whole column would give a subject with no label its neighbour's. If 'NA' is "
    "a real label, read the file with {keep_na}.",
    code="missing-group",
)
MISSING_CLUSTER_RULE = ValidationRule(
    "is missing beside a value",
    "Give every row its subject's cluster, and a subject that is in none a label of its own. If "
    "'NA' is a real label, read the file with {keep_na}.",
    code="missing-cluster",
)
ROUNDED_LABEL_RULE = ValidationRule(
    "has labels too long to be held exactly as floats, so different ones may have merged,",
    "Read the column as text, with {as_text}.",
    code="rounded-labels",
)
MISSING_WEIGHT_RULE = ValidationRule(
    "is missing",
    "Give every row its subject's weight; 0 leaves a subject out.",
    code="missing-weight",
)
NEGATIVE_WEIGHT_RULE = ValidationRule(
    "is negative", "Use positive weights; 0 leaves a subject out.", code="negative-weight"
)
TINY_WEIGHT_RULE = ValidationRule(
    f"is below {1 / MAX_MAGNITUDE:g}",
    "Rescale the weights; 0 leaves a subject out.",
    code="weight-too-small",
)
_CORRECT_OR_DROP_HINT = "Correct it, or set it to {nan} to leave the row out."
NEGATIVE_EXPOSURE_RULE = ValidationRule(
    "is negative", _CORRECT_OR_DROP_HINT, code="negative-exposure"
)
NEGATIVE_COUNT_RULE = ValidationRule(
    "is negative, which a count with an exposure cannot be,",
    _CORRECT_OR_DROP_HINT,
    code="negative-count",
)
ZERO_EXPOSURE_RULE = ValidationRule(
    "is zero, or too small to divide by, beside a count above zero",
    _CORRECT_OR_DROP_HINT,
    code="zero-exposure",
)
MISSING_COVARIATE_RULE = ValidationRule(
    "is missing",
    "Fill it in, delete these rows, or take it out of {covariates}.",
    code="missing-covariate",
)


@dataclass(frozen=True)
class ReadPlan:
    """The properties of the whole table that are needed to read any one partition."""

    groups: tuple[Label, ...]  # The groups in use, in the order of their indices.
    time_type: TimeType = field(default_factory=TimeType)
    domain: tuple[float, float] = (-np.inf, np.inf)  # In numeric times.
    covariates: tuple[Covariate, ...] = ()
    baseline: float | None = None  # A numeric time, whose rows are read even outside the domain.
    indexed_group_count: int = 1  # The number of leading groups whose row positions are recorded.

    def encode_groups(self, partition: TablePartition) -> Ints:
        """Return each row's group index: ``len(groups)`` if it is unused, and -1 if missing."""
        indices = {label: index for index, label in enumerate(self.groups)}
        return partition.groups.map_labels(indices, unknown_code=len(indices), missing_code=-1)


@dataclass(eq=False)
class ValidatedRows:
    """Validated rows in any order, with numeric times. They may be views of the user's frame.

    Besides the usable rows, these include the rows of zero weight and one row for each subject of
    the unused groups, because the checks on subjects need them.
    """

    group: Ints
    subject: LabelColumn
    t: Floats
    y: Floats  # The rate, if there is an exposure.
    weight: Floats | None
    x: Floats  # Shape (row_count, covariate_count).
    exposure: Floats | None
    cluster: Ints | None = None  # Hashes of the cluster labels.


class RowCheckResult(NamedTuple):
    """The rows that violate each rule, and each group's count of dropped rows for each reason."""

    violations: dict[ValidationRule, RowMatches]
    dropped_counts: dict[str, Ints]

    def merge(self, later: "RowCheckResult") -> "RowCheckResult":
        """Combine with the result for a `later` partition."""
        violations = merge_by_key(self.violations, later.violations, RowMatches.merge)
        dropped_counts = merge_by_key(self.dropped_counts, later.dropped_counts, np.add)
        return RowCheckResult(violations, dropped_counts)


class RowValidator:
    """Parse a partition's columns, and record its dropped and invalid rows in `result`.

    The order of the steps matters: a row that one step drops from the mask `is_usable` is not
    checked by the later ones. The parsed columns have an entry for every row of the partition.
    """

    def __init__(self, partition: TablePartition, plan: ReadPlan) -> None:
        self.partition = partition
        self.plan = plan
        self.result = RowCheckResult({}, {})
        columns = partition.columns

        self.group = plan.encode_groups(partition)
        self.is_usable = (self.group >= 0) & (self.group < len(plan.groups))
        if columns.group is None:  # An empty row belongs to no group.
            self.is_usable &= (partition.subjects.codes >= 0) | ~partition.y.is_missing
        self._drop_rows(partition.y.is_missing, f"missing {columns.y}")
        if columns.group is not None:
            checked_mask = self.is_usable | (self.group < 0)
            self._check_labels(partition.groups, columns.group, checked_mask, MISSING_GROUP_RULE)
        self._check_labels(
            partition.subjects, columns.subject, self.is_usable, MISSING_SUBJECT_RULE
        )
        self.t = self._read_times()

        self.y = partition.y.values
        self.exposure = None
        if columns.exposure is not None:
            self.y, self.exposure = self._read_rates(columns.exposure)
        self.is_usable_before_weights = self.is_usable
        self.weight = None if columns.weights is None else self._read_weights(columns.weights)
        self.cluster = None if columns.cluster is None else self._read_clusters(columns.cluster)
        self._record_column_violations(partition.y, columns.y)
        self.x = [self._read_covariate(covariate) for covariate in plan.covariates]

    @cached_property
    def retained_mask(self) -> Bools | None:
        """The mask of the rows that `collect_rows` returns, or None if it returns all."""
        if self.is_usable.all():
            return None
        return self.is_usable_before_weights | self._mark_unused_subjects()

    def collect_rows(self) -> ValidatedRows:
        """Return the retained rows. Those that are not usable have t and y set to 0."""
        subjects = self.partition.subjects
        x = np.column_stack(self.x) if self.x else np.empty((len(self.y), 0))
        mask = self.retained_mask
        if mask is None:
            return ValidatedRows(
                self.group,
                subjects,
                self.t.values,
                self.y,
                self.weight,
                x,
                self.exposure,
                self.cluster,
            )
        rows = ValidatedRows(
            group=self.group[mask],
            subject=LabelColumn(subjects.codes[mask], subjects.values),
            t=self.t.values[mask],
            y=self.y[mask],
            weight=None if self.weight is None else self.weight[mask],
            x=x[mask],
            exposure=None if self.exposure is None else self.exposure[mask],
            cluster=None if self.cluster is None else self.cluster[mask],
        )
        is_unusable = ~self.is_usable[mask]
        rows.t[is_unusable] = 0
        rows.y[is_unusable] = 0
        return rows

    def record_violation(
        self,
        row_mask: Bools,
        rule: ValidationRule,
        name: ColumnName,
        checked_mask: Bools | None = None,
    ) -> None:
        """Record that column `name` violates `rule` in the rows of `row_mask`.

        Only the rows in `checked_mask` count, which by default are the usable rows.
        """
        is_violation = row_mask & (self.is_usable if checked_mask is None else checked_mask)
        if is_violation.any():
            matches = self.partition.find_rows(is_violation, name)
            self.result.violations[rule.format_for_column(name)] = matches

    def _mark_unused_subjects(self) -> Bools:
        """Return a mask of one row for each subject of the unused groups.

        These rows reveal an id that is in two groups. Nested ids may be, so they need none.
        """
        mask = np.zeros(len(self.group), dtype=bool)
        if self.partition.columns.nested:
            return mask
        subjects = self.partition.subjects
        is_unused = self.group == len(self.plan.groups)
        positions = np.flatnonzero(is_unused & ~self.partition.y.is_missing & ~self.t.is_missing)
        # The extra last entry receives the rows with code -1, whose id is missing.
        last_positions = np.full(len(subjects.values) + 1, -1)
        last_positions[subjects.codes[positions]] = positions
        last_positions = last_positions[:-1]
        mask[last_positions[last_positions >= 0]] = True
        return mask

    def _drop_rows(self, row_mask: Bools, reason: str) -> None:
        """Remove the rows in `row_mask` from `is_usable`, and count them under `reason`."""
        is_dropped = row_mask & self.is_usable
        if is_dropped.any():
            counts = np.bincount(self.group[is_dropped], minlength=len(self.plan.groups))
            self.result.dropped_counts[reason] = counts
            self.is_usable = self.is_usable & ~is_dropped

    def _record_column_violations(self, column: NumericColumn, name: ColumnName) -> None:
        for rule, row_mask in column.violations.items():
            self.record_violation(row_mask, rule, name)

    def _check_labels(
        self,
        column: LabelColumn,
        name: ColumnName,
        checked_mask: Bools,
        missing_rule: ValidationRule,
    ) -> None:
        """Record missing labels, R's integer NA, and floats too large to be exact integers."""
        has_outcome = ~self.partition.y.is_missing
        checked_mask = checked_mask & has_outcome
        self.record_violation(column.codes < 0, missing_rule, name, checked_mask)
        is_r_na = column.values == np.int64(R_INTEGER_NA)
        if is_r_na.any():
            row_mask = column.codes == is_r_na.argmax()
            self.record_violation(row_mask, R_INTEGER_NA_RULE, name, has_outcome)
        if column.values.dtype.kind == "f":
            is_rounded = np.spacing(abs(column.values)) > 1
            if is_rounded.any():
                row_mask = np.append(is_rounded, False)[column.codes]
                self.record_violation(row_mask, ROUNDED_LABEL_RULE, name, checked_mask)

    def _read_times(self) -> NumericColumn:
        """Return the numeric times, and drop the rows that lack one or are outside the domain."""
        columns = self.partition.columns
        plan = self.plan
        times = plan.time_type.parse_column(self.partition.t)
        if columns.t_codes:
            is_code = plan.time_type.is_missing_code(times.values, columns.t_codes)
            times = times._replace(is_missing=times.is_missing | is_code)
        self._drop_rows(times.is_missing, f"missing {columns.t}")
        self._record_column_violations(times, columns.t)
        if plan.domain != ReadPlan.domain:
            is_outside = is_outside_range(times.values, *plan.domain)
            if plan.baseline is not None:
                is_outside &= times.values != plan.baseline
            self._drop_rows(is_outside, "outside the domain")
        return times

    def _read_rates(self, name: ColumnName) -> tuple[Floats, Floats]:
        """Return each row's count divided by its exposure in column `name`, and the exposure."""
        column = parse_numeric_column(self.partition.get_column(name))
        exposure = column.values
        counts = self.partition.y.values
        self._drop_rows(column.is_missing, f"missing {name}")
        self._drop_rows((exposure == 0) & (counts == 0), f"zero {name}")
        self._record_column_violations(column, name)
        self.record_violation(_is_negative(exposure), NEGATIVE_EXPOSURE_RULE, name)
        self.record_violation(_is_negative(counts), NEGATIVE_COUNT_RULE, self.partition.columns.y)
        with np.errstate(all="ignore"):
            rates = counts / exposure
        is_overflow = (rates > MAX_MAGNITUDE) & (counts <= MAX_MAGNITUDE)
        self.record_violation(is_overflow, ZERO_EXPOSURE_RULE, name)
        return rates, exposure

    def _read_weights(self, name: ColumnName) -> Floats:
        column = parse_numeric_column(self.partition.get_column(name))
        weights = column.values
        self._record_column_violations(column, name)
        self.record_violation(column.is_missing, MISSING_WEIGHT_RULE, name)
        self.record_violation(_is_negative(weights), NEGATIVE_WEIGHT_RULE, name)
        self.record_violation((weights > 0) & (weights < 1 / MAX_MAGNITUDE), TINY_WEIGHT_RULE, name)
        self._drop_rows(weights == 0, "zero weight")
        return weights

    def _read_clusters(self, name: ColumnName) -> Ints:
        column = parse_labels(self.partition.get_column(name))
        self._check_labels(column, name, self.is_usable, MISSING_CLUSTER_RULE)
        return hash_cluster_labels(column)

    def _read_covariate(self, covariate: Covariate) -> Floats:
        column = covariate.encode(self.partition.get_column(covariate.name))
        self._record_column_violations(column, covariate.name)
        self.record_violation(column.is_missing, MISSING_COVARIATE_RULE, covariate.name)
        return column.values


def _is_negative(values: Floats) -> Bools:
    """Return the mask of negative values, except R's integer NA, which has its own rule."""
    return (values < 0) & (values != R_INTEGER_NA)
