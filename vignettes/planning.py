# %% [markdown]
# # Planning a study
#
# A pilot saw 30 subjects five times each, and two large related cohorts exist. The main study can
# afford 400 measurements. How many subjects should it have, and should they share a schedule?
#
# The pilot is simulated from the paper's model, so that we can test the plan against the truth.

# %% alt="The pilot's fit, with and without its two sources"
import numpy as np
import pandas as pd

import fdmean
from fdmean.simulation import target_mean

pilot = fdmean.simulate("independent", n_t=30, m_t=5, n_s=200, m_s=40, seed=0)
fit = pilot.fdmean.fit(target="target", domain=(0, 1))
fit.plot().set_title("The pilot")

# %% [markdown]
# ## What the theory says
#
# `rates` gives the paper's orders of magnitude for the mean squared error. It needs no data, only a
# guess at smoothness: by default, one derivative for the means and two for their differences.

# %%
BUDGET = [(200, 2), (100, 4), (50, 8), (25, 16)]  # subjects, visits
studies = pd.MultiIndex.from_tuples(
    [(design, *size) for design in ("common", "independent") for size in BUDGET],
    names=["design", "subjects", "visits"],
)
theory = pd.DataFrame(
    [fdmean.rates(design, n_t=n, m_t=m, n_s=200, m_s=40, k=2) for design, n, m in studies], studies
)
theory[["conventional", "transfer", "regime", "helps"]]

# %% [markdown]
# Sources can help while visits are few, in the `low` regime, and most of all on a common schedule.
# But the rates have no constants. They know nothing of this curve's wiggles or of the noise, so
# they cannot give a sample size, nor say exactly where the regime changes.

# %% tags=["check"]
assert (theory["helps"] == (theory["regime"] == "low")).all()
rate_ratios = (theory["transfer"] / theory["conventional"]).unstack("design")
assert (rate_ratios["common"] < rate_ratios["independent"])[
    rate_ratios.index.isin([2, 4], "visits")
].all()

# %% [markdown]
# ## What the pilot says
#
# `plan` takes the curve, the spread between subjects and the noise from the pilot. It assumes that
# the same sources will be at hand.

# %% alt="Expected error against visits per subject, for 25 and 100 subjects"
plan = fit.plan(subjects=[25, 100], visits=[2, 4, 8, 16, 32, 64], design="independent")
plan.plot()

# %% [markdown]
# The lines flatten, and the dashed ones close in on the solid ones. Neither more visits nor the
# sources can average away the differences between subjects. Past a ring, only more subjects help.
#
# These are the studies within the budget. `error` is the expected mean squared error, `width` is
# that of the 95% band, and `detectable` is the least change from start to end that would be found
# with 80% power.

# %%
options = pd.concat([fit.plan(n, m, design) for design, n, m in studies])
options = options.set_index(["sources", "design", "subjects", "visits"]).sort_index()
borrowing = options.loc[True, ["error", "width", "detectable"]]
borrowing.assign(**{"error without sources": options.loc[False, "error"]})

# %% tags=["check"]
planned_errors = plan.pivot(index=["subjects", "sources"], columns="visits", values="error")
assert (planned_errors[32] - planned_errors[64] < (planned_errors[2] - planned_errors[4]) / 4).all()
target_only_ratios = planned_errors.xs(False, level="sources") / planned_errors.xs(
    True, level="sources"
)
assert (target_only_ratios[64] - 1 < (target_only_ratios[2] - 1) / 2).all()
assert planned_errors.loc[100, 64].max() < planned_errors.loc[25, 64].min() / 2

# %% [markdown]
# ## Is the plan right?
#
# We run three of these studies 30 times each, and measure their errors against the true curve.

# %%
GRID = np.linspace(0, 1, 101)
cohorts = pilot[pilot["group"] != "target"]


