# %% [markdown]
# # COVID curves: what borrowing recovers
#
# If some US states had reported their COVID-19 deaths in only a few weeks, could other places have
# filled the gaps? And when would they not have?
#
# [The data](../data/README.md#covidcsv) are 21 weeks of deaths in the 50 states, the District of
# Columbia and 185 countries. `y` is log(1 + deaths per 100,000) and every place counts equally, so
# a mean curve describes a typical state. It is not the national death rate.
#
# ## States that report every fourth week
#
# Every state did report weekly, so we thin the data, by a rule that ignores their values: every
# third state in the alphabet keeps every fourth week. The weeks held back then judge the fit.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdmean

covid = fdmean.datasets.covid()
WEEKS = pd.DatetimeIndex(np.unique(covid["t"]))
STATES = pd.Series(np.unique(covid.loc[covid["group"] == "us-states", "subject"]))

is_target_state = covid["subject"].isin(STATES[::3])
is_held_out = is_target_state & ~covid["t"].isin(WEEKS[::4])
table = covid.assign(group=covid["group"].mask(is_target_state, "17 states"))[~is_held_out]

monthly = table.fdmean.fit(target="17 states")
print(monthly)

# %% alt="The curve without and with sources, against the weeks that were held back" tags=["folded"]
kept_means, truth = (
    covid[rows].groupby("t")["y"].mean() for rows in (is_target_state & ~is_held_out, is_held_out)
)
curves = {"Without sources": monthly.target_only, "With sources": monthly}

figure, axes = plt.subplots(1, 2, figsize=(9.5, 4.2), sharey=True, layout="constrained")
for ax, (name, curve) in zip(axes, curves.items(), strict=True):
    curve.plot(ax, layers=[]).set(title=name, xlabel="Week ending", ylabel="")
    markers = ax.plot(kept_means, "ko", zorder=9) + ax.plot(truth, "ko", mfc="none", zorder=9)
names = ["Mean of a week that was kept", "Mean of a week that was held back"]
figure.legend(markers, names, loc="outside lower center", ncols=2, frameon=False)
figure.supylabel("log(1 + deaths per 100,000)", fontsize="medium")

# %% tags=["prose"]
error_without_sources, borrowing = (
    np.sqrt(np.mean((curve.predict(truth.index) - truth) ** 2)) for curve in curves.values()
)
print(f"""On the {len(truth)} weeks held back, the root mean squared error falls from
{error_without_sources:.3f} to {borrowing:.3f}. The other 34 states give most of the borrowed shape.
The gain is modest, because six weeks already outline the wave, and the band is no narrower. That is
one case. The rest of this page tries others.""")

# %% tags=["check"]
assert 0.75 < borrowing / error_without_sources < 0.95
assert monthly.borrowing().loc["us-states", "share"] > 0.5
assert monthly.band()["se"].mean() > 0.95 * monthly.target_only.band()["se"].mean()

# %% [markdown]
# ## With every week
#
# Now all 51 states are the target, with nothing held back. These values crowd against zero, so the
# fit chooses the positive family, and borrows shapes on a log scale.

# %% alt="The states' mean curve and its band, over their rows and the continents' means"
fit = covid.fdmean.fit(target="us-states")
fit.plot().set(xlabel="Week ending", ylabel="log(1 + deaths per 100,000)")

# %%
fit.validate()

# %% tags=["prose"]
peak = fit.peak()
shifts = (fit.band()["estimate"] - fit.target_only.band()["estimate"]).abs()
peak_time = peak.loc["time"]
height = np.expm1(peak.loc["height", "estimate"])
print(f"""The curve peaks on {peak_time.estimate.day} {peak_time.estimate:%B} (95% interval
{peak_time.lower.day} {peak_time.lower:%B} to {peak_time.upper.day} {peak_time.upper:%B}), at
{height:.1f} deaths a week per 100,000. Borrowing changes little: the estimate stays within
{shifts.max():.2f} of the dashed curve from the states alone, and held-out states are predicted no
better. The Americas and Europe are the closest sources in shape, though Europe's wave comes
earlier. A target that is seen every week has no gaps to fill.""")

# %% tags=["check"]
assert fit.family == "positive"
assert shifts.max() < 0.06 * peak.loc["height", "estimate"]
assert (shifts < fit.band()["se"] / 2).mean() > 0.9
assert fit.validate()["verdict"].item() == "no clear difference"
assert set(fit.borrowing()["roughness"].nsmallest(2).index) == {"americas", "europe"}
assert fdmean.fit(covid, "europe", sources=[]).peak().loc["time", "estimate"] < peak_time.estimate

# %% [markdown]
# ## Other schedules and sources
#
# Again we hide most of the target's rows, and ask how close a fit comes to the mean of all of them.
# There are two ways to keep a few weeks:
#
# - A **common** design keeps the same evenly spaced weeks for every state.
# - An **independent** design keeps different, random weeks for each.
#
# The target is either all the states, with only the continents to borrow from, or a random 17 of
# them, whose sources include the other 34.


# %%
def fit_thinned(table, target, design, weeks, seed, **options):
    """Return the fit to `weeks` weeks of `target`, and the target's mean in every week."""
    target_rows = table[table["group"] == target]
    if design == "common":
        kept_rows = target_rows[
            target_rows["t"].isin(WEEKS[np.linspace(0, 20, weeks).round().astype(int)])
        ]
    else:
        kept_rows = target_rows.groupby("subject").sample(weeks, random_state=seed)
    thinned_table = pd.concat([kept_rows, table[table["group"] != target]])
    return fdmean.fit(thinned_table, target, **options), target_rows.groupby("t")[
        "y"
    ].mean().to_numpy()


