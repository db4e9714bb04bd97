"""``method="local"`` as an `Estimator` and a `FittedModel`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from fdmean.core.arrays import Floats
from fdmean.core.sample import Sample
from fdmean.estimators.base import Estimator, Feature, FitProblem, FittedModel, TargetFit
from fdmean.inference.curve import NumericCurve
from fdmean.local.estimator import fit_local
from fdmean.local.notes import build_local_notes
from fdmean.local.options import Local
from fdmean.local.report import LocalReport
from fdmean.messages import get_phrase


class _LocalMethod:
    """The name and features that the estimator and its fitted model share."""

    method: ClassVar[str] = "local"
    scope: ClassVar[str] = "gives the curve only, as in the paper"
    features: ClassVar[frozenset[Feature]] = frozenset({Feature.SOURCES, Feature.LOCAL_REGRESSIONS})


@dataclass(frozen=True, eq=False)
class LocalModel(_LocalMethod, FittedModel):
    """An average of piecewise polynomials. It is solved directly, without iteration."""

    piecewise_curve: NumericCurve
    report: LocalReport
    options: Local

    @property
    def curve(self) -> NumericCurve:
        return self.piecewise_curve

    @property
    def converged(self) -> bool:
        return True

    @property
    def iteration_count(self) -> int:
        return 0

    def fit_target_only(self, target: Sample, period: float | None, seed: int) -> NumericCurve:
        return fit_local(target, self.options, seed).curve

    def get_regression_options(self) -> Local:
        return self.options

    def build_method_notes(self, format_times: Callable[[Floats], list[str]]) -> dict[str, str]:
        return build_local_notes(self.report, format_times)


@dataclass(frozen=True)
class LocalEstimator(_LocalMethod, Estimator):
    """The adaptive local polynomial estimator of Cai, Kim and Pu (2024)."""

    options_class: ClassVar[type] = Local
    options: Local

    def format_remedy(self, feature: Feature) -> str:
        if feature is Feature.DASK:
            return (
                "It needs all rows in memory, and this is a Dask table. Use the default, "
                f"{get_phrase('spline')}, or pass data.compute() if it fits."
            )
        return super().format_remedy(feature)

    def fit(self, problem: FitProblem) -> TargetFit:
        local_fit = fit_local(problem.sample, self.options, problem.seed, problem.track_steps)
        model = LocalModel(local_fit.curve, local_fit.report, self.options)
        return TargetFit(model, get_local_regressions=local_fit.ols)
