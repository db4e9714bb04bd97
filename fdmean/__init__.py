"""Estimate the mean curve of a small, sparsely observed group, borrowing shape from other groups.

The input is a long table with a row for each measurement: a subject, a group, a time and a value.
Importing the package also adds the functions below to pandas, as in ``df.fdmean.fit(...)``.

describe, plot, plot_data
    Inspect a table.
fit, fit_all
    Estimate one group's mean curve, or every group's.
compare, compare_all
    Estimate and test the differences between groups.
Spline, Visits, Local
    The options of each ``method=``.
reference
    Use a published curve as a source.
load, from_json
    Open a saved result.
datasets, simulate
    Example data.
local, rates
    The algorithms and convergence rates of Cai, Kim and Pu (2024).
r
    Pass results to an R session that runs inside Python.

Examples
--------
>>> import fdmean
>>> fit = fdmean.fit(fdmean.datasets.pbc(), "men")
>>> fit.band([0, 5]).shape[0], fit.converged
(2, True)
"""

from fdmean import accessor, datasets, local, r
from fdmean.api import compare, compare_all, describe, fit, fit_all, plot, plot_data
from fdmean.estimators.mmrm.options import Visits
from fdmean.estimators.spline.options import Spline
from fdmean.exceptions import DataError, FitWarning
from fdmean.local import Local
from fdmean.local.rates import rates
from fdmean.preprocessing.reference import Reference, reference
from fdmean.results.comparison import Comparison
from fdmean.results.comparisons import Comparisons
from fdmean.results.components import Components
from fdmean.results.curve import Curve
from fdmean.results.fit import Fit
from fdmean.results.fits import Fits
from fdmean.results.loading import from_json, load
from fdmean.simulation import simulate

__all__ = [
    "Comparison",
    "Comparisons",
    "Components",
    "Curve",
    "DataError",
    "Fit",
    "FitWarning",
    "Fits",
    "Local",
    "Reference",
    "Spline",
    "Visits",
    "accessor",
    "compare",
    "compare_all",
    "datasets",
    "describe",
    "fit",
    "fit_all",
    "from_json",
    "load",
    "local",
    "plot",
    "plot_data",
    "r",
    "rates",
    "reference",
    "simulate",
]


def __dir__() -> list[str]:
    """List the public names and the special attributes, without the internal modules."""
    special_names = [name for name in globals() if name.startswith("__")]
    return [*__all__, *special_names, "__version__"]


def __getattr__(name: str) -> str:
    """Return ``__version__`` on demand, because reading package metadata slows the import."""
    if name != "__version__":
        raise AttributeError(f"module 'fdmean' has no attribute {name!r}")
    from importlib.metadata import version

    return version("fdmean")
