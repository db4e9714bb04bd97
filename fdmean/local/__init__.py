"""The estimators of Cai, Kim and Pu (2024). docs/paper.md maps the paper to these names."""

from fdmean.local.algorithms import (
    adaptive_common,
    adaptive_independent,
    conventional_learning,
    local_polynomial,
    transfer_learning,
)
from fdmean.local.bandwidths import common_bandwidth, independent_bandwidth
from fdmean.local.estimator import LocalFit, fit_local
from fdmean.local.options import Local
from fdmean.local.report import LocalReport

__all__ = [
    "Local",
    "LocalFit",
    "LocalReport",
    "adaptive_common",
    "adaptive_independent",
    "common_bandwidth",
    "conventional_learning",
    "fit_local",
    "independent_bandwidth",
    "local_polynomial",
    "transfer_learning",
]
