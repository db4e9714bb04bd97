"""False alarms, power and coverage of `compare`, with and without covariates."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import ttest_ind

import fdmean
from benchmarks.inference.case import Case, Metrics, Section, average_over_seeds, compute_coverage
from benchmarks.problems.means import (
    evaluate_bump,
    evaluate_dose_response,
    evaluate_epidemic,
    evaluate_growth,
    evaluate_paper_mean,
    evaluate_seasonal,
    make_related_sources,
)
from benchmarks.problems.outcomes import (
    TableSampler,
    add_dropout,
    make_ar1_copula,
    make_exchangeable_copula,
    make_log_normal_marginal,
    make_negative_binomial_marginal,
    make_outcome,
    to_binary,
)
from benchmarks.problems.simulated import (
    Arm,
    MeanFunction,
    Schedule,
    draw_smooth_effects,
    draw_table,
    make_gaussian_outcome,
    make_random_schedule,
    make_regular_schedule,
)

DESIGNS = {"common": make_regular_schedule(10), "independent": make_random_schedule(6)}
RANDOM_WALK_OUTCOME = make_gaussian_outcome()
SMOOTH_OUTCOME = make_gaussian_outcome(0.3, draw_smooth_effects)


def make_two_group_sampler(
    a: Arm, b: Arm, *sources: Arm, sd_ratio: float = 1.0, outcome=RANDOM_WALK_OUTCOME
) -> TableSampler:
    """Return a sampler of "target", "s1" and any `sources`. `sd_ratio` scales the target's SD."""

    def draw(seed: int) -> pd.DataFrame:
        table = draw_table([a, b, *sources], outcome, seed)
        if sd_ratio == 1:
            return table
        mean = a.mean(table["t"].to_numpy())
        scaled_y = mean + sd_ratio * (table["y"] - mean)
        return table.assign(y=table["y"].where(table["group"] != "target", scaled_y))

    return draw


def make_random_split_sampler(
    name: str, group: str, target_size: int, max_visits: int | None = None
) -> TableSampler:
    """Return a sampler that splits `group` of the dataset `name` into "target" and "s1"."""
    rows = getattr(fdmean.datasets, name)().query("group == @group")[["subject", "t", "y"]]
    ids = np.sort(np.asarray(rows["subject"].unique()))

    def draw(seed: int) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        is_target = rows["subject"].isin(rng.choice(ids, target_size, replace=False))
        table = rows.assign(group=np.where(is_target, "target", "s1"))
        if max_visits is None:
            return table
        return (
            table.sample(frac=1, random_state=rng)
            .groupby("subject", observed=True)
            .head(max_visits)
        )

    return draw


def with_different_schedules(draw: TableSampler) -> TableSampler:
    """Keep every third time in the target, and every fourth in the other group."""

    def draw_thinned(seed: int) -> pd.DataFrame:
        table = draw(seed)
        week = table["t"].rank(method="dense")
        return table[np.where(table["group"] == "target", week % 3 == 0, week % 4 == 1)]

    return draw_thinned


def _compare(table: pd.DataFrame, **options) -> fdmean.Comparison:
    sources = sorted(set(table["group"].unique()) - {"target", "s1"})
    return fdmean.compare(table, "target", "s1", sources=sources, **options)


def _is_significant(comparison: fdmean.Comparison) -> bool:
    # The p-value is simulated. It cannot be small unless the pointwise band leaves zero.
    return compute_coverage(comparison.band(), 0.0) < 1 and comparison.p_value < 0.05


def get_rejections(comparison: fdmean.Comparison) -> Metrics:
    """Return whether each test of `comparison` rejects at the 5% level."""
    return (comparison.tests()["p_value"] < 0.05).to_dict()


def measure_rejections(draw: TableSampler, seed: int, **options) -> Metrics:
    """Return the rejections of `compare` on the table `draw(seed)`."""
    return get_rejections(_compare(draw(seed), **options))


def _run_t_test(table: pd.DataFrame) -> Metrics:
    means = table.groupby(["group", "subject"], observed=True)["y"].mean()
    return {"t test": ttest_ind(means["target"], means["s1"], equal_var=False).pvalue < 0.05}


def _measure_false_alarms(draw: TableSampler, seed: int) -> Metrics:
    table = draw(seed)
    return get_rejections(_compare(table)) | _run_t_test(table)


