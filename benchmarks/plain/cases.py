"""The estimands of the benchmark, by name."""

import numpy as np

from benchmarks.plain import studies
from benchmarks.plain.estimands import (
    Estimand,
    define_average,
    define_change,
    define_null_difference,
    define_peak_time,
    define_visit_mean,
)
from benchmarks.plain.studies import (
    make_irregular_sampler,
    make_random_intercept_outcome,
    make_scheduled_sampler,
    normalize_to_baseline,
)
from benchmarks.problems import outcomes
from benchmarks.problems.means import evaluate_bump
from benchmarks.problems.outcomes import (
    add_dropout,
    make_ar1_copula,
    make_exchangeable_copula,
    make_log_normal_marginal,
    make_outcome,
)

DAYS = np.arange(28.0)
WEEKS = np.array([0.0, 4, 8, 12, 16, 24])
SEVEN_VISITS = np.arange(7.0)
INDEPENDENT_EVENTS = make_outcome(outcomes.to_binary, make_exchangeable_copula(0))
PERSISTENT_EVENTS = make_outcome(outcomes.to_binary, make_exchangeable_copula(1))
CORRELATED_EVENTS = make_outcome(outcomes.to_binary, make_exchangeable_copula(0.4))
INDEPENDENT_COUNTS = make_outcome(outcomes.to_poisson, make_exchangeable_copula(0))


def build_event_cases() -> dict[str, Estimand]:
    """Return cases with binary or binomial outcomes."""
    onset = np.interp(DAYS, [22, 27], [0, 0.2])
    fever = np.interp(DAYS, [1, 2, 3, 4, 5], [0, 0.2, 0.1, 0.03, 0])
    protected = np.interp(WEEKS, [0, 4, 24], [0.1, 0.99, 0.96])
    probabilities = make_scheduled_sampler(
        SEVEN_VISITS,
        np.where(SEVEN_VISITS == 3, 0.3, 0.03),
        25,
        make_outcome(outcomes.to_probability, make_exchangeable_copula(0.7)),
    )
    return {
        "late-onset": define_visit_mean(
            make_scheduled_sampler(DAYS, onset, 60, PERSISTENT_EVENTS), 27, 0.2
        ),
        "brief-fever": define_visit_mean(
            make_scheduled_sampler(DAYS, fever, 60, INDEPENDENT_EVENTS), 2, 0.2
        ),
        "fading-symptom": define_visit_mean(
            make_scheduled_sampler(DAYS, 0.4 / 2**DAYS, 60, INDEPENDENT_EVENTS), 0, 0.4
        ),
        "rare-events": define_average(
            make_scheduled_sampler(SEVEN_VISITS, 0.01, 100, INDEPENDENT_EVENTS), 0.01
        ),
        "near-certain": define_visit_mean(
            make_scheduled_sampler(WEEKS, protected, 120, CORRELATED_EVENTS), 24, 0.96
        ),
        "trials": define_visit_mean(
            outcomes.with_trials(probabilities, 20), 3, 0.3, family="binomial"
        ),
        "irregular-events": define_average(
            make_irregular_sampler(lambda t: 0.25 * (t > 0.6), 150, 8, CORRELATED_EVENTS), 0.25, 0.7
        ),
    }


def build_count_cases() -> dict[str, Estimand]:
    """Return cases with count outcomes."""
    times = np.arange(10.0)
    rates = make_scheduled_sampler(
        times,
        0.002 + 0.05 * (times == 6),
        40,
        make_outcome(make_log_normal_marginal(0.5), make_exchangeable_copula(0.8)),
    )
    flare = make_scheduled_sampler(
        times,
        0.5 + 7.5 * (times == 2),
        50,
        make_outcome(outcomes.make_negative_binomial_marginal(1), make_exchangeable_copula(0.5)),
    )
    cured = make_scheduled_sampler(
        DAYS,
        3.0 * (DAYS < 10),
        25,
        make_outcome(outcomes.to_poisson, make_exchangeable_copula(0.3)),
    )
    return {
        "outbreak": define_visit_mean(
            make_scheduled_sampler(
                DAYS, 0.4 * evaluate_bump(DAYS, 14, 1.5), 30, INDEPENDENT_COUNTS
            ),
            14,
            0.4,
        ),
        "drop-to-zero": define_change(cured, 9, 10, -3),
        "exposure": define_visit_mean(outcomes.with_exposure(rates, 100), 6, 0.052),
        "overdispersed": define_visit_mean(flare, 2, 8),
    }


