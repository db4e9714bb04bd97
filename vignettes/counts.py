# %% [markdown]
# # Counts: deaths for a population
#
# What was the weekly COVID-19 death rate in the US states in the first wave, and how did it compare
# with Europe's? [The other COVID page](covid.md) fits a logarithm. This one fits [the
# counts](../data/README.md#covidcsv) themselves, with population as the exposure, so weeks without
# a death need no special care.
#
# ## A rate
#
# A few counts are negative, where a country corrected its total, and fdmean refuses them. That
# week's true count is unknown, so we mark it as missing. The exposure's unit sets that of the rate.

# %% alt="The states' mean death rate and its band, over their weekly rates"
import matplotlib.pyplot as plt
import numpy as np

import fdmean

covid = fdmean.datasets.covid()
covid["deaths"] = covid["deaths"].mask(covid["deaths"] < 0)
covid["100,000 people"] = covid["population"] / 100_000
COUNT_COLUMNS = {"y": "deaths", "exposure": "100,000 people"}
RATE_LABEL = "Deaths a week per 100,000"

fit = covid.fdmean.fit(target="us-states", **COUNT_COLUMNS)
print(fit)
fit.plot().set(title="Death rate in the states", xlabel="Week ending", ylabel=RATE_LABEL)

# %% tags=["check"]
assert fit.family == "poisson" and 0 < fit.groups["dropped"].sum() < 10
assert fit.groups.loc["us-states", "dropped"] == 0 and (fit.band()["lower"] >= 0).all()

# %% [markdown]
# ## What the curve estimates
#
# Each place is one subject, so the curve is the mean of the states' rates: Wyoming counts as much
# as California. The national rate is all deaths over all people. To estimate that, weight each
# state by its population.

# %%
states = covid[covid["group"] == "us-states"]
by_week = states.groupby("t")
weekly_means = by_week["rate"].mean()
national_rates = by_week["deaths"].sum() / by_week["100,000 people"].sum()
weighted_fit = states.fdmean.fit(target="us-states", weights="population", **COUNT_COLUMNS)

weeks = fit.band(weekly_means.index).set_index("t")[["estimate", "lower", "upper"]]
weeks["mean of rates"] = weekly_means
weeks["weighted fit"] = weighted_fit.predict(weekly_means.index)
weeks["national rate"] = national_rates
weeks.iloc[1::3]

# %% tags=["prose"]
z_scores = (weeks["estimate"] - weekly_means).abs() / by_week["rate"].sem()
peak_shortfall = (1 - weeks["estimate"] / weekly_means)[weekly_means.idxmax()]
april = weeks.loc["2020-04"]
april_errors = (april.div(april["national rate"], axis=0) - 1).abs()
print(f"""The curve is never more than {z_scores.max():.1f} standard errors from a week's plain
mean, though it rounds off the highest week by {peak_shortfall:.0%}. The band reflects how much
states differ, which is far more than Poisson chance would give.

The national rate is higher in April, when New York was hit hardest. The weighted fit stays within
{april_errors["weighted fit"].max():.0%} of it that month, and its band holds every week's rate.
With every state's count at hand, quote the totals themselves.""")

# %% tags=["check"]
assert z_scores.max() < 2 and 0 < peak_shortfall < 0.2
assert weekly_means.between(weeks["lower"], weeks["upper"]).all()
assert (april["national rate"] > 1.1 * april["mean of rates"]).all()
assert april_errors["weighted fit"].mean() < 0.5 * april_errors["estimate"].mean()
weighted_band = weighted_fit.band(weekly_means.index).set_index("t")
assert national_rates.between(weighted_band["lower"], weighted_band["upper"]).all()
assert states[states["t"].dt.month == 4].groupby("subject")["rate"].sum().idxmax() == "New York"
poisson_se = np.sqrt((states["rate"] / states["100,000 people"]).groupby(states["t"]).sum()) / 51
assert (fit.band(weekly_means.index)["se"].to_numpy() / poisson_se).median() > 4

