"""Binomial and Poisson problems: a sparse target, and two sources that differ on the link scale."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from benchmarks.problems import outcomes
from benchmarks.problems.means import (
    evaluate_bump,
    evaluate_dose_response,
    evaluate_epidemic,
    evaluate_recovery,
    evaluate_seasonal,
)
from benchmarks.problems.outcomes import (
    make_exchangeable_copula,
    make_outcome,
    with_exposure,
    with_trials,
)
from benchmarks.problems.problem import Problem
from benchmarks.problems.simulated import (
    Arm,
    MeanFunction,
    Outcome,
    Schedule,
    build_problem,
    make_random_schedule,
    make_regular_schedule,
)


def build_family_suite() -> dict[str, Problem]:
    """Return the binomial and Poisson problems by name."""

    def build_family_problem(
        family: str,
        linear_predictor: MeanFunction,
        outcome: Outcome,
        target_schedule: Schedule,
        source_schedule: Schedule,
    ):
        inverse_link = expit if family == "binomial" else np.exp
        arms = (
            Arm(lambda t: inverse_link(linear_predictor(t)), 40, target_schedule),
            Arm(lambda t: inverse_link(linear_predictor(t) + 0.5 - 0.4 * t), 100, source_schedule),
            Arm(
                lambda t: inverse_link(linear_predictor(t) - 0.4 + 0.5 * t**2), 100, source_schedule
            ),
        )
        return replace(build_problem(*arms, outcome=outcome), family=family)

    def evaluate_fever(t: np.ndarray) -> np.ndarray:
        return 2.5 * evaluate_bump(t, 0.3, 0.08) + t - 2.5

    irregular = (make_random_schedule(5), make_random_schedule(15))
    common = (make_regular_schedule(8), make_regular_schedule(22))
    events = make_outcome(outcomes.to_binary, make_exchangeable_copula(0.4))
    counts = make_outcome(outcomes.to_poisson, make_exchangeable_copula(0.4))
    risks = make_outcome(outcomes.to_probability, make_exchangeable_copula(0.8))
    rates = make_outcome(outcomes.make_log_normal_marginal(0.5), make_exchangeable_copula(0.8))
    trials_problem = build_family_problem(
        "binomial", lambda t: 0.7 * evaluate_seasonal(t) - 1, risks, *irregular
    )
    exposure_problem = build_family_problem(
        "poisson", lambda t: 0.5 * evaluate_epidemic(t) - 4, rates, *irregular
    )
    return {
        "binary-irregular": build_family_problem(
            "binomial", lambda t: evaluate_recovery(t) - 1.5, events, *irregular
        ),
        "binary-common": build_family_problem("binomial", evaluate_fever, events, *common),
        "trials-irregular": replace(trials_problem, draw=with_trials(trials_problem.draw, 12)),
        "counts-irregular": build_family_problem(
            "poisson", lambda t: 0.7 * evaluate_dose_response(t) - 1, counts, *irregular
        ),
        "counts-common": build_family_problem(
            "poisson", lambda t: 0.6 * evaluate_seasonal(t), counts, *common
        ),
        "exposure-irregular": replace(
            exposure_problem, draw=with_exposure(exposure_problem.draw, 60)
        ),
    }