def build_skewed_cases() -> dict[str, Estimand]:
    """Return cases with skewed, non-negative outcomes."""
    costs = make_scheduled_sampler(
        SEVEN_VISITS,
        1.0,
        100,
        make_outcome(
            make_log_normal_marginal(0.9 * 2**0.5, nonzero_fraction=0.1),
            make_exchangeable_copula(0.5),
        ),
    )
    spike = 2 + np.where(DAYS < 2, 0, 60 * np.exp(2 - DAYS))
    skewed_outcome = make_outcome(
        make_log_normal_marginal(0.6 * 2**0.5), make_exchangeable_copula(0.5)
    )
    percent_of_baseline = normalize_to_baseline(
        make_outcome(make_log_normal_marginal(0.4), make_exchangeable_copula(0.5)), np.divide, 100
    )
    halved = make_scheduled_sampler(WEEKS, np.where(WEEKS > 0, 0.5, 1), 40, percent_of_baseline)
    return {
        "mostly-zero-costs": define_average(costs, 1),
        "skewed-spike": define_visit_mean(
            make_scheduled_sampler(DAYS, spike, 30, skewed_outcome), 2, 62
        ),
        # The ratio of two such values has the mean exp(sd^2 (1 - correlation)).
        "percent-of-baseline": define_change(halved, 0, 4, 50 * np.exp(0.4**2 * 0.5) - 100),
    }


def build_step_cases() -> dict[str, Estimand]:
    """Return cases whose mean changes abruptly."""
    changes = normalize_to_baseline(make_random_intercept_outcome(4), np.subtract)
    falling_means = 5 * np.expm1(-DAYS)
    times = np.arange(20.0)
    two_step_means = 2.0 * (times >= 5) - 1.5 * (times >= 14)
    return {
        "step": define_change(
            make_scheduled_sampler(DAYS, 1.0 * (DAYS >= 12), 40, make_random_intercept_outcome(1)),
            11,
            12,
            1,
        ),
        "two-steps": define_change(
            make_scheduled_sampler(times, two_step_means, 20, make_random_intercept_outcome(1)),
            13,
            14,
            -1.5,
        ),
        "irregular-step": define_average(
            make_irregular_sampler(
                lambda t: 2.0 * (t > 0.8), 80, 10, make_random_intercept_outcome(1)
            ),
            2,
            0.82,
        ),
        "from-baseline-daily": define_change(
            make_scheduled_sampler(DAYS, falling_means, 40, changes), 0, 4, falling_means[4]
        ),
        "from-baseline-weeks": define_change(
            make_scheduled_sampler(WEEKS, -3.0 * (WEEKS > 0), 40, changes), 0, 4, -3
        ),
    }


def build_design_cases() -> dict[str, Estimand]:
    """Return cases with unbalanced subjects, a covariate or shifted sources."""
    adjusted = studies.with_covariate(
        make_scheduled_sampler(SEVEN_VISITS, 0.0, 200, make_random_intercept_outcome(0.5)), 2
    )
    return {
        "frequent-visitors": define_average(studies.make_informative_visit_sampler(300, 1.5), 0),
        "frequent-visitors-compared": define_null_difference(
            studies.make_informative_visit_sampler(150, 1.5, True)
        ),
        "one-monitored-subject": define_average(
            studies.make_dominant_subject_sampler(30, 5, 1000), 0
        ),
        "strong-covariate": define_visit_mean(adjusted, 0, 0, covariates=["x"]),
        "lagged-sources": define_peak_time(
            studies.make_shifted_source_sampler(-0.015, 15, 0.08), 0.5
        ),
        "later-sources": define_peak_time(studies.make_shifted_source_sampler(0.04, 25, 0.12), 0.5),
    }


def build_dropout_cases() -> dict[str, Estimand]:
    """Return cases where dropout depends on the last value, which biases the sample mean."""
    events = add_dropout(
        make_outcome(outcomes.to_binary, make_ar1_copula(0.8)), lambda y, mean: 0.04 + 0.3 * y
    )
    settings = {
        "log-normal": (
            add_dropout(
                make_outcome(make_log_normal_marginal(0.8), make_ar1_copula(0.8)),
                outcomes.compute_dropout_probability,
            ),
            1.0,
            2.0,
        ),
        "binary": (events, 0.2, 0.4),
    }
    return {
        f"dropout-{name}-{subject_count}": define_visit_mean(
            make_scheduled_sampler(
                SEVEN_VISITS, np.linspace(first_mean, last_mean, 7), subject_count, outcome
            ),
            6,
            last_mean,
            min_coverage=0.85,
        )
        for name, (outcome, first_mean, last_mean) in settings.items()
        for subject_count in (300, 2000)
    }


ESTIMANDS = (
    build_event_cases()
    | build_count_cases()
    | build_skewed_cases()
    | build_step_cases()
    | build_design_cases()
    | build_dropout_cases()
)
