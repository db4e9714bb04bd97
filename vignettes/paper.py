# %% [markdown]
# # The paper, reproduced
#
# Cai, Kim and Pu (2024) support their theory with a simulation, in their Section 4. Do its findings
# hold for our implementation of their estimator, [`method="local"`](../docs/paper.md)? And do they
# carry over to the default, `method="spline"`, which their theorems do not cover?
#
# The target has 50 subjects, each seen m_t = 50 times ("high frequency") or 10 times ("low"). Two
# sources have n_s subjects each, seen m_s times. Their means differ smoothly from the target's,
# which is wiggly. Each subject adds a Brownian path, and each visit adds standard normal noise.
#
# [`benchmarks/paper_grid.py`](../benchmarks/paper_grid.py) runs the paper's whole grid 50 times
# for their estimator and 15 times for the default, and stores each fit's squared error, integrated
# over [0, 1]. A replicate has the same tables for both methods, and its target rows stay the same
# as its sources change. We compare with the findings in the paper's text, and have read no values
# off its figures.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import stats

import fdmean

levels = ["method", "design", "m_t", "n_s", "m_s"]
errors = pd.read_csv("../benchmarks/paper_grid.csv", index_col=levels)  # a column per replicate

# %% [markdown]
# ## Figure 1: a common design
#
# The dotted line is the expected error of averaging 50 subjects' whole curves, seen without noise.

# %% alt="Boxplots of error under a common design, by method and frequency" tags=["folded"]
METHODS = {"local": "The paper's estimator", "spline": "The default"}
COLOURS = {0: "#BBBBBB", 50: "#DEEBF7", 100: "#9ECAE1", 200: "#5BA3D0", 400: "#2171B5"}


def draw_boxes(ax, cells):
    """Draw a box per study, grouped by m_s and coloured by n_s, and return the legend handles."""
    visit_counts = sorted(cells.index.unique("m_s"))
    style = {"medianprops": {"color": "black"}, "flierprops": {"markersize": 2}, "widths": 0.17}
    legend_handles = {}
    for (n_s, m_s), row in cells.iterrows():
        x = visit_counts.index(m_s) + (0.2 * (list(COLOURS).index(n_s) - 2.5) if n_s else 0.2)
        (box,) = ax.boxplot(row.dropna(), positions=[x], patch_artist=True, **style)["boxes"]
        box.set_facecolor(COLOURS[n_s])
        legend_handles[f"$n_s$ = {n_s}" if n_s else "No sources"] = box
    ax.axhline(0.01, color="black", ls=":", lw=1)
    ax.set_xticks([0.2, *range(1, len(visit_counts))], ["none", *visit_counts[1:]])
    ax.set(xlim=(-0.15, 4.55), yscale="log")
    ax.yaxis.set_major_formatter("{x:g}")
    return legend_handles


def plot_design(design):
    """Plot the errors under `design`, with a panel for each method and frequency."""
    figure, axes = plt.subplots(2, 2, figsize=(10, 6.8), sharey=True, layout="constrained")
    for row, (method, name) in zip(axes, METHODS.items(), strict=True):
        for ax, (m_t, regime) in zip(row, [(50, "high"), (10, "low")], strict=True):
            legend_handles = draw_boxes(ax, errors.xs((method, design, m_t)))
            ax.set_title(f"{name}, {regime} frequency ($m_t$ = {m_t})")
    figure.supxlabel("Visits per source subject, $m_s$", fontsize="medium")
    figure.supylabel("Integrated squared error", fontsize="medium")
    figure.legend(
        legend_handles.values(), legend_handles, loc="outside upper center", ncols=5, frameon=False
    )


plot_design("common")

# %% [markdown]
# ## Figure 2: an independent design

# %% alt="Boxplots of error under an independent design, by method and frequency"
plot_design("independent")

# %% [markdown]
# The mean errors behind them, without sources and averaged over the 16 studies with sources:

# %%
sources = np.where(errors.index.get_level_values("n_s") > 0, "with sources", "no sources")
means = errors.mean(axis=1).groupby(["design", "m_t", "method", sources]).mean().unstack()
means.round(4)

# %% [markdown]
# ## The findings, in numbers
#
# Each finding is a claim about a ratio of mean errors, given here with a 95% Monte Carlo margin.
# We call a ratio "better" if it is under 0.9 and clearly under 1, and "alike" if its whole interval
# lies between 0.9 and 1.1. Bold marks where we see otherwise than the paper. The two designs do not
# share their subjects, so comparisons between them have wider margins.

