# %% [markdown]
# # Borrowing from a saved fit or a chart
#
# Often the larger study cannot share its rows. It may send a fit, or it may only have published a
# table. How much of the gain is left?
#
# We take the thinned case of [the COVID page](covid.md): 17 states keep every fourth week. This
# time the other 34 states are somebody else's data.

# %%
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import fdmean

states = fdmean.datasets.covid().query("group == 'us-states'")
is_target_state = states["subject"].isin(np.unique(states["subject"])[::3])
is_kept_week = states["t"].isin(np.unique(states["t"])[::4])
target_rows = states[is_target_state & is_kept_week].assign(group="17 states")
source_rows = states[~is_target_state].assign(group="34 states")

# %% [markdown]
# ## From a saved fit
#
# They send a file, which holds [no row](../docs/saving.md#what-the-file-holds).

# %%
with tempfile.TemporaryDirectory() as directory:
    fdmean.fit(source_rows).save(Path(directory, "theirs.json"))
    saved_fit = fdmean.load(Path(directory, "theirs.json"))

fit = fdmean.fit(target_rows, sources=saved_fit)
print(fit)

# %% [markdown]
# ## From a chart
#
# Or they publish weekly means, with or without standard errors. The times must be of our kind.
# The means [may be in other units](../docs/sources.md).

# %%
chart = source_rows.groupby("t", as_index=False)["y"].agg(["mean", "sem"])
curves = {
    "No source": fit.target_only,
    "Their rows": fdmean.fit(pd.concat([target_rows, source_rows]), "17 states"),
    "Their saved fit": fit,
    "Means and errors": fdmean.fit(
        target_rows, sources=fdmean.reference(chart, y="mean", se="sem")
    ),
    "Means alone": fdmean.fit(target_rows, sources=fdmean.reference(chart, y="mean")),
}

# %% [markdown]
# The circles are the means of the weeks that we held back. The table gives the root mean squared
# distance from them, and the mean width of the 95% band in those weeks.

# %% alt="The curve and band from each kind of source, against the weeks held back" tags=["folded"]
truth = states[is_target_state & ~is_kept_week].groupby("t")["y"].mean()
weeks = pd.Series(range(1, 22), np.unique(states["t"]))
figure, axes = plt.subplots(1, 5, figsize=(11, 3), sharey=True, layout="constrained")
scores = {}
for ax, (name, curve) in zip(axes, curves.items(), strict=True):
    band = curve.estimates(weeks.index)
    ax.plot(weeks.to_numpy(), band["estimate"], color="#0072B2")
    ax.fill_between(weeks, band["lower"], band["upper"], alpha=0.25, lw=0)
    ax.plot(weeks[truth.index], truth, "ko", mfc="none", ms=4)
    ax.set(title=name, xlabel="Week")
    band = band.loc[truth.index]
    error = np.sqrt(np.mean((band["estimate"] - truth) ** 2))
    scores[name] = {"error": error, "width": np.mean(band["upper"] - band["lower"])}
axes[0].set_ylabel("log(1 + deaths per 100,000)")
scores = pd.DataFrame(scores).T.rename_axis("source")
scores.round(3)

# %% [markdown]
# Each of them narrows the band. Their rows and both charts also come much closer than no source
# does, while the saved fit gains little here, because it stays too low at the peak. Means without
# standard errors can guide the estimate as well as the others, but they are never taken as proof:
# their band still holds the curve that has no source. One case cannot rank the three. The
# [manual](../docs/sources.md#accuracy) gives a benchmark that measures them on many.

# %% tags=["check"]
score_ratios = scores.iloc[1:] / scores.iloc[0]
assert (score_ratios["width"] < 0.9).all()
assert (score_ratios["error"].drop("Their saved fit") < 0.75).all()
assert 0.85 < score_ratios.loc["Their saved fit", "error"] < 1
assert fit.predict(truth.index).max() < 0.9 * truth.max()
band = curves["Means alone"].band()
target_only_band = fit.target_only.band()
assert target_only_band["estimate"].between(band["lower"], band["upper"]).all()
