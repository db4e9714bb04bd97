"""The models of mgcv.R, run in an embedded R."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

MODELS = ("target", "difference", "subjects")


@cache
def get_r_session():
    """Return the embedded R session with the models loaded, starting it on the first call."""
    from rpy2 import robjects

    robjects.r["source"](str(Path(__file__).with_suffix(".R")))
    return robjects.r


def to_vector(values):
    """Copy `values` into an R double vector."""
    from rpy2.rinterface import FloatSexpVector

    return FloatSexpVector.from_memoryview(memoryview(np.array(values, dtype=float)))


def to_frame(table: pd.DataFrame):
    """Copy a table into R, with numbered subjects and the groups as text."""
    r = get_r_session()
    codes, labels = pd.factorize(table["group"])
    return r["data.frame"](
        subject=to_vector(pd.factorize(table["subject"])[0]),
        group=r["["](r["c"](*labels), to_vector(codes + 1)),
        t=to_vector(table["t"]),
        **{name: to_vector(table[name]) for name in ("y", "exposure") if name in table},
    )


def fit(model: str, frame, **options: str):
    """Fit `model`, one of `MODELS`, to a `frame` from `to_frame`."""
    return get_r_session()[f"fit_{model}"](frame, **options)


def predict_target_mean(fitted, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the target's estimate and standard error at the times `grid`."""
    estimate, se = get_r_session()["predict_target_mean"](fitted, to_vector(grid))
    return np.array(estimate), np.array(se)


def predict_group_means(fitted, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every group's estimates and standard errors, from the difference-smooth model."""
    estimate, se = get_r_session()["predict_group_means"](fitted, to_vector(grid))
    return np.array(estimate), np.array(se)


def compute_critical_value(fitted, grid: np.ndarray) -> float:
    """Return the multiple of the standard error that gives a simultaneous 95% band on `grid`."""
    return get_r_session()["compute_critical_value"](fitted, to_vector(grid))[0]