# %% tags=["folded"]
NO_SOURCES = "n_s == 0"
SOURCES = "n_s > 0"
SAME_VISITS = "m_s == m_t"
DENSER = "m_s > m_t"
COMMON = "design == 'common'"
RANDOM = "design == 'independent'"
LOW = "m_t == 10"
HIGH = "m_t == 50"
# What the paper finds, the studies concerned, and the two sets whose errors are compared.
FINDINGS = {
    "1a. Low frequency, common: denser sources / none": (
        "better",
        [LOW, COMMON],
        DENSER,
        NO_SOURCES,
    ),
    "1b. Low frequency, independent: sources / none": (
        "better",
        [LOW, RANDOM],
        SOURCES,
        NO_SOURCES,
    ),
    "2a. High frequency, common: sources / none": ("alike", [HIGH, COMMON], SOURCES, NO_SOURCES),
    "2b. High frequency, independent: sources / none": (
        "alike",
        [HIGH, RANDOM],
        SOURCES,
        NO_SOURCES,
    ),
    "3. Low frequency, common: m_s = m_t / no sources": (
        "alike",
        [LOW, COMMON],
        SAME_VISITS,
        NO_SOURCES,
    ),
    "4a. Low frequency, no sources: independent / common": (
        "better",
        [LOW, NO_SOURCES],
        RANDOM,
        COMMON,
    ),
    "4b. Low frequency, m_s = m_t: independent / common": (
        "better",
        [LOW, SAME_VISITS],
        RANDOM,
        COMMON,
    ),
    "4c. Low frequency, denser sources: independent / common": (
        "better",
        [LOW, DENSER],
        RANDOM,
        COMMON,
    ),
    "5a. High frequency, no sources: independent / common": (
        "alike",
        [HIGH, NO_SOURCES],
        RANDOM,
        COMMON,
    ),
    "5b. High frequency, sources: independent / common": ("alike", [HIGH, SOURCES], RANDOM, COMMON),
}


def assess_finding(method, finding, conditions, numerator_query, denominator_query):
    """Return the ratio of two mean errors, its verdict, and whether that agrees with `finding`."""
    studies = errors.xs(method).query(" and ".join(conditions)).dropna(axis=1)
    numerator = studies.query(numerator_query).mean()
    denominator = studies.query(denominator_query).mean()
    ratio = numerator.mean() / denominator.mean()
    critical_value = stats.t.ppf(0.975, len(numerator) - 1)
    margin = critical_value * (numerator - ratio * denominator).sem() / denominator.mean()
    if abs(ratio - 1) + margin < 0.1:
        verdict = "alike"
    elif abs(ratio - 1) > max(margin, 0.1):
        verdict = "better" if ratio < 1 else "worse"
    else:
        verdict = "no clear difference"
    agrees = (
        (verdict in ("alike", "no clear difference")) if finding == "alike" else verdict == finding
    )
    text = f"{ratio:.2f} ± {margin:.2f}, {verdict if agrees else f'**{verdict}**'}"
    return {"ratio": ratio, "seen": verdict, "agrees": agrees, "text": text}


claims = pd.Index(FINDINGS, name="Ratio of errors")
local, spline = (
    pd.DataFrame([assess_finding(method, *finding) for finding in FINDINGS.values()], claims)
    for method in METHODS
)
paper_findings = [finding[0] for finding in FINDINGS.values()]
pd.DataFrame(
    {"The paper": paper_findings, "local": local["text"], "spline (default)": spline["text"]}
)

# %% [markdown]
# ## Conclusion

# %% tags=["prose"]
local, spline = (
    assessments.rename(lambda claim: claim.split(".")[0]) for assessments in (local, spline)
)
local_gain = 1 - local["ratio"]
spline_gain = 1 - spline["ratio"]
by_cell = errors.dropna(axis=1).mean(axis=1)
error_ratios = by_cell.xs("spline") / by_cell.xs("local")
theory = fdmean.rates("common", n_t=50, m_t=10)
print(f"""**Transfer helps at low frequency (1).** It does so for both methods and both designs,
cutting the error, averaged over the studies, by
{min(local_gain["1a":"1b"].min(), spline_gain["1a":"1b"].min()):.0%} or more.

**At high frequency it helps less, but not always little (2).** The paper's estimator gains just
{local_gain["2a"]:.0%} under a common design, as the paper finds. Under an independent design we see
otherwise: it gains {local_gain["2b"]:.0%}. The default gains {spline_gain["2a"]:.0%} and
{spline_gain["2b"]:.0%}. This does not contradict the theory, which is about rates and leaves
constants open. The errors without sources are still well above the dotted line, so there is room.

**A common design gains nothing when m_s = m_t (3).** For the paper's estimator this holds exactly.
The default gains {spline_gain["3"]:.0%}, but far more once the sources have visits that the target
lacks.

**An independent design does better at low frequency (4).** This holds throughout for the paper's
estimator. For the default it holds with sources as sparse as the target. Without sources, or with
denser ones that fill the schedule's gaps, we see no clear advantage.

**The designs are alike at high frequency (5).** We find no clear difference for the default, or
for the paper's estimator without sources, though the margins are wide. With
sources we see otherwise: its error is {local_gain["5b"]:.0%} lower
under the independent design, the gain of 2b again.

On the replicates that both share, the default has the lower mean error in
{(error_ratios < 1).sum()} of the {len(error_ratios)}
studies, at {error_ratios.min():.2f} to {error_ratios.max():.2f} times that of the paper's
estimator. That is for one model, at the default settings of both. Note too that "low" is the
paper's label: for a mean with one derivative, `rates` puts the transition at
{theory.transition:.0f} visits, below m_t = 10. With no constants, it cannot place the boundary.""")

# %% tags=["check"]
assert local.index[~local["agrees"]].tolist() == ["2b", "5b"]
assert (local.loc[["2b", "5b"], "seen"] == "better").all() and abs(local_gain["3"]) < 1e-3
assert spline.index[spline["seen"] != "better"].tolist() == ["4a", "4c", "5a", "5b"]
assert set(spline["seen"]) == {"better", "no clear difference"}
for gain in (local_gain, spline_gain):
    assert gain["2a"] < gain["1a"] and gain["2b"] < gain["1b"]
assert spline_gain["1a"] > 2 * spline_gain["3"]
assert means["no sources"].min() > 0.015 and theory.transition < 10
