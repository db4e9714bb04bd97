"""The arguments that the public calls share, validated as far as possible without the rows."""

from dataclasses import dataclass
from typing import Any

from fdmean.core.families import list_family_kinds
from fdmean.estimators.base import Estimator, Feature
from fdmean.estimators.mmrm.method import MmrmEstimator
from fdmean.estimators.spline.method import SplineEstimator
from fdmean.exceptions import DataError
from fdmean.local.method import LocalEstimator
from fdmean.messages import format_argument, get_phrase, quote_value
from fdmean.pipeline.external_sources import NamedSources, split_sources
from fdmean.preprocessing import Columns, with_missing_codes
from fdmean.preprocessing.diagnostics import parse_skip_checks
from fdmean.validation import check_choice, check_integer, require_boolean

ESTIMATOR_CLASSES: tuple[type[Estimator], ...] = (SplineEstimator, MmrmEstimator, LocalEstimator)
MAX_SEED = 2**64


@dataclass(frozen=True, eq=False)
class FitOptions:
    """The validated options of `fit`, `fit_all`, `compare` or `compare_all`."""

    columns: Columns
    estimator: Estimator
    source_labels: list[Any] | None  # Groups of the table. None selects the call's default.
    external_sources: NamedSources  # Fits and references.
    family: str  # "auto" or the kind of a family.
    baseline: Any
    domain: Any
    seed: int
    progress: bool | None

    @classmethod
    def from_arguments(
        cls,
        columns: Columns,
        *,
        method: Any,
        sources: Any,
        family: Any,
        baseline: Any,
        domain: Any,
        seed: Any,
        progress: Any,
    ) -> "FitOptions":
        """Validate the public arguments of the same names."""
        source_labels, external_sources = split_sources(sources)
        return cls(
            columns=columns,
            estimator=build_estimator(method),
            source_labels=source_labels,
            external_sources=external_sources,
            family=check_choice("family", family, ("auto", *list_family_kinds())),
            baseline=baseline,
            domain=domain,
            seed=check_integer("seed", seed, 0, MAX_SEED),
            progress=None if progress is None else require_boolean("progress", progress),
        )

    def check_features(self, table: Any) -> None:
        """Raise a `DataError` if the estimator does not support these options or this `table`."""
        is_requested = {
            Feature.BASELINE: self.baseline is not None,
            Feature.CLUSTERS: self.columns.cluster is not None,
            Feature.FAMILIES: self.family not in ("auto", "gaussian"),
            Feature.WEIGHTS: self.columns.weights is not None,
            Feature.COVARIATES: bool(self.columns.covariates),
            Feature.SOURCES: bool(self.source_labels),
            Feature.EXTERNAL_SOURCES: bool(self.external_sources),
            Feature.DASK: hasattr(table, "__dask_graph__"),
        }
        for feature in is_requested:
            if is_requested[feature]:
                self.estimator.require(feature)


def build_estimator(method: Any) -> Estimator:
    """Return the estimator for ``method=``, which is a name or an instance of an options class."""
    for estimator_class in ESTIMATOR_CLASSES:
        if isinstance(method, estimator_class.options_class):
            return estimator_class(method)
        if isinstance(method, str) and method == estimator_class.method:
            return estimator_class(estimator_class.options_class())
    names = ", ".join(f'"{estimator_class.method}"' for estimator_class in ESTIMATOR_CLASSES)
    raise DataError(
        f"method must be {names}, {get_phrase('methods')}, but it is {quote_value(method)}.",
        code="invalid-argument",
    )


def build_columns(
    *, missing: Any, skip_checks: Any, nested: Any, paired: Any = False, **column_names: Any
) -> Columns:
    """Validate the public arguments that describe the table.

    `column_names` are the keywords that name columns, such as ``subject`` and ``covariates``.
    """
    is_nested = require_boolean("nested", nested)
    is_paired = require_boolean("paired", paired)
    if is_paired and is_nested:
        raise DataError(
            f"An id in two groups is one subject with {format_argument('paired', True)}, and two "
            f"with {format_argument('nested', True)}. Pass only one of them.",
            code="conflicting-options",
        )
    columns = Columns(
        nested=is_nested,
        paired=is_paired,
        skip_checks=parse_skip_checks(skip_checks),
        **column_names,
    )
    return with_missing_codes(columns, missing)