def split_states(seed):
    """Return the table with 17 random states as a separate group."""
    is_target_state = covid["subject"].isin(STATES.sample(17, random_state=seed))
    return covid.assign(group=covid["group"].mask(is_target_state, "17 states"))


# %% alt="Fits to four weeks of each state, against the mean of all weeks" tags=["folded"]
figure, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True, sharey=True, layout="constrained")
cases = [
    (covid, "us-states", "All states, from continents"),
    (split_states(0), "17 states", "17 states, from 34 more"),
]
for row, (table, target, title) in zip(axes, cases, strict=True):
    for ax, design in zip(row, ["common", "independent"], strict=True):
        sparse_fit, full_means = fit_thinned(table, target, design, weeks=4, seed=0)
        band = sparse_fit.band(WEEKS)
        target_only = sparse_fit.target_only.band(WEEKS)
        week = np.arange(1, 22)
        ax.plot(week, full_means, "k.", label="Mean of all weeks")
        ax.plot(week, band["estimate"], color="#0072B2", lw=2, label="With sources")
        ax.fill_between(week, band["lower"], band["upper"], alpha=0.2, lw=0, label="Its 95% band")
        ax.plot(week, target_only["estimate"], "--", color="#D55E00", label="Target alone")
        ax.set(title=f"{title}: {design}", xticks=[1, 6, 11, 16, 21])
figure.supxlabel("Week, from 7 March 2020", fontsize="medium")
figure.supylabel("log(1 + deaths per 100,000)", fontsize="medium")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)

# %% tags=["check"]
fixed_se = fit_thinned(covid, "us-states", "common", weeks=4, seed=0)[0].band(WEEKS)["se"]
assert fixed_se[10] > 1.5 * max(fixed_se[7], fixed_se[13])

# %% [markdown]
# The band swells between common weeks, where the target says nothing and no source can prove that
# it has the same shape.
#
# That is one draw of four weeks. The table gives the root mean squared distance from the full
# mean, over 10 draws where anything is random. A `ratio` below 1 means that borrowing helped.


# %%
def compute_errors(target, design, weeks):
    """Return the root mean squared error without and with sources, and their ratio."""
    is_random = design == "independent" or target == "17 states"
    squared_errors = []
    for seed in range(10 if is_random else 1):
        table = split_states(seed) if target == "17 states" else covid
        sparse_fit, full_means = fit_thinned(table, target, design, weeks, seed)
        curves = [sparse_fit.target_only, sparse_fit]
        squared_errors.append(
            [np.mean((curve.band(WEEKS)["estimate"] - full_means) ** 2) for curve in curves]
        )
    target_only_error, borrowing_error = np.sqrt(np.mean(squared_errors, axis=0))
    return {
        "alone": target_only_error,
        "borrowing": borrowing_error,
        "ratio": borrowing_error / target_only_error,
    }


studies = pd.MultiIndex.from_product(
    [["us-states", "17 states"], ["common", "independent"], [3, 4, 6]],
    names=["target", "design", "weeks"],
)
errors = pd.DataFrame([compute_errors(*study) for study in studies], studies)
errors.round({"alone": 3, "borrowing": 3, "ratio": 2})

# %% [markdown]
# Can borrowing hurt? Here each continent takes its turn as the target, with six weeks a country.

# %%
continents = pd.MultiIndex.from_product(
    [["africa", "americas", "asia", "europe", "oceania"], ["common", "independent"]],
    names=["target", "design"],
)
continent_errors = pd.DataFrame(
    [compute_errors(*study, weeks=6) for study in continents], continents
)
continent_errors["ratio"].unstack().round(2)

# %% [markdown]
# ## Conclusion

# %% tags=["prose"]
continent_ratios, state_ratios = (
    errors.xs(target)["ratio"] for target in ("us-states", "17 states")
)
sparse_state_ratios = state_ratios.drop(("common", 6))
worst = continent_errors["ratio"].idxmax()
target_only = errors.xs("us-states")["alone"]
error_with_sources = errors.loc[("us-states", "common", 4), "borrowing"]
print(f"""**The continents fill long gaps.** With three or four common weeks, they cut the error by
{1 - continent_ratios["common", 3]:.0%} and {1 - continent_ratios["common", 4]:.0%}. With random
weeks the error changes by {(continent_ratios["independent"] - 1).abs().max():.0%} at most, since 51
states between them cover the calendar anyway.

**A source of the same shape helps on all but the fullest common schedule.** With six common weeks
the other states make no difference. On the other schedules they cut the error by
{1 - sparse_state_ratios.max():.0%} to {1 - sparse_state_ratios.min():.0%}. That is a favourable
case, since target and source are random parts of one population.

**Borrowing can cost something.** Six common weeks are enough for the 51 states alone, and the
continents raise their error from {target_only["common", 6]:.3f} to
{errors.loc[("us-states", "common", 6), "borrowing"]:.3f}. Among the continents, the worst case is
{worst[0]} under the {worst[1]} design, where the error rises from
{continent_errors.loc[worst, "alone"]:.3f} to {continent_errors.loc[worst, "borrowing"]:.3f}. Report
`target_only` beside the fit.

**Here the schedule matters more than the sources.** From the states alone, four random weeks each
give an error of {target_only["independent", 4]:.3f}, and four common weeks give
{target_only["common", 4]:.3f}.""")

# %% tags=["check"]
assert continent_ratios["common"].loc[[3, 4]].max() < 0.7
assert continent_ratios["independent"].between(0.9, 1.1).all()
assert abs(state_ratios["common", 6] - 1) < 0.05 and sparse_state_ratios.max() < 0.95
assert (state_ratios["independent"] < continent_ratios["independent"] - 0.1).all()
assert continent_ratios["common", 6] > 1.2
assert continent_errors["ratio"].max() > 1.02
assert target_only["independent", 4] < 0.7 * error_with_sources
