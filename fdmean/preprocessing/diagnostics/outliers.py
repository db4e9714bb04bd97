"""Report the outliers of the targets, which are kept."""

from functools import partial

from fdmean.exceptions import FitWarning
from fdmean.formatting import RowMatches
from fdmean.messages import get_phrase
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.diagnostics.outlier_detection import Outliers
from fdmean.preprocessing.partition import TablePartition
from fdmean.preprocessing.row_validation import ReadPlan, RowValidator


def check_outliers(context: DiagnosticContext) -> DiagnosticFindings:
    """Warn once for each target that has outliers, and name their rows."""
    for target_index in range(context.target_count):
        if target_index not in context.outliers:
            continue
        find_rows = partial(
            _find_outlier_rows,
            plan=context.plan,
            group_index=int(context.group_indices[target_index]),
            outliers=context.outliers[target_index],
        )
        rows = context.table.reduce(find_rows, RowMatches.merge)
        yield FitWarning(
            f"Column {context.columns.y!r} is far from the rest of the target "
            f"{context.group_labels[target_index]!r} in {rows}. Such an outlier is kept, and it "
            f"can bias the curve. If it is a mistake, correct it or set it to {get_phrase('nan')}."
        )


def _find_outlier_rows(
    partition: TablePartition, plan: ReadPlan, group_index: int, outliers: Outliers
) -> RowMatches:
    validator = RowValidator(partition, plan)
    is_in_group = validator.is_usable & (validator.group == group_index)
    is_outlier = is_in_group & outliers.match_rows(validator.t.values, validator.y)
    return partition.find_rows(is_outlier, partition.columns.y)
