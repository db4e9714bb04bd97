"""Problems with one difficulty each, and a sweep from an exact source to an unrelated one."""

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from benchmarks.problems.means import (
    evaluate_bump,
    evaluate_damped_cosine,
    evaluate_dose_response,
    evaluate_epidemic,
    evaluate_paper_mean,
    evaluate_recovery,
    evaluate_seasonal,
    make_related_sources,
    make_unrelated_mean,
)
from benchmarks.problems.outcomes import add_dropout
from benchmarks.problems.problem import Problem
from benchmarks.problems.simulated import (
    Arm,
    MeanFunction,
    Outcome,
    build_problem,
    draw_random_walk,
    draw_smooth_effects,
    make_fixed_schedule,
    make_gaussian_outcome,
    make_random_schedule,
    make_regular_schedule,
)
from benchmarks.problems.thinned import thin_cohort

SOURCE_SIZE = 60
DENSE_SCHEDULE = make_random_schedule(15)


def draw_heavy_tailed(rng: Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return values whose intercepts and noise follow Student's t with 3 degrees of freedom."""
    intercepts = rng.standard_t(3, (len(t), 1))
    return mean + draw_random_walk(rng, t) + 0.5 * (intercepts + rng.standard_t(3, t.shape))


def draw_heteroscedastic(rng: Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return values whose noise SD grows by a factor of 20 over the study."""
    return mean + draw_random_walk(rng, t) + 0.1 * 20**t * rng.standard_normal(t.shape)


def draw_binary(rng: Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return 1 with probability `mean`, correlated within subjects by a latent normal intercept."""
    latent = 0.6 * rng.standard_normal((len(t), 1)) + 0.8 * rng.standard_normal(t.shape)
    return (ndtr(latent) < mean).astype(float)


def draw_counts(rng: Generator, t: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return Poisson counts with a gamma multiplier of mean 1 for each subject."""
    return rng.poisson(mean * rng.gamma(4, 1 / 4, (len(t), 1))).astype(float)


# The higher a reading lies above the mean, the likelier it is to be the subject's last.
DROPOUT_OUTCOME = add_dropout(
    make_gaussian_outcome(0.4, draw_smooth_effects), lambda y, mean: expit(1.2 * (y - mean) - 2.5)
)


def build_sparse_problem(
    mean: MeanFunction, *sources: Arm, outcome: Outcome | None = None
) -> Problem:
    """Return 30 subjects with 6 random visits each, by default with two related sources."""
    return build_problem(
        Arm(mean, 30, make_random_schedule(6)),
        *(sources or make_related_sources(mean, SOURCE_SIZE, DENSE_SCHEDULE)),
        outcome=outcome or make_gaussian_outcome(0.5),
    )


def make_dense_source(mean: MeanFunction) -> Arm:
    """Return a source with `SOURCE_SIZE` subjects on `DENSE_SCHEDULE`."""
    return Arm(mean, SOURCE_SIZE, DENSE_SCHEDULE)


def build_outcome_problems() -> dict[str, Problem]:
    """Return problems with non-Gaussian, incomplete or discontinuous outcomes."""

    def make_risk_curve(shift: float) -> MeanFunction:
        return lambda t: expit(evaluate_recovery(t) - 1.5 + shift)

    def make_rate_curve(factor: float) -> MeanFunction:
        return lambda t: factor * (0.3 + 1.5 * evaluate_dose_response(t))

    return {
        "heavy-tails": build_sparse_problem(evaluate_damped_cosine, outcome=draw_heavy_tailed),
        "changing-noise": build_sparse_problem(evaluate_seasonal, outcome=draw_heteroscedastic),
        "binary": build_sparse_problem(
            make_risk_curve(0),
            make_dense_source(make_risk_curve(-0.4)),
            make_dense_source(make_risk_curve(0.5)),
            outcome=draw_binary,
        ),
        "counts": build_sparse_problem(
            make_rate_curve(1),
            make_dense_source(make_rate_curve(0.8)),
            make_dense_source(make_rate_curve(1.3)),
            outcome=draw_counts,
        ),
        "dropout": build_problem(
            Arm(evaluate_recovery, 50, make_regular_schedule(10)),
            *make_related_sources(evaluate_recovery, SOURCE_SIZE, make_regular_schedule(10)),
            outcome=DROPOUT_OUTCOME,
        ),
        "step": build_sparse_problem(lambda t: np.sin(3 * t) + 2 * (t > 0.55)),
    }


def build_source_problems() -> dict[str, Problem]:
    """Return problems whose sources match the target only in part."""

    def make_variant(index: int) -> MeanFunction:
        return lambda t: evaluate_damped_cosine(t) + np.sin(index) + 0.5 * np.cos(2 * t + 3 * index)

    early_schedule = make_random_schedule(15, 0, 0.5)
    middle_schedule = make_random_schedule(15, 0.3, 0.7)
    return {
        "target-only-feature": build_sparse_problem(
            lambda t: evaluate_recovery(t) + 2 * evaluate_bump(t, 0.75, 0.04),
            *make_related_sources(evaluate_recovery, SOURCE_SIZE, DENSE_SCHEDULE),
        ),
        "source-only-feature": build_sparse_problem(
            evaluate_recovery,
            *make_related_sources(
                lambda t: evaluate_recovery(t) + evaluate_bump(t, 0.75, 0.04),
                SOURCE_SIZE,
                DENSE_SCHEDULE,
            ),
        ),
        "other-amplitude": build_sparse_problem(
            evaluate_epidemic,
            make_dense_source(lambda t: 0.4 * evaluate_epidemic(t)),
            make_dense_source(lambda t: 2.5 * evaluate_epidemic(t)),
        ),
        "partial-sources": build_sparse_problem(
            evaluate_seasonal,
            make_related_sources(evaluate_seasonal, SOURCE_SIZE, early_schedule)[0],
            make_related_sources(evaluate_seasonal, SOURCE_SIZE, middle_schedule)[1],
        ),
        "many-small-sources": build_sparse_problem(
            evaluate_damped_cosine,
            *(Arm(make_variant(index), 8, make_random_schedule(8)) for index in range(1, 13)),
        ),
        "one-good-source": build_sparse_problem(
            evaluate_paper_mean,
            make_related_sources(evaluate_paper_mean, SOURCE_SIZE, DENSE_SCHEDULE)[0],
            *(
                make_dense_source(lambda t, index=index: evaluate_seasonal(t) + index * t / 2)
                for index in range(3)
            ),
        ),
    }


def build_schedule_problems() -> dict[str, Problem]:
    """Return problems with few subjects, few visits or unevenly spaced visits."""

    def build_three_visit_problem(grid: np.ndarray) -> Problem:
        def evaluate_rise(t: np.ndarray) -> np.ndarray:
            return 3 * (1 - np.exp(-4 * t))

        arms = (
            Arm(evaluate_rise, 30, make_regular_schedule(3)),
            *make_related_sources(evaluate_rise, SOURCE_SIZE, make_regular_schedule(3)),
        )
        return build_problem(*arms, outcome=make_gaussian_outcome(0.5), grid=grid)

    def make_titre_curve(offset: float) -> MeanFunction:
        return lambda day: 4 * (np.exp(-day / 90) - np.exp(-day / 3)) + offset * (1 + day / 365)

    days = [0, *2 ** np.arange(9), 365]
    sizes_by_offset = {0.0: 30, 0.4: SOURCE_SIZE, -0.3: SOURCE_SIZE}
    return {
        "ten-subjects": build_problem(
            Arm(evaluate_dose_response, 10, make_random_schedule(6)),
            *make_related_sources(evaluate_dose_response, SOURCE_SIZE, DENSE_SCHEDULE),
            outcome=make_gaussian_outcome(0.5),
        ),
        "three-visits": build_three_visit_problem(np.linspace(0, 1, 3)),
        "three-visits-between": build_three_visit_problem(
            np.delete(np.linspace(0, 1, 41), [0, 20, 40])
        ),
        "doubling-days": build_problem(
            *(
                Arm(make_titre_curve(offset), size, make_fixed_schedule(days))
                for offset, size in sizes_by_offset.items()
            ),
            outcome=make_gaussian_outcome(0.5, lambda rng, day: draw_random_walk(rng, day / 365)),
            # Each gap between visits counts equally, so the first days are scored too.
            grid=np.interp(np.linspace(0, 10, 241), np.arange(11), days),
            domain=(0.0, 365.0),
        ),
    }


def build_dataset_problems() -> dict[str, Problem]:
    """Return problems resampled from the package's example data."""
    from fdmean import datasets

    covid = datasets.covid()
    weather = datasets.weather()
    return {
        "covid-us-20x4": thin_cohort(covid, "us-states", 20, 4),
        "covid-europe-20x5": thin_cohort(covid, "europe", 20, 5),
        "weather-atlantic-12x8": thin_cohort(weather, "atlantic", 12, 8),
        "weather-continental-10x12": thin_cohort(weather, "continental", 10, 12),
    }


def build_extra_suite() -> dict[str, Problem]:
    """Return all the problems with one difficulty, by name."""
    return (
        build_schedule_problems()
        | build_outcome_problems()
        | build_source_problems()
        | build_dataset_problems()
    )


def build_sweep_suite() -> dict[str, Problem]:
    """Return problems whose source blends the target's mean with an unrelated one."""

    def make_blended_mean(weight: float) -> MeanFunction:
        return lambda t: (1 - weight) * evaluate_paper_mean(t) + weight * make_unrelated_mean(0)(t)

    return {
        f"sweep-{subject_count}-{weight:.2f}": build_problem(
            Arm(evaluate_paper_mean, subject_count, make_random_schedule(8)),
            Arm(make_blended_mean(weight), 200, make_random_schedule(20)),
        )
        for subject_count in (10, 50)
        for weight in (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1)
    }
