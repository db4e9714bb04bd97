"""The paper's four simulations, and six that depart from its assumptions."""

from benchmarks.problems.means import (
    evaluate_epidemic,
    evaluate_growth,
    evaluate_paper_mean,
    make_related_sources,
    make_unrelated_sources,
)
from benchmarks.problems.problem import Problem
from benchmarks.problems.simulated import (
    Arm,
    build_problem,
    draw_smooth_effects,
    make_gaussian_outcome,
    make_random_schedule,
    make_regular_schedule,
)


def build_standard_suite() -> dict[str, Problem]:
    """Return the ten standard problems by name."""
    designs = {"common": make_regular_schedule, "independent": make_random_schedule}
    frequencies = {"low": (10, 40), "high": (50, 70)}
    paper_problems = {
        f"paper-{design}-{frequency}": build_problem(
            Arm(evaluate_paper_mean, 50, schedule(m_t)),
            *make_related_sources(evaluate_paper_mean, 200, schedule(m_s)),
        )
        for design, schedule in designs.items()
        for frequency, (m_t, m_s) in frequencies.items()
    }
    paper_target = Arm(evaluate_paper_mean, 50, make_random_schedule(10))
    return paper_problems | {
        "no-sources": build_problem(paper_target),
        "useless-sources": build_problem(
            paper_target, *make_unrelated_sources(2, 200, make_random_schedule(40))
        ),
        "some-bad-sources": build_problem(
            Arm(evaluate_paper_mean, 50, make_random_schedule(5)),
            *make_related_sources(evaluate_paper_mean, 100, make_random_schedule(20)),
            *make_unrelated_sources(3, 100, make_random_schedule(20)),
        ),
        "tiny-target": build_problem(
            Arm(evaluate_epidemic, 12, make_random_schedule(4)),
            *make_related_sources(evaluate_epidemic, 150, make_random_schedule(30)),
            outcome=make_gaussian_outcome(0.5),
        ),
        "mixed-designs": build_problem(
            Arm(evaluate_epidemic, 40, make_regular_schedule(8)),
            *make_related_sources(evaluate_epidemic, 150, make_random_schedule(12)),
            outcome=make_gaussian_outcome(0.5),
        ),
        "strong-subjects": build_problem(
            Arm(evaluate_growth, 60, make_random_schedule(4)),
            *make_related_sources(evaluate_growth, 150, make_random_schedule(8)),
            outcome=make_gaussian_outcome(0.2, draw_smooth_effects),
        ),
    }
