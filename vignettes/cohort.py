# %% [markdown]
# # A small subgroup in a clinical cohort
#
# Primary biliary cirrhosis mostly affects women. In [the Mayo Clinic's
# trial](../data/README.md#pbccsv), only 36 of 312 patients were men. How does their serum
# bilirubin, a marker of liver damage, develop over the years? Does it differ from the women's?
#
# Visits were irregular, and many patients died or had a transplant. `y` is log bilirubin and `t` is
# years since enrolment, so `transform=np.exp` gives geometric means in mg/dl.
#
# ## The men's curve

# %% alt="The men's geometric mean bilirubin, above the mean of the men still observed"
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdmean

pbc = fdmean.datasets.pbc()
fit = pbc.fdmean.fit(target="men")
print(fit)

ax = fit.plot(transform=np.exp)
ax.set(title="Bilirubin in men", xlabel="Years since enrolment", ylabel="mg/dl")
ax.set_yscale("log", base=2)
ax.yaxis.set_major_formatter("{x:g}")

# %%
band = fit.band([0, 1, 2, 5, 8, 12], transform=np.exp)
band[["t", "estimate", "lower", "upper", "followed"]]

# %% [markdown]
# Few men are followed beyond five years, so we report the change up to then. On this scale it is a
# ratio to baseline. `change` allows for the same men being measured at both times.

# %%
rise = fit.change(0, 5, transform=np.exp)
rise[["start", "end", "estimate", "lower", "upper", "p_value"]]

# %% [markdown]
# The women add little here. A curve this smooth has little shape to borrow. Its uncertainty comes
# from how much men differ from each other, which no number of women can reduce.

# %%
fit.validate()

# %% tags=["prose"]
validation = fit.validate()
standardised_shift = (fit.band()["estimate"] - fit.target_only.band()["estimate"]) / fit.band()[
    "se"
]
print(f"""On held-out men, borrowing makes no clear difference to the squared error. It moves the
curve by at most {standardised_shift.abs().max():.1f} standard errors, and the conclusion below
gives the rise both ways.""")

# %% tags=["check"]
assert pbc.groupby("group")["subject"].nunique().to_dict() == {"men": 36, "women": 276}
assert band.set_index("t").loc[5, "followed"] < 18
assert rise["lower"].item() > 1
assert validation["verdict"].item() == "no clear difference"
assert standardised_shift.abs().max() < 1
assert fit.band()["se"].mean() > 0.85 * fit.target_only.band()["se"].mean()

# %% [markdown]
# ## Men against women
#
# `compare` estimates the difference, level included. The men were older at enrolment, so we also
# run it at equal age.

# %% alt="The ratio of men's to women's bilirubin, with pointwise and simultaneous bands"
comparison = pbc.fdmean.compare("men", "women")
age_adjusted = pbc.fdmean.compare("men", "women", covariates=["age"])
print(comparison)

ax = comparison.plot(transform=np.exp)
ax.set(title="Bilirubin, men over women", xlabel="Years since enrolment", ylabel="Ratio")
ax.set_yscale("log", base=2)
ax.yaxis.set_major_formatter("{x:g}")

# %% tags=["prose"]
rise_ratio = comparison.change(0, 5, transform=np.exp).iloc[0]
(window,) = comparison.windows().itertuples()
print(f"""The men's estimate is higher throughout, and the evidence is moderate: p =
{comparison.p_value:.2g}, and {age_adjusted.p_value:.2g} at equal age. The simultaneous band, which
allows for looking at every time, excludes a ratio of 1 only from year
{window.start:.1f} to {window.end:.1f}. A band this wide says little about the size of the
difference. The men's five-year rise is {rise_ratio.estimate:.2f} times the women's
(95% interval {rise_ratio.lower:.2f} to {rise_ratio.upper:.2f}).""")

# %% tags=["check"]
ages = pbc.drop_duplicates("subject").groupby("group")["age"].mean()
assert ages["men"] > ages["women"]
assert (comparison.band()["estimate"] > 0).all()
assert 0.01 < comparison.p_value < 0.05 and 0.01 < age_adjusted.p_value < 0.05

# %% [markdown]
# ## What dropout means for the answer
#
# In the first figure the curve climbs away from the late rows. The reason is that men with high
# bilirubin leave first. Here they are by their value at enrolment:

# %%
men = pbc[pbc["group"] == "men"].sort_values(["subject", "t"])
patients = men.groupby("subject").agg(
    first=("bilirubin", "first"), last_visit=("t", "max"), outcome=("outcome", "first")
)
patients["at enrolment"] = np.where(
    patients["first"] > patients["first"].median(), "above median", "the rest"
)
attrition = patients.groupby("at enrolment").agg(
    men=("first", "size"),
    died_or_transplant=("outcome", lambda outcome: (outcome != "censored").sum()),
    seen_after_5_years=("last_visit", lambda last_visits: (last_visits > 5).sum()),
)
attrition.rename(columns=lambda name: name.replace("_", " "))

# %% tags=["prose"]
observed = fit.plot_data(transform=np.exp)["observed"]
fitted_means = band.set_index("t")["estimate"]
observed_means = pd.Series(
    np.interp(fitted_means.index, observed["t"], observed["estimate"]), fitted_means.index
)
print(f"""So there are two answers. The men who are still attending at eight years have a geometric
mean of about {observed_means[8]:.1f} mg/dl: the dotted line. The curve gives {fitted_means[8]:.1f},
because it follows all 36 men, carrying each one forward as his own visits suggest. Up to two years,
the two hardly differ.""")

