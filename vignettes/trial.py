# %% [markdown]
# # A trial with three arms
#
# 180 patients with chronic pain were randomised to placebo, a low dose or a high dose, and scored
# their pain from 0 to 100 at entry and at six visits. Does either dose help, and by how much at
# week 12? The protocol asks for a mixed model for repeated measures, adjusted for the baseline and
# age.
#
# The table is simulated, by `simulate_pain_trial` in [trials.py](../benchmarks/problems/trials.py),
# so we know the truth: by week 12 the high dose takes off 8.6 points and the low dose 3.9. Patients
# in more pain are likelier to leave.
#
# ## The table

# %%
import matplotlib.pyplot as plt
import pandas as pd

import fdmean

rows = pd.read_csv("trial.csv")
rows.groupby(["arm", "week"])["patient"].size().unstack()

# %% [markdown]
# ## The analysis
#
# `baseline=0` turns week 0 into a covariate with a slope of its own at each visit, and
# `method="visits"` asks for [the mixed model](../docs/visits.md#the-analysis-by-visit).

# %% alt="Each arm's adjusted mean pain by visit, and each dose's difference from placebo"
columns = {"subject": "patient", "group": "arm", "t": "week", "y": "pain", "covariates": "age"}
arms = fdmean.compare_all(rows, "placebo", baseline=0, method="visits", **columns)

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
arms.plot_curves(left).set(title="Adjusted means")
arms.plot(right).set(title="Differences from placebo")

# %%
visits = arms.visits()
visits.drop(columns="b")

# %% [markdown]
# `p_value` is for one dose at one visit. `p_adjusted` allows for both doses and all six visits. The
# three tests each allow for both doses:

# %%
tests = arms.tests().set_index(["a", "test"])
tests["p_value"].unstack()[["equal", "parallel", "average"]]

# %% [markdown]
# ## Beside mmrm
#
# In R, with week 0 moved into a column `baseline` and `visit` a factor, the same model is
#
# ```r
# mmrm(pain ~ 0 + visit:arm + age + visit:baseline + us(visit | patient), data)
# ```
#
# Its contrasts, from `df_1d` in [mmrm.R](../benchmarks/mmrm.R), are stored with the tests.

# %% tags=["folded"]
stored = pd.read_csv("../tests/estimators/mmrm/mmrm.csv")
stored = stored.query("study == 'three-arms' and row != 'effect'")
mmrm_contrasts = stored.assign(a=stored["row"], t=stored["term"].astype(float)).set_index(
    ["a", "t"]
)
contrasts = visits.set_index(["a", "t"])
measures = ["estimate", "se", "df"]
side_by_side = (
    contrasts[measures].join(mmrm_contrasts[measures], rsuffix=", mmrm").sort_index(axis=1)
)
side_by_side.query("t in (2, 12)").map("{:.3f}".format).rename_axis(["arm", "week"])

# %% tags=["prose"]
max_relative_error = (contrasts[measures] / mmrm_contrasts[measures] - 1).abs().max()
print(f"""Over all twelve contrasts, the largest gap from mmrm {stored["version"].iloc[0]} is
{max_relative_error["estimate"]:.3%} in an estimate, {max_relative_error["se"]:.3%} in a standard
error and {max_relative_error["df"]:.3%} in the degrees of freedom.""")

# %% tags=["check"]
assert len(mmrm_contrasts) == len(contrasts) == 12 and (max_relative_error < 0.002).all()

# %% [markdown]
# ## Does the answer rest on the model?
#
# The default method smooths across the visits and takes its errors from the subjects' own
# residuals, so it shares few of the mixed model's assumptions. Both assume that leaving depends
# only on scores already seen.

# %%
spline_contrasts = fdmean.compare_all(rows, "placebo", baseline=0, **columns).visits(12)
spline_contrasts[["a", "t", "estimate", "lower", "upper"]]

# %% [markdown]
# ## The next trial
#
# How many patients would a trial of the low dose alone need, to find 4 points at week 12 with 90%
# power? `plan` keeps this trial's spread, dropout and adjustments.

# %%
plan = arms["low"].plan(difference=-4, at=12, power=0.9)
plan[["subjects", "se", "power"]]

# %% [markdown]
# ## Results

# %% tags=["prose"]
high_dose = contrasts.loc[("high", 12)]
low_dose = contrasts.loc[("low", 12)]
completer_count = rows.loc[rows["week"] == 12, "patient"].nunique()
onset = arms["high"].windows()["start"].iloc[0]
print(f"""> Of 180 patients, {completer_count} were seen at week 12, and all entered the analysis: a
mixed model for repeated measures with arm by visit, baseline by visit, age and an unstructured
covariance. P-values are adjusted for both doses and all visits; intervals are not. The arms
differed (overall p = {arms.p_value:.2g}). At week 12, pain was {-high_dose.estimate:.1f} points
lower on the high dose than on placebo (95% interval {-high_dose.upper:.1f} to
{-high_dose.lower:.1f}; p = {high_dose.p_adjusted:.2g}), and the benefit was clear from week
{onset:g}. On the low dose it was {-low_dose.estimate:.1f} points lower ({-low_dose.upper:.1f} to
{-low_dose.lower:.1f}), which did not withstand the adjustment (p = {low_dose.p_adjusted:.2g}). A
trial of the low dose would need {plan["subjects"].item()} patients an arm to find a difference of 4
points at week 12 with 90% power.

Both intervals hold the truth. Had the protocol named week 12 as the only test, the adjustment would
be for the two doses alone, and much smaller.""")

# %% tags=["check"]
assert (
    arms.p_value < 0.05 and high_dose.p_adjusted < 0.05 < low_dose.p_adjusted and low_dose.upper < 0
)
assert arms.groups["subjects"].sum() == 180
assert high_dose.lower < -8.6 < high_dose.upper and low_dose.lower < -3.9 < low_dose.upper
assert (
    spline_contrasts["estimate"] - [high_dose.estimate, low_dose.estimate]
).abs().max() < high_dose.se
