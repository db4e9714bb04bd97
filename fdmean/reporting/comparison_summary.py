"""The summaries of one comparison and of several comparisons from one model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdmean.core.families import Family
from fdmean.formatting import format_count
from fdmean.preprocessing import TableSchema
from fdmean.reporting import shared_notes
from fdmean.reporting.labels import (
    format_group_name,
    format_outcome_name,
    format_prose_list,
    format_times,
)
from fdmean.reporting.summary import Summary
from fdmean.reporting.time_domain import CurveDomain
from fdmean.state import ComparisonsState, ComparisonState, FitMetadata

_SIGNIFICANCE_LEVEL = 0.05
_MIN_PRINTED_P_VALUE = 1e-4
_ESTIMAND_TEMPLATES = {
    "difference": "The mean of {y} in {a} minus that in {b}, level included",
    "ratio": "The mean of {y} in {a} divided by that in {b}",
    "odds": "The odds of {y} in {a} divided by those in {b}",
}


@dataclass(frozen=True, eq=False)
class ComparisonSummaryData:
    """The values that the summary of a comparison reports. The tables are at the 95% level."""

    title: str
    state: ComparisonState
    domain: CurveDomain  # holds the contrast curve
    averaged_time_count: int  # the number of times in the test of the average
    tests: pd.DataFrame  # the table of `Comparison.tests`
    windows: pd.DataFrame | None  # the table of `Comparison.windows`, or None for a single visit
    effects: pd.DataFrame  # the table of `Comparison.effects`


def summarize_comparison(comparison: ComparisonSummaryData) -> Summary:
    """Return the summary of one comparison."""
    state = comparison.state
    metadata = state.metadata
    curve = comparison.domain.curve
    notes = {"Estimate": _describe_estimand(comparison), "Data": _describe_sample_sizes(metadata)}
    notes |= shared_notes.build_model_notes(metadata, curve.family, state.contrast.covariance_type)
    notes |= _build_test_notes(comparison)
    notes |= _build_change_baseline_note(metadata)
    if comparison.windows is not None:
        notes["Windows"] = _describe_windows(comparison.windows, metadata.schema, curve.is_ratio)
    if state.comparison_count > 1:
        notes["Allowance"] = (
            f"These tests, the interval and the windows allow for all {state.comparison_count} "
            "comparisons that were made together."
        )
    notes |= _build_dropout_note(state)
    notes |= shared_notes.build_common_notes(metadata, comparison.domain)
    tables = shared_notes.build_summary_tables(metadata, comparison.effects)
    return Summary(comparison.title, notes, tables)


def summarize_comparisons(
    state: ComparisonsState,
    domain: CurveDomain,
    p_value: float,
    test_tables: Sequence[pd.DataFrame],
    effects: pd.DataFrame,
) -> Summary:
    """Return the summary of several comparisons from one model.

    `domain` is that of the first comparison, `p_value` tests whether all curves are equal, and
    `test_tables` has the table of `Comparison.tests` for each of ``state.comparisons``.
    """
    metadata = state.metadata
    first_state = state.comparisons[0]
    family = domain.curve.family
    scale = first_state.scale
    contrast_name = "odds ratio" if scale == "odds" else scale
    quantity = "odds" if scale == "odds" else "means"
    adjustment = _describe_adjustment(metadata.schema, family, scale)
    tests_by_pair = dict(zip(map(format_pair_name, state.comparisons), test_tables, strict=True))

    estimand = f"The {contrast_name} of {quantity}, from one model of all the groups{adjustment}."
    notes = {"Estimate": estimand}
    notes |= shared_notes.build_model_notes(metadata, family, first_state.contrast.covariance_type)
    notes["Test"] = _describe_global_test(p_value, tests_by_pair)
    notes["Allowance"] = (
        f"The table allows for {format_count(len(test_tables), 'comparison')}: each of its "
        "three tests has a 5% chance of any false alarm, and its intervals hold together."
    )
    notes |= _build_change_baseline_note(metadata)
    if source_text := _describe_sources(metadata):
        notes["Sources"] = source_text
    notes |= shared_notes.build_common_notes(metadata, domain)

    rows = [_build_test_row(tests) for tests in tests_by_pair.values()]
    caption = f"Average {contrast_name}, with 95% intervals, and the p-values of three tests"
    tables = {caption: pd.DataFrame(rows, index=list(tests_by_pair))}
    tables |= shared_notes.build_summary_tables(metadata, effects)

    pairing = "in all pairs"
    if state.has_reference:
        pairing = f"each against {format_group_name(first_state.metadata.schema, 1)}"
    outcome_name = format_outcome_name(metadata.schema, family)
    title = f"Mean of {outcome_name}: {len(metadata.support.groups)} groups, {pairing}"
    return Summary(title, notes, tables)


def format_pair_name(state: ComparisonState) -> str:
    """Return the name of a comparison: "a minus b", or "a over b" for a ratio."""
    schema = state.metadata.schema
    operator = "minus" if state.scale == "difference" else "over"
    return f"{format_group_name(schema, 0)} {operator} {format_group_name(schema, 1)}"


def _describe_estimand(comparison: ComparisonSummaryData) -> str:
    """State the contrast, its covariate adjustment, its time range and its direction."""
    schema = comparison.state.metadata.schema
    scale = comparison.state.scale
    family = comparison.domain.curve.family
    name_a = format_group_name(schema, 0)
    contrast = _ESTIMAND_TEMPLATES[scale].format(
        y=format_outcome_name(schema, family), a=name_a, b=format_group_name(schema, 1)
    )
    adjustment = _describe_adjustment(schema, family, scale)
    time_range = shared_notes.format_time_range(comparison.domain)
    direction = "Positive values" if scale == "difference" else "Values above 1"
    return f"{contrast}{adjustment}, for {time_range}. {direction} mean that {name_a} is higher."


def _describe_adjustment(schema: TableSchema, family: Family, scale: str) -> str:
    """Return a clause on the covariate adjustment, or "" if there are no covariates.

    The marginal contrast equals the contrast at fixed covariates only on a collapsible `scale`.
    """
    if not schema.columns.covariates:
        return ""
    covariates = format_prose_list(schema.columns.covariates)
    if family.collapsible_scale == scale:
        return f", at equal {covariates}"
    return f", with the means averaged over the same values of {covariates} (a marginal contrast)"


def _describe_sample_sizes(metadata: FitMetadata) -> str:
    """State the subject and row counts of both groups, and name any sources."""
    size_texts = [
        f"{format_group_name(metadata.schema, group_index)} has "
        f"{shared_notes.format_group_size(metadata, group_index)}"
        for group_index in (0, 1)
    ]
    return f"{'; '.join(size_texts)}. {_describe_sources(metadata)}".strip()


def _describe_sources(metadata: FitMetadata) -> str:
    """Name the sources in a sentence, or return "" if there are none."""
    source_indices = range(len(metadata.support.groups), len(metadata.schema.group_labels))
    names = [format_group_name(metadata.schema, group_index) for group_index in source_indices]
    return f"Shape is borrowed from {format_prose_list(names)}." if names else ""


def _build_change_baseline_note(metadata: FitMetadata) -> dict[str, str]:
    """Return the "Baseline" note if y is a change score, and otherwise no note."""
    if metadata.change_baseline is None:
        return {}
    time_axis = metadata.schema.time_axis
    times = format_times(time_axis, metadata.change_baseline.times)
    location = f"{time_axis.name} = {times[0]}"
    if len(times) > 1:
        location = f"times from {location} to {times[-1]}"
    return {
        "Baseline": f"The subjects share one baseline value at {location}, so the tests and the "
        "average use only the other times."
    }


def _build_dropout_note(state: ComparisonState) -> dict[str, str]:
    """Return the "Dropout" note if either group's curve differs from its observed mean."""
    schema = state.metadata.schema
    sentences = []
    for group_index, dropout in enumerate(state.contrast.dropout):
        if dropout:
            curve = state.contrast.curves[group_index]
            group_support = state.metadata.support.groups[group_index]
            text = shared_notes.describe_dropout(dropout, curve, group_support, schema.time_axis)
            sentences.append(f"In {format_group_name(schema, group_index)}, {text}")
    if not sentences:
        return {}
    sentences.append("The comparison assumes that leaving depends only on values already seen.")
    return {"Dropout": " ".join(sentences)}