# %% [markdown]
# The curve assumes that leaving depends only on values already seen, which the data cannot confirm.
# And for a man who has died, it includes a value that never existed. Read it as the course of the
# disease in the enrolled group. To describe survivors, quote the dotted line; to study death and
# bilirubin together, use a joint model, which fdmean does not fit.

# %% tags=["check"]
above_median = attrition.loc["above median"]
below_median = attrition.loc["the rest"]
assert (
    above_median.seen_after_5_years / above_median.men
    < below_median.seen_after_5_years / below_median.men
)
assert (
    fitted_means[8] > 1.5 * observed_means[8]
    and (fitted_means / observed_means).loc[:2].between(0.85, 1.15).all()
)

# %% [markdown]
# ## One patient's forecast
#
# Take the first man in the file who was followed for over six years. We refit without him, show
# the fit his first two and a half years, and compare its forecast with what came next.

# %%
patient = patients.index[patients["last_visit"] > 6][0]
visits = men[men["subject"] == patient]
early = visits[visits["t"] <= 2.5]
later = visits[visits["t"] > 2.5]

other_patients_fit = pbc[pbc["subject"] != patient].fdmean.fit(target="men")
years = np.linspace(0, visits["t"].max(), 100)
forecast = other_patients_fit.predict_subjects(early, years, transform=np.exp)

# %% alt="One man's forecast from his early visits, and his later visits" tags=["folded"]
_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
ax.plot(
    years,
    other_patients_fit.band(years, transform=np.exp)["estimate"],
    "k--",
    label="The other men",
)
ax.plot(years, forecast["estimate"], color="#0072B2", lw=2, label="His forecast")
ax.fill_between(years, forecast["lower"], forecast["upper"], alpha=0.2, lw=0, label="95% interval")
ax.plot(early["t"], early["bilirubin"], "ko", label="Visits used")
ax.plot(later["t"], later["bilirubin"], "ko", mfc="white", label="Later visits")
ax.set(title=f"Patient {patient}", xlabel="Years since enrolment", ylabel="mg/dl")
ax.set_yscale("log", base=2)
ax.yaxis.set_major_formatter("{x:g}")
ax.legend(loc="upper left", frameon=False)

# %% [markdown]
# The interval is for his underlying curve; single measurements scatter more widely. One patient
# proves nothing, so we do the same for every man who has later visits.

# %%
residuals = []
for subject, future in men.query("2.5 < t <= 8").groupby("subject"):
    leave_one_out_fit = pbc[pbc["subject"] != subject].fdmean.fit(target="men")
    past = men[(men["subject"] == subject) & (men["t"] <= 2.5)]
    predictions = {
        "His forecast": leave_one_out_fit.predict_subjects(past, future["t"])[
            "estimate"
        ].to_numpy(),
        "His last value": past["y"].iloc[-1],
        "The men's curve": leave_one_out_fit.predict(future["t"]).to_numpy(),
    }
    residuals.append(
        pd.DataFrame({name: future["y"] - prediction for name, prediction in predictions.items()})
    )
rmse = np.sqrt((pd.concat(residuals) ** 2).mean()).rename_axis("predictor")
rmse.to_frame("root mean squared error of log bilirubin, years 2.5 to 8")

# %% tags=["prose"]
print(f"""Across {len(residuals)} men, the forecast is much closer than the group's curve. Its error
is {rmse["His forecast"] / rmse["His last value"]:.2f} times that of simply carrying the last value
forward, a rule that gives no interval.""")

# %% tags=["check"]
assert rmse["His forecast"] < 0.7 * rmse["The men's curve"]

# %% [markdown]
# ## Conclusion, as it might be written up

# %% tags=["prose"]
groups = fit.groups
ratio = rise.iloc[0]
print(f"""> **Methods.** We estimated mean log serum bilirubin over time in
{groups.loc["men", "subjects"]} men ({groups.loc["men", "rows"]} visits) with the penalised spline
estimator of the fdmean package. It borrowed the curve's shape, but not its level, from
{groups.loc["women", "subjects"]} women, to a degree estimated from the data. Repeated measurements
were modelled by a random curve for each patient, and intervals treat the patient as the sampling
unit. Estimates refer to all enrolled patients, and assume that loss to follow-up, including by
death or transplant, depended only on earlier measurements. Men and women were compared with a
simultaneous 95% band, with and without adjustment for age. Results are back-transformed to
geometric means and ratios.

> **Results.** In men, geometric mean bilirubin rose from {fitted_means[0]:.1f} mg/dl at enrolment
to {fitted_means[5]:.1f} at five years, a ratio of {ratio.estimate:.2f} (95% CI {ratio.lower:.2f} to
{ratio.upper:.2f}). Without borrowing, the ratio was
{fit.target_only.change(0, 5, transform=np.exp)["estimate"].item():.2f}. There was moderate
evidence that men's bilirubin was higher than women's (p = {comparison.p_value:.2g}; adjusted for
age, p = {age_adjusted.p_value:.2g}), and the simultaneous band excluded equality from year
{window.start:.1f} to {window.end:.1f}.""")
