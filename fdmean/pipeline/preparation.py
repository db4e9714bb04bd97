"""Read a table and its external sources into the input of an estimator."""

from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

from fdmean.core.families import GAUSSIAN
from fdmean.estimators.base import Estimator, Feature, FitProblem
from fdmean.estimators.mmrm.method import MmrmEstimator
from fdmean.estimators.mmrm.options import Visits
from fdmean.exceptions import DataError
from fdmean.messages import format_option, get_phrase
from fdmean.pipeline.external_sources import ExternalSources, attach_external_sources
from fdmean.pipeline.metadata import build_metadata
from fdmean.pipeline.options import FitOptions
from fdmean.pipeline.outcome_family import get_named_family, select_shared_family
from fdmean.preprocessing import ValidatedData, read_table
from fdmean.reporting.labels import format_times
from fdmean.reporting.progress import show_pass_progress, show_progress
from fdmean.state import FitMetadata


class PreparedFit(NamedTuple):
    """An estimator, its input, and what the result records about the table."""

    estimator: Estimator
    problem: FitProblem
    metadata: FitMetadata
    data: ValidatedData
    external_sources: ExternalSources


def prepare_fit(table: Any, targets: list[Any], options: FitOptions) -> PreparedFit:
    """Read the groups labelled `targets` and their sources from `table`, and select the family."""
    options.check_features(table)
    target_count = len(targets)
    data = read_table(
        table,
        options.columns,
        targets=targets,
        sources=options.source_labels if options.estimator.supports(Feature.SOURCES) else [],
        domain=options.domain,
        period=options.estimator.period,
        baseline=options.baseline,
        family=options.family,
        allows_single_subject=target_count == 1
        and options.estimator.supports(Feature.SINGLE_SUBJECT),
    )
    estimator = _select_estimator(data, target_count, options)
    data, external_sources = attach_external_sources(
        data, options.external_sources, target_count, options.domain
    )
    metadata = build_metadata(data, target_count, options.seed, options.family)
    metadata = external_sources.extend_metadata(metadata)
    for first_index, second_index in combinations(range(target_count), 2):
        _check_overlap(metadata.select_pair(first_index, second_index))

    family = GAUSSIAN
    if estimator.supports(Feature.FAMILIES):
        named_family = get_named_family(options.family, data, target_count)
        family = named_family or select_shared_family(table, data, target_count)
    problem = FitProblem(
        sample=data.sample,
        schema=data.schema,
        family=family,
        seed=options.seed,
        target_count=target_count,
        external_means=external_sources.means,
        track_steps=partial(show_progress, progress=options.progress, label="Fitting"),
        track_passes=partial(show_pass_progress, progress=options.progress),
    )
    return PreparedFit(estimator, problem, metadata, data, external_sources)


def _select_estimator(data: ValidatedData, target_count: int, options: FitOptions) -> Estimator:
    """Return the requested estimator, or analysis of covariance if there is nothing to smooth."""
    if not data.is_single_visit or options.estimator.supports(Feature.SINGLE_VISIT):
        return options.estimator
    if options.external_sources or data.sample.group_count > target_count:
        raise DataError(
            "There is only one time after the baseline, and so no shape to borrow. For an "
            f"analysis of covariance, leave out {format_option('sources')} and pass "
            f"{get_phrase('visits')}.",
            code="single-visit",
        )
    return MmrmEstimator(Visits())


def _check_overlap(pair: FitMetadata) -> None:
    """Raise a `DataError` if the two targets of `pair` have no interval of time in common."""
    if pair.support.has_overlap:
        return
    first_label, second_label = pair.schema.group_labels[:2]
    first_range, second_range = (
        " to ".join(format_times(pair.schema.time_axis, [support.start, support.end]))
        for support in pair.support.groups
    )
    raise DataError(
        f"The groups share no interval of {pair.schema.columns.t!r}: {first_label!r} runs from "
        f"{first_range} and {second_label!r} from {second_range}. To compare them, count time "
        "from each group's own start.",
        code="no-overlap",
    )
