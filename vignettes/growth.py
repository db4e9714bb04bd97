# %% [markdown]
# # Growth: a rate of change
#
# How fast do infants grow, and when do boys pull ahead of girls? [The CONTENT
# study](../data/README.md#growthcsv) measured the length of 197 children in Lima, at irregular ages
# and most often in the first months.
#
# With age held as a duration, fdmean can give a slope in any unit. For dates and durations, `per`
# names it.
#
# ## The girls' growth velocity

# %% alt="The girls' mean length, and its slope beside their raw gains between visits"
import matplotlib.pyplot as plt
import pandas as pd

import fdmean

growth = fdmean.datasets.growth().sort_values(["subject", "t"])
growth["age"] = pd.to_timedelta(growth["t"], unit="D")

fit = growth.fdmean.fit(target="girls", t="age", y="length")
velocity = fit.derivative(per="week")

# A check that needs no model: the girls' gains between visits, pooled by 30 days of age.
girls = growth[growth["group"] == "girls"]
increments = girls.groupby("subject")[["t", "length"]].diff().dropna()
month = (girls["t"] - increments["t"] / 2).dropna() // 30 * 30 + 15
totals = increments.groupby(month).sum().loc[:365]
raw_velocity = 7 * totals["length"] / totals["t"]

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
fit.plot(left).set(title="Length of girls", ylabel="cm")
velocity.plot(right).set(title="Velocity, with raw gains as circles", ylabel="cm a week")
right.plot(raw_velocity.index, raw_velocity, "ko", mfc="white", zorder=6)

# %%
velocity_band = velocity.band(pd.to_timedelta([30, 90, 180, 365], unit="D"))
velocity_band.assign(t=velocity_band["t"].dt.days)[["t", "estimate", "lower", "upper", "followed"]]

# %% tags=["prose"]
first_velocity, last_velocity = velocity_band["estimate"].iloc[[0, -1]]
crossing = velocity.crossing(0.4).iloc[0]
print(f"""Growth slows from {first_velocity:.2f} cm a week at one month to {last_velocity:.2f} at
one year, and the slope agrees with the raw gains. It falls through 0.4 cm a week on day
{crossing.estimate.days} (95% interval {crossing.lower.days} to {crossing.upper.days}), by
`velocity.crossing(0.4)`.

A slope magnifies small features of a curve. Do not read biology into its ripples: the band
allows for which children were sampled, but not for quirks of measurement that they share.
For a number to quote, `change` over a stretch of ages is steadier.""")

# %% tags=["check"]
fitted_velocity = velocity.predict(pd.to_timedelta(raw_velocity.index, unit="D")).to_numpy()
assert (fitted_velocity - raw_velocity).abs().mean() < 0.06
assert velocity_band["estimate"].is_monotonic_decreasing and crossing.direction == "down"
early_change = fit.change("30D", "90D").iloc[0]
assert (
    early_change.se / early_change.estimate
    < (velocity_band["se"] / velocity_band["estimate"]).min()
)

# %% [markdown]
# ## When boys pull ahead
#
# A comparison is a curve too, so it has a slope and changes of its own.

# %% alt="Boys' length minus girls', and the slope of that difference"
comparison = growth.fdmean.compare("boys", "girls", t="age", y="length")

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
comparison.plot(left).set(title="Length, boys minus girls", ylabel="cm")
comparison.derivative(per="week").plot(right).set(
    title="Velocity, boys minus girls", ylabel="cm a week"
)

# %%
age_ranges = {"14 to 90": ("14D", "90D"), "90 to 365": ("90D", "365D")}
gains = pd.concat(
    {days: comparison.change(*limits) for days, limits in age_ranges.items()}, names=["days"]
)
gains.droplevel(1)[["estimate", "lower", "upper", "p_value"]]

# %% [markdown]
# ## Conclusion

# %% tags=["prose"]
early_gain = gains.iloc[0]
late_gain = gains.iloc[1]
length_difference = comparison.band("90D").iloc[0]
print(f"""**Boys gain their lead early.** Between two weeks and three months they grow
{early_gain.estimate:.1f} cm more than girls (95% interval {early_gain.lower:.1f} to
{early_gain.upper:.1f}), and are then {length_difference.estimate:.1f} cm longer. Over the rest of
the first year there is no clear difference in growth: the interval runs from {late_gain.lower:.1f}
to {late_gain.upper:.1f} cm. Only {velocity_band["followed"].iloc[-1]} girls were followed past a
year, so the second year says little. We chose these two stretches after seeing the figure, so their
p-values flatter the finding.""")

# %% tags=["check"]
assert comparison.p_value < 0.05 and set(comparison.windows()["higher"]) == {"boys"}
assert early_gain.lower > 0 and late_gain.lower < 0 < late_gain.upper
assert velocity_band["followed"].iloc[-1] < 25