# %% [markdown]
# ## A rate ratio

# %% alt="The states' death rate over Europe's, with pointwise and simultaneous bands"
ratio = covid.fdmean.compare("us-states", "europe", scale="ratio", **COUNT_COLUMNS)

ax = ratio.plot()
ax.set(title="The states over Europe", xlabel="Week ending", ylabel="Rate ratio", yscale="log")
ax.set_ylim(0.01, 30)
ax.yaxis.set_major_formatter("{x:g}")
ratio.windows()

# %% tags=["prose"]
(late_window,) = ratio.windows().itertuples()
last_week = ratio.band(weekly_means.index[-1]).iloc[0]
print(f"""Europe's wave came first, but in March a few countries carry its mean, so the band is too
wide to show that. The states' rate is clearly higher from {late_window.start.day}
{late_window.start:%B}, and ends at {last_week.estimate:.1f} times Europe's (95% interval
{last_week.lower:.1f} to {last_week.upper:.1f}).""")

# %% tags=["check"]
assert late_window.higher == "us-states" and late_window.end == weekly_means.index[-1]
assert (ratio.predict(weekly_means.index[:4]) < 0.5).all()
march = covid[(covid["group"] == "europe") & (covid["t"].dt.month == 3)]
by_country = march.groupby("subject")["rate"].sum()
assert by_country.nlargest(3).sum() > by_country.sum() / 2
europe = covid[covid["group"] == "europe"].groupby("t")["rate"].mean()
assert abs(last_week.estimate / (weekly_means / europe).iloc[-1] - 1) < 0.15

# %% [markdown]
# ## When borrowing does not help
#
# Suppose that the states had reported in only four weeks. Sources lend their shape on the log
# scale, so even a continent with a far lower rate contributes.

# %% alt="Fits to four weeks of the states, with and without the continents"
reported = weekly_means.index[[0, 7, 13, 20]]
thinned = covid[(covid["group"] != "us-states") | covid["t"].isin(reported)]
sparse_fit = thinned.fdmean.fit(target="us-states", **COUNT_COLUMNS)
band = sparse_fit.band(weekly_means.index)
target_only_band = sparse_fit.target_only.band(weekly_means.index)

_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.plot(weekly_means, "ko", mfc="white", label="Hidden weeks")
ax.plot(weekly_means[reported], "ko", label="Reported weeks", zorder=3)
ax.plot(band["t"], band["estimate"], color="#0072B2", lw=2, label="With the continents")
ax.fill_between(band["t"], band["lower"], band["upper"], alpha=0.2, lw=0, label="Its 95% band")
ax.plot(
    target_only_band["t"], target_only_band["estimate"], "--", color="#D55E00", label="States alone"
)
ax.set(title="Four weeks of 21", xlabel="Week ending", ylabel=RATE_LABEL)
ax.legend(frameon=False)

# %% tags=["prose"]
error, target_only_error = (
    np.sqrt(np.mean((curve_band["estimate"] - weekly_means.array) ** 2))
    for curve_band in (band, target_only_band)
)
print(f"""These four weeks happen to include the peak, so the states alone already give the shape.
The continents make the curve fall too fast in May, and raise its root mean squared distance from
the 21 weekly means from {target_only_error:.2f} to {error:.2f}. The band holds every hidden week,
and is wide because the states' rows cannot confirm the shape. This is one schedule; [the other
page](covid.md#other-schedules-and-sources) tries many.""")

# %% tags=["check"]
assert error > 1.2 * target_only_error and weekly_means.idxmax() in reported
assert ((band["lower"] <= weekly_means.array) & (weekly_means.array <= band["upper"])).all()
may_means = weekly_means.loc["2020-05"]
assert (sparse_fit.predict(may_means.index) < may_means).all()
assert (sparse_fit.borrowing().query("share > 0.1")["distance"] > np.log(10)).any()
