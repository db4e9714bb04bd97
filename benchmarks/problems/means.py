"""Mean curves on [0, 1], and sources made from them."""

import numpy as np
from scipy.special import expit

from benchmarks.problems.simulated import Arm, MeanFunction, Schedule


def evaluate_bump(t: np.ndarray, centre: float, width: float) -> np.ndarray:
    """Return a Gaussian bump of height 1 at `centre`, with standard deviation `width`."""
    return np.exp(-0.5 * ((t - centre) / width) ** 2)


def evaluate_paper_mean(t: np.ndarray) -> np.ndarray:
    """Return the target mean of Cai, Kim and Pu's simulations: a growing oscillation and a kink."""
    return t * np.cos(25 * t) + 4 * np.abs(t - 0.5)


def evaluate_epidemic(t: np.ndarray) -> np.ndarray:
    """Return three waves, the last of which is tall and narrow."""
    return (
        1.5 * evaluate_bump(t, 0.15, 0.03)
        + 2.5 * evaluate_bump(t, 0.45, 0.06)
        + 5 * evaluate_bump(t, 0.72, 0.02)
    )


def evaluate_growth(t: np.ndarray) -> np.ndarray:
    """Return decelerating growth with one late spurt."""
    return 4 * np.sqrt(t + 0.02) + 2 / (1 + np.exp(25 * (0.65 - t)))


def evaluate_seasonal(t: np.ndarray) -> np.ndarray:
    """Return two cycles with a harmonic, on a linear trend."""
    return 1.5 * np.sin(4 * np.pi * t) + 0.6 * np.cos(10 * np.pi * t) + t


def evaluate_dose_response(t: np.ndarray) -> np.ndarray:
    """Return a concentration with fast absorption and slow elimination."""
    return 6 * (np.exp(-3 * t) - np.exp(-18 * t))


def evaluate_damped_cosine(t: np.ndarray) -> np.ndarray:
    """Return an oscillation with exponentially decaying amplitude."""
    return 3 * np.exp(-2.5 * t) * np.cos(18 * t)


def evaluate_recovery(t: np.ndarray) -> np.ndarray:
    """Return an early dip followed by a rise to a plateau."""
    return 3 * expit(12 * (t - 0.5)) - 1.5 * evaluate_bump(t, 0.2, 0.08)


def make_unrelated_mean(index: int) -> MeanFunction:
    """Return a sinusoid that resembles no target. Its frequency increases with `index`."""
    return lambda t: 2 * np.sin((17 + 7 * index) * t + index)


def make_related_sources(mean: MeanFunction, subject_count: int, schedule: Schedule) -> list[Arm]:
    """Return two sources whose means differ from `mean` by the paper's smooth offsets."""
    offsets = (np.square, lambda t: -np.expm1(t))
    return [
        Arm(lambda t, offset=offset: mean(t) + offset(t), subject_count, schedule)
        for offset in offsets
    ]


def make_unrelated_sources(source_count: int, subject_count: int, schedule: Schedule) -> list[Arm]:
    """Return sources that resemble neither the target nor each other."""
    return [
        Arm(make_unrelated_mean(index), subject_count, schedule) for index in range(source_count)
    ]
