"""Fit one target group."""

from collections.abc import Sequence
from typing import Any

from fdmean.core.sample import Sample
from fdmean.estimators.base import FittedModel
from fdmean.formatting import format_count, format_list, warn
from fdmean.messages import format_choice
from fdmean.pipeline.metadata import with_visit_schedule
from fdmean.pipeline.options import FitOptions
from fdmean.pipeline.preparation import prepare_fit
from fdmean.reporting.extrapolation_check import warn_if_mean_exceeds_data
from fdmean.results.fit import Fit
from fdmean.results.retained_rows import RetainedRows
from fdmean.state import AuxiliaryCurves, FitMetadata, FitState


def fit_single_group(table: Any, target: Any, options: FitOptions) -> Fit:
    """Return the fit of the group labelled `target`, or of the only group if it is None."""
    estimator, problem, metadata, data, external_sources = prepare_fit(table, [target], options)
    rows = external_sources.extend_retained_rows(
        RetainedRows.from_data(data), metadata.support.start, metadata.support.end
    )
    model, schedule, get_local_regressions = estimator.fit(problem)
    metadata = with_visit_schedule(metadata, schedule)

    auxiliary_curves = None
    if not data.is_in_memory:
        has_sources = len(metadata.schema.group_labels) > 1
        with problem.track_passes(data.sample.slice_groups(0, 1)) as target_sample:
            auxiliary_curves = compute_auxiliary_curves(model, metadata, target_sample, has_sources)

    if not model.converged:
        warn_not_converged(metadata.schema.group_labels[:1], model.iteration_count)
    warn_if_mean_exceeds_data(metadata, data.sample.statistics.y_max, [model.curve])
    return Fit(FitState(metadata, model, auxiliary_curves), rows, get_local_regressions)


def compute_auxiliary_curves(
    model: FittedModel, metadata: FitMetadata, target: Sample, has_sources: bool
) -> AuxiliaryCurves:
    """Compute the curves that need the `target` rows, for a result that will not retain them."""
    target_only = model.curve
    if has_sources:
        target_only = model.fit_target_only(target, metadata.schema.time_axis.period, metadata.seed)
    return AuxiliaryCurves(target_only, model.detect_dropout(target))


def warn_not_converged(labels: Sequence[Any], iteration_count: int) -> None:
    """Warn that the fit of the groups with `labels` stopped at its iteration limit."""
    warn(
        f"The fit of {format_list(labels)} did not converge in "
        f"{format_count(iteration_count, 'iteration')}, so its estimates and standard errors may "
        "be wrong. Check for extreme values and for covariates that separate the outcomes, or "
        f"pass {format_choice('family', 'gaussian')}.",
        code="not-converged",
    )