def _format_p_value(p_value: float) -> str:
    """Format `p_value` for a sentence: "p = 0.0123" or "p < 0.0001"."""
    if p_value < _MIN_PRINTED_P_VALUE:
        return f"p < {_MIN_PRINTED_P_VALUE}"
    return f"p = {p_value:.3g}"


def _build_test_notes(comparison: ComparisonSummaryData) -> dict[str, str]:
    """Return the "Test", "Parallel" and "Average" notes, or only the first for a single visit."""
    p_values = comparison.tests["p_value"]
    is_significant = p_values < _SIGNIFICANCE_LEVEL
    contrast_name = "ratio" if comparison.domain.curve.is_ratio else "difference"
    average = comparison.tests.loc["average"]
    average_text = (
        f"{average['estimate']:.3g} (95% interval {average['lower']:.3g} to "
        f"{average['upper']:.3g}, {_format_p_value(p_values['average'])})"
    )
    if np.isnan(p_values["parallel"]):  # With one visit, there is only one hypothesis.
        verdict = "The groups differ" if is_significant["average"] else "No clear difference"
        return {"Test": f"{verdict}: the {contrast_name} is {average_text}."}
    if is_significant["parallel"]:
        parallel_verdict = f"The {contrast_name} changes"
    else:
        parallel_verdict = f"No clear change in the {contrast_name}"
    return {
        "Test": _describe_equality_test(p_values),
        "Parallel": f"{parallel_verdict} over time ({_format_p_value(p_values['parallel'])} "
        f"against a constant {contrast_name}).",
        "Average": f"{_describe_average(comparison)} {average_text}.",
    }