def score_band(band, truth):
    """Return the mean squared error, the width and the coverage of `band`."""
    estimate, lower, upper = band[["estimate", "lower", "upper"]].to_numpy().T
    is_covered = (lower < truth) & (truth < upper)
    return np.mean([(estimate - truth) ** 2, upper - lower, is_covered], axis=1)


def simulate_scores(design, subject_count, visit_count):
    """Return the mean of `score_band` over 30 studies, with and without the sources."""
    scores = []
    for seed in range(1, 31):
        rows = fdmean.simulate(design, n_t=subject_count, m_t=visit_count, n_s=0, seed=seed)
        study_fit = fdmean.fit(pd.concat([rows, cohorts]), "target", nested=True, domain=(0, 1))
        bands = [study_fit.band(GRID), study_fit.target_only.band(GRID)]
        scores.append([score_band(band, target_mean(GRID)) for band in bands])
    return np.mean(scores, axis=0)


simulated_designs = [("common", 100, 4), ("independent", 100, 4), ("independent", 25, 16)]
trial = options.loc[[(sources, *study) for study in simulated_designs for sources in (True, False)]]
trial = trial[["error", "width"]].add_prefix("planned ")
trial[["error", "width", "coverage"]] = np.concatenate(
    [simulate_scores(*study) for study in simulated_designs]
)
trial.round(3)

# %% [markdown]
# ## Conclusion

# %% tags=["prose"]
many_subjects = borrowing.loc["independent", 100, 4]
few_subjects = borrowing.loc["independent", 25, 16]
common_schedule = borrowing.loc["common", 100, 4]
ratio = (trial["planned error"] / trial["error"]).groupby("sources").agg(["min", "max"])
common_over_random = (
    trial.loc[(True, *simulated_designs[0])] / trial.loc[(True, *simulated_designs[1])]
)
target_only_errors = options.loc[False, "error"]
print(f"""**To estimate the curve, take many subjects at scattered times.** With 100 subjects and 4
random visits each, the plan expects an error of {many_subjects.error:.3f}, against
{few_subjects.error:.3f} for 25 subjects with 16 visits. The simulated studies agree, and their
bands cover the truth. Recruiting 200 for two visits each would change little.

**A short common schedule leans wholly on the sources.** With them, four common visits can do about
as well as four random ones. Without them the expected error is
{target_only_errors["common", 100, 4]:.3f}, against {target_only_errors["independent", 100, 4]:.3f}.
The study cannot check the sources between its visits, so its band is about twice as wide:
{common_over_random["planned width"]:.1f} times in the plan, and {common_over_random["width"]:.1f}
times in the simulated studies.

**To measure the change from start to end, use a common schedule.** It puts visits at both ends, so
the same 100 subjects can detect a change of {common_schedule.detectable:.2f}, against
{many_subjects.detectable:.2f} with random times.

**Treat the numbers as a guide.** The planned error was {ratio.loc[False, "min"]:.1f} to
{ratio.loc[False, "max"]:.1f} times the achieved one without the sources, and
{ratio.loc[True, "min"]:.1f} to {ratio.loc[True, "max"]:.1f} times with them. A plan inherits the
luck of one small pilot, and it allows for no dropout.""")

# %% tags=["check"]
errors = trial[["planned error", "error"]]
assert (errors.loc[(True, *simulated_designs[1])] < errors.loc[(True, *simulated_designs[2])]).all()
assert abs(borrowing.loc[("independent", 200, 2), "error"] / many_subjects.error - 1) < 0.2
assert common_over_random["error"] < 1.6
assert (
    errors.loc[(False, *simulated_designs[0])] > 2 * errors.loc[(False, *simulated_designs[1])]
).all()
assert common_over_random[["width", "planned width"]].round().eq(2).all()
assert (trial["coverage"] > 0.93).all()
assert common_schedule.detectable < 0.8 * many_subjects.detectable
assert ratio["min"].min() > 1 / 3 and ratio["max"].max() < 3
