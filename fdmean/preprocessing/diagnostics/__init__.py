"""Heuristics that detect a misread table. Each has a name that `skip_checks=` accepts."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from fdmean.exceptions import DataError, FitWarning
from fdmean.formatting import format_list, format_suggestion, warn
from fdmean.messages import format_argument, format_option, quote_value
from fdmean.preprocessing.backends.base import TableBackend
from fdmean.preprocessing.diagnostics.baseline_copies import check_baseline_copies
from fdmean.preprocessing.diagnostics.coded_dates import check_coded_dates
from fdmean.preprocessing.diagnostics.context import DiagnosticContext, DiagnosticFindings
from fdmean.preprocessing.diagnostics.dose_rows import check_dose_rows
from fdmean.preprocessing.diagnostics.integer_codes import check_integer_codes
from fdmean.preprocessing.diagnostics.midnight import check_midnight
from fdmean.preprocessing.diagnostics.mixed_outcomes import check_mixed_outcomes
from fdmean.preprocessing.diagnostics.outcome_coding import check_one_two_coding, check_proportions
from fdmean.preprocessing.diagnostics.outliers import check_outliers
from fdmean.preprocessing.diagnostics.resolution import check_resolution
from fdmean.preprocessing.diagnostics.restarting_ids import (
    check_restarting_ids,
    find_restarting_ids,
)
from fdmean.preprocessing.diagnostics.sentinel_values import check_sentinel_values
from fdmean.preprocessing.diagnostics.terminal_events import check_terminal_events
from fdmean.preprocessing.row_validation import ReadPlan

# In the order in which they run. The names are public: docs/input.md lists them.
DIAGNOSTICS: dict[str, Callable[[DiagnosticContext], DiagnosticFindings]] = {
    "dose-rows": check_dose_rows,
    "restarting-ids": check_restarting_ids,
    "missing-codes": check_sentinel_values,
    "resolution": check_resolution,
    "coded-dates": check_coded_dates,
    "stacked-outcomes": check_mixed_outcomes,
    "terminal-events": check_terminal_events,
    "midnight": check_midnight,
    "one-two-coding": check_one_two_coding,
    "proportions": check_proportions,
    "outliers": check_outliers,
    "integer-codes": check_integer_codes,
    "baseline-copies": check_baseline_copies,
}


def run_diagnostics(context: DiagnosticContext) -> None:
    """Run the diagnostics that are not skipped. Raise the first error, or else issue the warnings.

    A table that raises issues no warning, because it may be a symptom of the same cause.
    """
    warnings = []
    for name, diagnostic in DIAGNOSTICS.items():
        warnings += _collect_warnings(name, diagnostic(context), context.columns.skip_checks)
    for warning in warnings:
        warn(str(warning), code=warning.code)


def reject_restarting_ids(table: TableBackend, plan: ReadPlan) -> None:
    """Raise the error of "restarting-ids", if any, before one for a symptom of such ids."""
    skipped_names = table.example_partition.columns.skip_checks
    _collect_warnings("restarting-ids", find_restarting_ids(table, plan), skipped_names)


def parse_skip_checks(value: Any) -> tuple[str, ...]:
    """Validate `skip_checks=`, which is None, a name or a list of names."""
    if value is None:
        return ()
    names = list(value) if pd.api.types.is_list_like(value) else [value]
    for name in names:
        if not isinstance(name, str) or name not in DIAGNOSTICS:
            valid_names = sorted(DIAGNOSTICS)
            raise DataError(
                f"{format_option('skip_checks')} takes names of checks, and {quote_value(name)} "
                f"is not one.{format_suggestion(name, valid_names)} The names are "
                f"{format_list(valid_names, limit=len(valid_names))}.",
                code="unknown-check",
            )
    return tuple(dict.fromkeys(map(str, names)))


def _collect_warnings(
    name: str, findings: DiagnosticFindings, skipped_names: tuple[str, ...]
) -> list[FitWarning]:
    """Raise the first error in `findings`, or return its warnings, with `name` as their code.

    `findings` is a generator, so a skipped diagnostic does not run.
    """
    if name in skipped_names:
        return []
    warnings = []
    for finding in findings:
        override = format_argument("skip_checks", [*skipped_names, name])
        message = f"{finding} To turn off this check, pass {override}."
        if isinstance(finding, DataError):
            raise DataError(message, code=name)
        warnings.append(FitWarning(message, code=name))
    return warnings