def _build_design_samplers() -> dict[str, TableSampler]:
    """Return equal Gaussian groups that vary in size, variance and schedule."""
    samplers = {}
    for design, schedule in DESIGNS.items():
        for subject_count in (10, 20, 50):
            name = f"{design}-{subject_count}"
            arm = Arm(evaluate_paper_mean, subject_count, schedule)
            samplers[name] = make_two_group_sampler(arm, arm)
            samplers[f"{name}-unequal"] = make_two_group_sampler(arm, arm, sd_ratio=3)
        small_arm = Arm(evaluate_growth, 10, schedule)
        large_arm = Arm(evaluate_growth, 50, schedule)
        samplers[f"{design}-small-noisy"] = make_two_group_sampler(
            small_arm, large_arm, sd_ratio=3, outcome=SMOOTH_OUTCOME
        )
    outcome = make_gaussian_outcome(0.5)
    for name, mean in {"wiggly": evaluate_paper_mean, "peaked": evaluate_epidemic}.items():
        arms = Arm(mean, 30, make_regular_schedule(6)), Arm(mean, 30, make_random_schedule(10))
        samplers[f"schedules-{name}"] = make_two_group_sampler(*arms, outcome=outcome)
        arms = Arm(mean, 30, make_regular_schedule(7)), Arm(mean, 30, make_regular_schedule(10))
        samplers[f"grids-{name}"] = make_two_group_sampler(*arms, outcome=outcome)
    return samplers


def _build_outcome_samplers() -> dict[str, TableSampler]:
    """Return equal groups with dropout, or with binary, count or skewed outcomes."""
    schedule = make_regular_schedule(6)
    arm = Arm(evaluate_dose_response, 25, schedule)
    dropout_outcome = add_dropout(RANDOM_WALK_OUTCOME, lambda y, mean: expit(y - mean - 2.2))
    samplers = {"dropout-25": make_two_group_sampler(arm, arm, outcome=dropout_outcome)}

    events = make_outcome(to_binary, make_exchangeable_copula(0.4))
    for subject_count in (10, 20):
        arm = Arm(lambda t: 0.25 + 0.25 * t, subject_count, schedule)
        samplers[f"binary-{subject_count}"] = make_two_group_sampler(arm, arm, outcome=events)

    arm = Arm(lambda t: 1 + 2 * t, 20, schedule)
    large_arm = Arm(arm.mean, 60, schedule)
    counts = make_outcome(make_negative_binomial_marginal(2), make_exchangeable_copula(0.5))
    amounts = make_outcome(make_log_normal_marginal(1.0), make_ar1_copula(0.6))
    samplers["counts-20"] = make_two_group_sampler(arm, arm, outcome=counts)
    samplers["amounts-20"] = make_two_group_sampler(arm, arm, outcome=amounts)
    samplers["amounts-20-60"] = make_two_group_sampler(arm, large_arm, outcome=amounts)
    return samplers


def _build_dataset_samplers() -> dict[str, TableSampler]:
    """Return random splits of the example datasets."""
    split_states = partial(make_random_split_sampler, "covid", "us-states")
    return {
        "pbc-women": make_random_split_sampler("pbc", "women", 30),
        "covid-us": split_states(20),
        "covid-us-other-weeks": with_different_schedules(split_states(25)),
        "covid-africa-thinned": make_random_split_sampler("covid", "africa", 15, max_visits=5),
    }


def build_null_cases() -> dict[str, Case]:
    """Return cases in which both groups have the same mean."""
    samplers = _build_design_samplers() | _build_outcome_samplers()
    arm = Arm(evaluate_epidemic, 20, make_random_schedule(5))
    sources = make_related_sources(evaluate_epidemic, 60, make_random_schedule(15))
    samplers["sources"] = make_two_group_sampler(arm, arm, *sources)
    samplers |= _build_dataset_samplers()
    return {
        name: average_over_seeds(partial(_measure_false_alarms, draw))
        for name, draw in samplers.items()
    }


def _measure_power(draw: TableSampler, difference: MeanFunction, seed: int) -> Metrics:
    table = draw(seed)
    comparison = _compare(table)
    band = comparison.band()
    simultaneous_band = comparison.band(simultaneous=True)
    truth = difference(band["t"].to_numpy())
    return {
        **get_rejections(comparison),
        **_run_t_test(table),
        "pointwise": compute_coverage(band, truth),
        "simultaneous": compute_coverage(simultaneous_band, truth) == 1,
    }


