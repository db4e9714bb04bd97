"""Fit several target groups in one model, and build their comparisons."""

from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

from fdmean.estimators.base import Feature, JointFit
from fdmean.exceptions import DataError
from fdmean.formatting import format_count, format_list
from fdmean.inference.curve import CONTRAST_SCALES
from fdmean.inference.multiplicity import estimate_effective_test_count
from fdmean.messages import format_option
from fdmean.pipeline.metadata import with_visit_schedule
from fdmean.pipeline.options import FitOptions
from fdmean.pipeline.preparation import prepare_fit
from fdmean.pipeline.single_group import warn_not_converged
from fdmean.preprocessing.parsing.labels import Label
from fdmean.preprocessing.reader import find_groups
from fdmean.reporting.extrapolation_check import warn_if_mean_exceeds_data
from fdmean.results.comparison import Comparison
from fdmean.results.comparisons import Comparisons
from fdmean.state import ComparisonsState, ComparisonState, FitMetadata
from fdmean.validation import check_choice, ensure_list

MAX_COMPARED_GROUPS = 12  # The cost grows with the cube of the number of groups.


class _FittedGroups(NamedTuple):
    metadata: FitMetadata  # Of all the targets.
    joint_fit: JointFit
    comparisons: list[ComparisonState]


def compare_pair(table: Any, a: Any, b: Any, scale: Any, options: FitOptions) -> Comparison:
    """Return the comparison of the groups labelled `a` and `b` on `scale`."""
    _check_request(scale, options)
    return Comparison(_fit_pairs(table, [a, b], [(0, 1)], scale, options).comparisons[0])


def compare_groups(
    table: Any, reference: Any, groups: Any, scale: Any, options: FitOptions
) -> Comparisons:
    """Compare each of `groups` with `reference`, or all pairs if `reference` is None."""
    _check_request(scale, options)
    labels, reference_index = _select_groups(table, reference, groups, options)
    indices = range(len(labels))
    if reference_index is None:
        pairs = list(combinations(indices, 2))
    else:
        pairs = [(index, reference_index) for index in indices if index != reference_index]
    metadata, joint_fit, states = _fit_pairs(table, labels, pairs, scale, options)

    tested_errors = [Comparison(state)._tested_errors for state in states]
    test_count = estimate_effective_test_count(tested_errors, joint_fit.curves, options.seed)
    adjusted_states = tuple(
        replace(state, comparison_count=len(states), effective_test_count=float(test_count))
        for state in states
    )
    return Comparisons(ComparisonsState(metadata, adjusted_states, reference_index is not None))


def _check_request(scale: Any, options: FitOptions) -> None:
    """Raise a `DataError` unless the estimator can compare groups and `scale` is known."""
    options.estimator.require(Feature.COMPARISON)
    check_choice("scale", scale, CONTRAST_SCALES)


def _fit_pairs(
    table: Any, labels: list[Any], pairs: list[tuple[int, int]], scale: str, options: FitOptions
) -> _FittedGroups:
    """Fit the groups with `labels` jointly, and contrast each pair of indices in `pairs`."""
    # Unlike a fit, a comparison has no sources by default.
    options = replace(options, source_labels=options.source_labels or [])
    estimator, problem, metadata, data, _ = prepare_fit(table, labels, options)
    joint_fit = estimator.fit_groups(problem)
    metadata = with_visit_schedule(metadata, joint_fit.schedule)
    states = [
        ComparisonState(
            metadata.select_pair(a, b), joint_fit.build_contrast(a, b), estimator.method, scale
        )
        for a, b in pairs
    ]
    contrast = states[0].contrast
    if not contrast.converged:
        warn_not_converged(metadata.schema.group_labels[: len(labels)], contrast.iteration_count)
    warn_if_mean_exceeds_data(metadata, data.sample.statistics.y_max, joint_fit.curves)
    return _FittedGroups(metadata, joint_fit, states)


def _select_groups(
    table: Any, reference: Any, groups: Any, options: FitOptions
) -> tuple[list[Label], int | None]:
    """Return the labels of the groups to compare, and the index of `reference` among them."""
    all_labels, (reference_labels, source_labels, requested_labels) = find_groups(
        table,
        options.columns,
        reference=[] if reference is None else [reference],
        source=options.source_labels or [],
        label=[] if groups is None else ensure_list(groups),
    )
    if groups is None:
        requested_labels = [label for label in all_labels if label not in source_labels]
    labels = list(dict.fromkeys(requested_labels + reference_labels))
    if not 2 <= len(labels) <= MAX_COMPARED_GROUPS:
        raise DataError(
            f"From 2 to {MAX_COMPARED_GROUPS} groups can be compared at once, not "
            f"{format_count(len(labels), 'group')}: {format_list(labels)}. Name the column of "
            f"groups with {format_option('group')}, and choose among them with "
            f"{format_option('groups')}.",
            code="group-count",
        )
    reference_index = labels.index(reference_labels[0]) if reference_labels else None
    return labels, reference_index
