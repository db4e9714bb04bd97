import io

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error
from matplotlib import dates, pyplot, rc_context
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from studies import (
    compute_sine_mean,
    concat_groups,
    convert_to_dates,
    get_comparison,
    get_fit,
    simulate_group,
    simulate_study,
)

import fdmean


@pytest.fixture
def ax():
    return Figure().subplots()


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def get_artists(ax, role):
    return [artist for artist in (*ax.lines, *ax.collections) if artist.get_label() == f"_{role}"]


def get_drawn_values(ax):
    """Return the plot as SVG, in which plain text stays text and mathematics does not."""
    file = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(file, format="svg")
    return file.getvalue()


@pytest.mark.parametrize(
    "draw_plot",
    [
        lambda ax: get_fit().plot(ax, simultaneous=True),
        lambda ax: get_fit("local").plot(ax=ax, level=0.9),
        lambda ax: get_fit().target_only.plot(ax=ax),
        lambda ax: get_fit().derivative().plot(ax=ax),
        lambda ax: get_fit().borrowing().plot(ax=ax),
        lambda ax: get_fit().plan([10, 40], [2, 8]).plot(ax, measure="width"),
        lambda ax: get_comparison().plot(ax=ax, level=0.9),
        lambda ax: get_comparison().plot_curves(ax=ax, level=0.9),
        lambda ax: get_fit().plot_residuals(ax),
        lambda ax: get_fit("local").plot_residuals(ax, against="fitted"),
        lambda ax: simulate_study().fdmean.plot(ax, transform=np.exp),
        lambda ax: fdmean.fit(simulate_group("a", visits=[0, 5, 9]).assign(y=1.0)).plot(ax=ax),
        lambda ax: simulate_group("a", visits=1).drop(columns="group").fdmean.plot(ax=ax),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning")
def test_every_plot_draws_on_the_given_axes(ax, draw_plot):
    figures = pyplot.get_fignums()
    assert draw_plot(ax) is ax
    assert ax.get_xlabel() in get_drawn_values(ax)
    assert pyplot.get_fignums() == figures


def test_fit_draws_its_tables_on_the_transformed_scale():
    ax = get_fit().plot(transform=np.exp)
    pyplot.close(ax.figure)
    assert get_legend_labels(ax) == [
        "Estimate",
        "95% pointwise band",
        "Target alone",
        "Target's rows (1 off the scale)",
        "s (source)",
    ]
    estimate, alone, rows = (line.get_ydata() for line in ax.lines[:3])
    assert_allclose(estimate, np.exp(get_fit().predict()))
    assert_allclose(alone, np.exp(get_fit().target_only.predict()))
    assert_allclose(np.sort(rows), np.sort(np.exp(simulate_group("a")["y"])))
    assert ax.get_ylabel() == "exp(y)"
    top = ax.child_axes[0]
    counts = [int(label.get_text()) for label in top.get_xticklabels()]
    assert counts == get_fit().band(top.get_xticks())["followed"].tolist()
    assert max(counts) > 25


def test_comparison_shades_its_windows_and_moves_its_reference(ax):
    get_comparison().plot(ax, transform=np.exp)
    (shade,), (window,) = get_artists(ax, "windows"), get_comparison().windows().itertuples()
    x = shade.get_paths()[0].vertices[:, 0]
    margin = np.ptp(get_comparison().band()["t"]) / 1000
    assert_allclose([x.min(), x.max()], [window.start - margin, window.end + margin])
    assert list(ax.lines[-1].get_ydata()) == [1, 1]


@pytest.mark.parametrize("kind", ["fit", "borrowing", "raw", "pair"])
def test_labels_appear_as_typed(ax, kind):
    table = concat_groups(
        simulate_group("<b>"), simulate_group("$x_1$", seed=1), simulate_group("_a", seed=2)
    )
    table, names = table.rename(columns={"y": r"$\nope$"}), {"y": r"$\nope$"}
    {
        "fit": lambda: table.fdmean.fit("<b>", **names).plot(ax),
        "borrowing": lambda: table.fdmean.fit("<b>", **names).borrowing().plot(ax),
        "raw": lambda: table.fdmean.plot(ax, **names),
        "pair": lambda: table.fdmean.compare("_a", "$x_1$", **names).plot_curves(ax),
    }[kind]()
    svg = get_drawn_values(ax)
    assert ">$x_1$" in svg
    assert ">_a" in svg


def test_dates_get_a_date_axis_and_durations_a_unit(ax):
    fdmean.fit(convert_to_dates(simulate_study()), "a").plot(ax)
    assert dates.num2date(np.mean(ax.get_xlim())).strftime("%Y-%m") == "2024-02"
    hours = simulate_study().assign(t=lambda table: pd.to_timedelta(table["t"] / 2, unit="h"))
    other = fdmean.fit(hours, "a").plot(Figure().subplots())
    assert other.get_xlabel() == "t (hours)"
    assert 50 < other.get_xlim()[1] < 55


def test_many_sources_share_one_entry(ax):
    table = concat_groups(
        simulate_group("a"), *(simulate_group(f"s{i}", subjects=4, seed=i) for i in range(1, 26))
    )
    result = fdmean.fit(table, "a")
    assert get_legend_labels(result.plot(ax))[-1] == "Means of 25 sources"
    assert "5 more" in result.borrowing().plot(Figure().subplots()).get_title()
    assert get_legend_labels(table.fdmean.plot(Figure().subplots()))[-1] == "20 other groups"


def test_distant_source_does_not_flatten_the_curve(ax):
    table = concat_groups(simulate_group("a"), simulate_group("s", lambda t: 1000 + t, seed=1))
    assert fdmean.fit(table, "a").plot(ax).get_ylim()[1] < 5
    assert get_legend_labels(ax)[-1] == "s (source, off the scale)"


def test_positive_curve_can_be_put_on_a_log_scale(ax):
    table = simulate_group("a").assign(y=lambda rows: 3 * rows["y"])
    fdmean.fit(table).plot(ax, transform=np.exp).set_yscale("log")
    assert np.exp(table["y"].min()) / 100 < ax.get_ylim()[0] < np.exp(table["y"].min())


def test_slope_of_a_difference_is_named_in_one_phrase(ax):
    label = get_comparison().derivative().plot(ax).get_ylabel()
    assert label == "Change in the difference in y per unit of t"


def test_large_tables_are_thinned():
    table = simulate_group("a", subjects=3000)
    assert len(fdmean.fit(table).plot_data()["rows"]) == 3000
    raw = fdmean.plot_data(table)
    assert 200 < raw["trajectories"]["line"].nunique() <= 400
    assert raw["visits"]["rows"].sum() == len(table)


def test_curves_on_one_axes_can_all_be_seen_and_told_apart(ax):
    for label, level in (("a", 0), ("b", 50), ("c", -50)):
        fdmean.fit(
            simulate_group(label).assign(y=lambda rows, level=level: rows["y"] + level)
        ).plot(ax)
    assert ax.get_ylim()[0] < -50 and ax.get_ylim()[1] > 52
    assert [text for text in get_legend_labels(ax) if "Mean" in text] == [
        f"Mean of y in {g}" for g in "abc"
    ]
    assert len({line.get_color() for line in ax.lines}) == len(ax.lines) == 4
    assert not ax.child_axes


def test_second_curve_keeps_the_unit_of_the_first(ax):
    for unit in "Dh":
        table = simulate_group("a", span=(0, 48))
        fdmean.fit(table.assign(t=pd.to_timedelta(table["t"], unit=unit))).plot(ax)
    assert ax.get_xlabel() == "t (days)"
    assert 1.9 < ax.lines[-1].get_xdata().max() <= 2


def test_panels_that_share_y_show_both_curves():
    left, right = Figure().subplots(1, 2, sharey=True)
    get_fit().plot(left)
    get_fit().derivative().plot(right)
    assert left.get_ylim()[1] > 2


def test_binary_outcome_is_drawn_as_proportions():
    table = simulate_group("a", visits=np.arange(0, 101, 10)).assign(
        y=lambda rows: 1 * (rows["y"] > 1)
    )
    assert_allclose(fdmean.fit(table).plot_data()["rows"]["y"], table.groupby("t")["y"].mean())
    raw = table.fdmean.plot(Figure().subplots())
    assert get_artists(raw, "means") and not get_artists(raw, "trajectories")


@pytest.mark.parametrize(
    ("layers", "entries"),
    [([], []), ("rows", ["Target's rows"]), (["target_only", "counts"], ["Target alone"])],
)
def test_users_choose_the_layers(ax, layers, entries):
    assert get_legend_labels(get_fit().plot(ax, layers=layers)) == [
        "Estimate",
        "95% pointwise band",
        *entries,
    ]
    assert bool(ax.child_axes) == ("counts" in layers)


@pytest.mark.parametrize("option", ["layers", "style"])
def test_unknown_layer_or_style_is_rejected(option):
    with assert_data_error("invalid-argument", "'row'"):
        get_fit().plot(**{option: "row"})


@pytest.mark.parametrize(
    "draw_plot",
    [
        lambda ax, **style: get_fit().plot(ax, layers=["sources", "target_only", "rows"], **style),
        lambda ax, **style: get_fit().target_only.plot(get_fit().plot(ax, **style), **style),
        lambda ax, **style: get_comparison().plot_curves(ax, **style),
    ],
)
def test_figure_for_a_journal_is_grey_and_its_lines_differ(ax, draw_plot):
    draw_plot(ax, style="journal").figure.savefig(file := io.BytesIO(), format="rgba", dpi=40)
    pixels = np.frombuffer(file.getvalue(), np.uint8).reshape(-1, 4)[:, :3]
    assert np.ptp(pixels, axis=1).max() == 0 and not ax.get_title()
    looks = [(to_rgb(line.get_color()), line.get_linestyle()) for line in ax.lines]
    assert len(set(looks)) == len(looks) and {"-", "--"} <= {dashes for _, dashes in looks}


def test_mathematics_works_in_labels_that_the_user_sets(ax):
    get_fit().plot(ax).set(ylabel=r"$\mu(t)$", title=r"$\mu$", xlabel=r"$\mu$")
    assert r">$\mu" not in get_drawn_values(ax)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_legend_covers_no_result(layout):
    arms = [simulate_group(name, visits=[0, 2, 4, 6, 8], seed=i) for i, name in enumerate("ab")]
    gap = fdmean.compare(concat_groups(*arms), "a", "b")
    ax = gap.plot(Figure((7, 4.4), layout=layout).subplots())
    ax.figure.draw_without_rendering()
    highest = ax.transData.transform((8, gap.band(simultaneous=True)["upper"].max()))[1]
    assert highest < ax.get_legend().get_window_extent().y0


@pytest.mark.parametrize("pair", ["ab", "ba", "cb"])
def test_group_has_one_colour_in_the_raw_plot_and_in_a_comparison(pair):
    table = concat_groups(
        *(simulate_group(name, subjects=8, seed=i) for i, name in enumerate("bca"))
    )
    gap, (raw, both) = fdmean.compare(table, *pair), Figure().subplots(2)
    means = get_artists(table.fdmean.plot(raw), "means")
    colours = {name: to_hex(line.get_color()) for name, line in zip("bca", means, strict=True)}
    curves = get_artists(fdmean.from_json(gap.to_json()).plot_curves(both), "estimate")
    assert [to_hex(line.get_color()) for line in curves] == [colours[name] for name in pair]


@pytest.mark.filterwarnings("ignore::fdmean.FitWarning")
def test_one_large_count_does_not_flatten_the_curve(ax):
    table = simulate_group("a", subjects=60, visits=np.arange(6))
    table["y"] = np.random.default_rng(0).poisson(3, 360)
    table.loc[7, "y"] = 25
    assert fdmean.fit(table, missing=[]).plot(ax).get_ylim()[1] < 13
    assert get_legend_labels(ax)[-1].endswith("off the scale)")


@pytest.mark.parametrize("against", ["time", "fitted"])
def test_plot_of_residuals_shows_those_of_the_fit(ax, against):
    (dots,) = get_artists(get_fit().plot_residuals(ax, against=against), "rows")
    x = get_fit().fitted() if against == "fitted" else simulate_group("a")["t"]
    assert_allclose(
        sorted(map(tuple, dots.get_xydata())), sorted(zip(x, get_fit().residuals(), strict=True))
    )


def test_binned_residuals_have_the_textbook_interval_at_visits(ax):
    table = simulate_group("a", visits=[0, 30, 60, 90]).assign(
        y=lambda rows: 1 * (rows["y"] > 0.9 * compute_sine_mean(rows["t"]))
    )
    result = fdmean.fit(table)
    (bars,) = get_artists(result.plot_residuals(ax), "band")
    visits = result.residuals().groupby(table["t"])
    expected = [stats.ttest_1samp(values, 0).confidence_interval() for _, values in visits]
    assert_allclose(np.array(bars.get_segments())[:, :, 1], expected)
    assert not get_artists(ax, "rows")


TIMES = {
    "zoned": lambda t: pd.to_datetime(t, unit="D", utc=True).dt.as_unit("s"),
    "dates": lambda t: pd.to_datetime(t, unit="D").dt.date,
    "months": lambda t: pd.to_datetime(31 * t, unit="D").dt.to_period("M"),
    "durations": lambda t: pd.to_timedelta(t, unit="h"),
}


@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("visits", [[0, 50, 100], np.arange(0, 101, 10)])
def test_plots_of_one_time_type_share_the_axis_scale(kind, visits):
    table = concat_groups(
        simulate_group("a", visits=visits),
        simulate_group("b", lambda t: compute_sine_mean(t) + 1, visits=visits),
    )
    table["t"] = TIMES[kind](table["t"])
    result, gap = fdmean.fit(table, "a"), fdmean.compare(table, "a", "b")
    calls = result.plot, result.plot_residuals, gap.plot, gap.plot_curves, table.fdmean.plot
    middles = [np.mean(call(Figure().subplots()).get_xlim()) for call in calls]
    assert_allclose(middles, middles[0], rtol=0.02)