def _describe_equality_test(p_values: pd.Series) -> str:
    """Report the test of equal curves, without contradicting the other two `p_values`."""
    is_significant = p_values < _SIGNIFICANCE_LEVEL
    evidence = f"({_format_p_value(p_values['equal'])} against equal curves at every time)"
    if is_significant["equal"]:
        return f"The curves differ {evidence}."
    aspects = [
        aspect
        for test, aspect in (("parallel", "in shape"), ("average", "on average"))
        if is_significant[test]
    ]
    if aspects:
        aspect_text = " and ".join(aspects)
        return f"The curves differ {aspect_text}, though no one time shows it clearly {evidence}."
    return (
        f"No clear difference {evidence}. The band shows how large a difference remains possible."
    )


def _describe_average(comparison: ComparisonSummaryData) -> str:
    """Return the start of the sentence that reports the average: its times and its definition."""
    state = comparison.state
    if len(comparison.domain.support.schedule):
        times = f"the {format_count(comparison.averaged_time_count, 'visit')}"
    elif state.metadata.change_baseline:
        times = "the follow-up"
    else:
        times = "the whole range"
    if state.scale == "difference":
        return f"Over {times} the difference averages"
    if state.scale == "odds":
        return f"Over {times} the Mantel-Haenszel odds ratio is"
    return f"Over {times} the ratio of the two averages is"


def _describe_windows(windows: pd.DataFrame, schema: TableSchema, is_ratio: bool) -> str:
    """List the `windows`, each with the higher group and the most extreme contrast."""
    if not len(windows):
        return f"None: the 95% simultaneous band holds {'one' if is_ratio else 'zero'} throughout."
    time_axis = schema.time_axis
    window_texts = []
    for start_time, end_time, higher_label, largest in windows.itertuples(index=False):
        start, end = format_times(time_axis, time_axis.to_scaled([start_time, end_time]))
        time_text = f"at {start}" if start == end else f"from {start} to {end}"
        size = f"the ratio reaches {largest:.3g}" if is_ratio else f"by up to {abs(largest):.3g}"
        group_name = format_group_name(schema, schema.group_labels.index(higher_label))
        window_texts.append(f"{group_name} is higher {time_text} ({size})")
    return f"By the 95% simultaneous band, {format_prose_list(window_texts)}."


def _describe_global_test(p_value: float, tests_by_pair: dict[str, pd.DataFrame]) -> str:
    """Report the test that all curves are equal, without contradicting any pair's tests."""
    evidence = f"{_format_p_value(p_value)} against equal curves in all groups"
    significance_by_pair = {
        pair: tests["p_value"] < _SIGNIFICANCE_LEVEL for pair, tests in tests_by_pair.items()
    }
    unequal_pairs = [pair for pair, mask in significance_by_pair.items() if mask["equal"]]
    if unequal_pairs:
        return f"The curves differ ({evidence}), clearly so for {format_prose_list(unequal_pairs)}."
    significant_pairs = [pair for pair, mask in significance_by_pair.items() if mask.any()]
    if significant_pairs:
        return (
            f"The curves differ in shape or on average for {format_prose_list(significant_pairs)}, "
            f"though no one time shows it clearly ({evidence})."
        )
    return f"No clear difference ({evidence})."


def _build_test_row(tests: pd.DataFrame) -> dict[str, str]:
    """Format one comparison's average, its limits and its p-values as a table row."""
    row = {name: f"{tests.at['average', name]:.3g}" for name in ("estimate", "lower", "upper")}
    p_values = tests["p_value"][["average", "equal", "parallel"]].dropna()
    for test, p_value in p_values.items():
        is_tiny = p_value < _MIN_PRINTED_P_VALUE
        row[str(test)] = f"<{_MIN_PRINTED_P_VALUE}" if is_tiny else f"{p_value:.3g}"
    return row