def _build_power_case(
    mean: MeanFunction,
    difference: MeanFunction,
    subject_count: int,
    schedule: Schedule,
    *sources: Arm,
    outcome=RANDOM_WALK_OUTCOME,
) -> Case:
    treated = Arm(lambda t: mean(t) + difference(t), subject_count, schedule)
    control = Arm(mean, subject_count, schedule)
    draw = make_two_group_sampler(treated, control, *sources, outcome=outcome)
    return average_over_seeds(partial(_measure_power, draw, difference))


def build_power_cases() -> dict[str, Case]:
    """Return cases with a known difference between the groups."""
    differences: dict[str, MeanFunction] = {
        "shift": lambda t: 0.6 + 0 * t,
        "trend": lambda t: 1.6 * (t - 0.5),
        "bump": lambda t: 1.5 * evaluate_bump(t, 0.45, 0.08),
    }
    cases = {
        f"{design}-{name}": _build_power_case(evaluate_dose_response, difference, 20, schedule)
        for design, schedule in DESIGNS.items()
        for name, difference in differences.items()
    }
    sparse = make_random_schedule(6)
    return cases | {
        "smooth-subjects-shift": _build_power_case(
            evaluate_dose_response, lambda t: 0.9 + 0 * t, 20, sparse, outcome=SMOOTH_OUTCOME
        ),
        "wave": _build_power_case(
            evaluate_paper_mean, lambda t: 0.5 * evaluate_seasonal(t), 30, sparse
        ),
        "sources-bump": _build_power_case(
            evaluate_paper_mean,
            differences["bump"],
            20,
            sparse,
            *make_related_sources(evaluate_paper_mean, 60, make_random_schedule(15)),
        ),
    }


def _measure_adjustment(kind: str, draw: TableSampler, seed: int) -> Metrics:
    """Return rejections and the coverage of effects, for a confounding covariate of type `kind`."""
    table = draw(seed)
    rng = np.random.default_rng([seed, 1])
    is_target = (table["group"] == "target").to_numpy()
    subject = table["subject"].to_numpy()
    confounder = rng.standard_normal(len(table))
    confounder = (confounder if kind == "varying" else confounder[subject]) + 1.2 * is_target
    if kind == "category":
        grade = np.digitize(confounder, [0.2, 1.0])
        truth = np.array([1.0, 2.0])
        table = table.assign(x=np.array(["a", "b", "c"])[grade], y=table["y"] + grade)
    else:
        truth = np.array([0.08])
        table = table.assign(x=50 + 10 * confounder, y=table["y"] + 0.8 * confounder)
    comparison = _compare(table, covariates="x")
    fit = fdmean.fit(table, "target", covariates="x")
    has_all_levels = kind != "category" or table.loc[is_target, "x"].nunique() == 3
    return {
        "unadjusted p < 0.05": _is_significant(_compare(table)),
        "adjusted p < 0.05": _is_significant(comparison),
        "effects in compare": compute_coverage(comparison.effects(), truth),
        "effects in fit": compute_coverage(fit.effects(), truth) if has_all_levels else np.nan,
    }


def build_covariate_cases() -> dict[str, Case]:
    """Return cases in which the groups differ only through a covariate."""
    studies = {
        "number-10-common": Arm(evaluate_paper_mean, 10, make_regular_schedule(10)),
        "number-30-independent": Arm(evaluate_paper_mean, 30, make_random_schedule(6)),
        "category-20-common": Arm(evaluate_dose_response, 20, make_regular_schedule(10)),
        "category-30-independent": Arm(evaluate_dose_response, 30, make_random_schedule(6)),
        "varying-20-independent": Arm(evaluate_seasonal, 20, make_random_schedule(6)),
    }
    return {
        name: average_over_seeds(
            partial(_measure_adjustment, name.split("-")[0], make_two_group_sampler(arm, arm))
        )
        for name, arm in studies.items()
    }


ALARMS = Section("Comparisons of groups with equal means: p < 0.05", build_null_cases, 1000)
POWER = Section(
    "Power at the 5% level, and coverage of the true difference", build_power_cases, 200
)
COVARIATES = Section("Groups that differ only through a covariate", build_covariate_cases, 300)
