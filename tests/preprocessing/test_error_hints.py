"""Following the hint in an error message gives the result of the valid table."""

import io
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from assertions import assert_data_error, assert_fit_warning
from visit_tables import (
    DAYS,
    METHODS,
    assert_same_curve,
    fit_clean_curve,
    fit_curve,
    get_error_message,
    replace_values,
    simulate_visits,
    to_dates,
)

import fdmean

pytestmark = pytest.mark.filterwarnings("ignore:Length of header")
VALID_TABLE = simulate_visits()
IS_FIRST_VISIT = ~VALID_TABLE.subject.duplicated()
HEADER, *LINES = VALID_TABLE.to_csv(index=False).splitlines()


def assert_fit_error(table, code, *values, target="a", **options):
    """Assert that fitting `table` raises `code` and names `values`, and return the message."""
    with assert_data_error(code, *values) as exception_info:
        fdmean.fit(table, target, **options)
    return str(exception_info.value)


def build_csv_case(text, **read_options):
    """Return CSV `text` as read by default, and a function that reads it with `read_options`."""
    return pd.read_csv(io.StringIO(text)), lambda _: pd.read_csv(io.StringIO(text), **read_options)


def format_csv(table=VALID_TABLE, **options):
    return table.to_csv(index=False, **options)


def build_invalid_cell_case(column, value):
    """Return a table with `value` in row 7, and a function that restores the valid value."""
    table = replace_values(VALID_TABLE, column, 7, value)
    return table, lambda frame: replace_values(frame, column, 7, VALID_TABLE[column][7])


TABLES = {
    "Series.ffill": (
        VALID_TABLE.assign(subject=VALID_TABLE.subject.where(IS_FIRST_VISIT)),
        lambda frame: frame.assign(subject=frame.subject.ffill()),
    ),
    "groupby(subject).ffill()": (
        VALID_TABLE.assign(group=VALID_TABLE.group.where(IS_FIRST_VISIT)),
        lambda frame: frame.assign(group=frame.groupby("subject").group.ffill()),
    ),
    "delete these rows": (
        pd.concat([VALID_TABLE, pd.DataFrame({"t": [80], "y": [5000]}, index=["Total"])]),
        lambda frame: frame.drop("Total"),
    ),
    "keep_default_na=False": build_csv_case(
        format_csv(VALID_TABLE.replace({"group": {"c": "NA"}})), keep_default_na=False
    ),
    "sep=';'": build_csv_case(format_csv(sep=";"), sep=";"),
    "decimal=": build_csv_case(format_csv(decimal=",", float_format="%.12f"), decimal=","),
    "skiprows=": build_csv_case("Clinic visits,,,\n" + format_csv(), skiprows=1),
    "header=None and names=": build_csv_case(
        format_csv(header=False), header=None, names=list(VALID_TABLE)
    ),
    "index_col=False": build_csv_case(
        "\n".join([HEADER, *(f"{line}," for line in LINES)]), index_col=False
    ),
    "dtype=str": build_csv_case(
        format_csv(VALID_TABLE.assign(subject=VALID_TABLE.subject + 10**17)) + ",,,\n", dtype=str
    ),
    "explode": (
        VALID_TABLE.groupby(["subject", "group"]).agg(list).reset_index(),
        lambda frame: frame.explode(["t", "y"]),
    ),
    "Drop or rename": (
        pd.concat([VALID_TABLE, VALID_TABLE.y], axis=1),
        lambda frame: frame.iloc[:, :4],
    ),
    "correct them": build_invalid_cell_case("y", np.inf),
    "If a label is mistyped, correct it": build_invalid_cell_case("group", "b"),
    "Replace each word with the number": build_invalid_cell_case("y", "twelve"),
}


@pytest.mark.parametrize("hint", TABLES)
def test_hinted_table_change_gives_valid_result(hint, method):
    table, apply_hint = TABLES[hint]
    assert hint in get_error_message(table, target="a", method=METHODS[method])
    assert_same_curve(fit_curve(apply_hint(table), method), fit_clean_curve(method))


@pytest.mark.parametrize(
    ("table", "code", "hint", "options"),
    [
        (
            VALID_TABLE.assign(subject=VALID_TABLE.subject % 30),
            "id-in-multiple-groups",
            "nested=True",
            {"nested": True},
        ),
        (
            VALID_TABLE.rename(columns={"group": "arm"}),
            "unknown-column",
            "group=",
            {"group": "arm"},
        ),
        (
            VALID_TABLE.rename(columns={"subject": "id"}),
            "unknown-column",
            "subject=",
            {"subject": "id"},
        ),
    ],
)
def test_hinted_argument_gives_valid_result(table, code, hint, options):
    assert_fit_error(table, code, hint)
    assert_same_curve(fit_curve(table, "spline", **options), fit_clean_curve("spline"))


def test_crossover_is_fitted_with_treatment_as_covariate():
    first_period = VALID_TABLE[VALID_TABLE.group == "a"]
    table = pd.concat([first_period, first_period.assign(group="b", y=first_period.y + 5)])
    assert_fit_error(table, "id-in-multiple-groups", "covariate")
    fit = fdmean.fit(table.rename(columns={"group": "treatment"}), covariates="treatment")
    assert fit.effects()["estimate"].item() == pytest.approx(5, abs=0.01)


def test_thousands_option_parses_separated_numbers():
    text = format_csv(VALID_TABLE.assign(y=(VALID_TABLE.y * 1000).map("{:,.6f}".format)))
    table, apply_hint = build_csv_case(text, thousands=",")
    assert_fit_error(table, "malformed-number", "thousands=")
    assert_same_curve(fit_curve(apply_hint(table), "spline") / 1000, fit_clean_curve("spline"))


@pytest.mark.parametrize(("scale", "code"), [(1e-200, "resolution"), (1e200, "value-too-large")])
def test_rescaling_fixes_extreme_magnitudes(scale, code):
    table = VALID_TABLE.assign(y=VALID_TABLE.y * scale)
    assert_fit_error(table, code, "'y'", "unit")
    assert_same_curve(
        fit_curve(table.assign(y=table.y / scale), "spline"), fit_clean_curve("spline")
    )


def test_domain_excludes_time_in_another_unit():
    table = replace_values(VALID_TABLE, "t", 300, 1.7e9)
    assert_fit_error(table, "narrow-time-range", "domain=")
    assert_same_curve(
        fit_curve(table, "spline", domain=(0, 80)), fit_curve(VALID_TABLE.drop(300), "spline")
    )


def test_wider_domain_allows_later_prediction():
    fit = fdmean.fit(VALID_TABLE, "a")
    with assert_data_error("time-out-of-range", 90, "domain=(first, last)"):
        fit.predict(90)
    assert fdmean.fit(VALID_TABLE, "a", domain=(0, 90)).band(90).extrapolated.item()


@pytest.mark.parametrize(
    ("target", "code"), [("a", "single-subject"), (["a", "b"], "multiple-targets")]
)
def test_pooling_groups_gives_a_valid_target(target, code):
    table = VALID_TABLE[VALID_TABLE.subject.between(19, 25)]
    assert_fit_error(table, code, "pool", target=target)
    pooled = table.replace({"group": {"b": "a"}})
    assert fdmean.fit(pooled, "a").groups.subjects["a"] == 7


def test_merging_levels_gives_a_valid_covariate():
    table = VALID_TABLE.assign(site="s" + (VALID_TABLE.index % 60).astype(str))
    assert_fit_error(table, "too-many-levels", "'site'", covariates="site")
    merged = table.assign(site=table.site.str[:2])
    assert len(fdmean.fit(merged, "a", covariates="site").effects()) == 9


def test_time_zone_hints_give_valid_times():
    table = VALID_TABLE.assign(t=to_dates(VALID_TABLE.t + 60))
    naive, zoned = (
        fdmean.fit(frame, "a") for frame in (table, table.assign(t=table.t.dt.tz_localize("CET")))
    )
    noon = pd.Timestamp("2024-03-31 12:00", tz="CET")
    with assert_data_error("unexpected-time-zone", "tz_localize(None)"):
        naive.predict(noon)
    assert naive.predict(noon.tz_localize(None)).item() == naive.predict("2024-03-31 12:00").item()
    with assert_data_error("ambiguous-local-time", "2024-03-31 02:30", "CET"):
        zoned.predict("2024-03-31 02:30")
    assert zoned.predict("2024-03-31 02:30+01:00").index.hour.tolist() == [3]


def test_lowercasing_merges_case_variants():
    table = replace_values(VALID_TABLE, "group", range(6), "A")
    with assert_fit_warning("similar-labels", ".str.lower()"):
        fdmean.describe(table)
    assert_same_curve(
        fit_curve(table.assign(group=table.group.str.lower()), "spline"), fit_clean_curve("spline")
    )


@pytest.mark.parametrize("value", [np.inf, 1e200, -(2**31), "refused", "1,5"])
@pytest.mark.parametrize("column", ["y", "t"])
def test_replacing_invalid_value_by_nan_drops_row(column, value):
    table = replace_values(VALID_TABLE, column, 7, value)
    assert "row 7 " in get_error_message(table, target="a")
    assert_same_curve(
        fit_curve(replace_values(table, column, 7, np.nan), "spline"),
        fit_curve(VALID_TABLE.drop(7), "spline"),
    )


@pytest.mark.parametrize("date_format", ["%Y%m%d", "%y/%m/%d"])
def test_to_datetime_resolves_ambiguous_dates(date_format):
    table = simulate_visits(days=[0, 5, 35, 70])
    coded = table.assign(t=to_dates(table.t).dt.strftime(date_format))
    assert "pd.to_datetime(..., format=...)" in get_error_message(coded, target="a")
    corrected = coded.assign(t=pd.to_datetime(coded.t, format=date_format))
    assert_same_curve(
        fit_curve(corrected, "spline", at=to_dates(DAYS[:4])),
        fit_curve(table, "spline", at=DAYS[:4]),
    )


@pytest.mark.parametrize(
    ("weight", "code"),
    [
        (-1, "negative-weight"),
        (np.nan, "missing-weight"),
        (2, "varying-weight"),
        (1e-200, "weight-too-small"),
    ],
)
def test_zero_weight_drops_subject_with_invalid_weight(weight, code):
    table = replace_values(VALID_TABLE.assign(w=1.0), "w", 7, weight)
    assert_fit_error(table, code, "'w'", "row 7 ", weights="w")
    actual = fit_curve(replace_values(table, "w", range(6, 12), 0), "spline", weights="w")
    assert_same_curve(actual, fit_curve(VALID_TABLE[VALID_TABLE.subject != 1], "spline"))


def test_filling_groups_within_subjects_leaves_unlabeled_subject_missing():
    table = VALID_TABLE.assign(
        group=VALID_TABLE.group.where(IS_FIRST_VISIT & (VALID_TABLE.subject != 20))
    )
    assert_fit_error(table, "missing-group", "groupby(subject).ffill()")
    filled = table.assign(group=table.groupby("subject").group.ffill())
    assert_fit_error(filled, "missing-group", "6 rows", "row 120 (subject 20)")


@pytest.mark.parametrize("text", ["<1.3", "≤ 1.3", "BLQ", "<LOD", "not detected", ">400"])
def test_censored_value_hint_warns_against_nan(text):
    table = replace_values(VALID_TABLE, "y", 7, text)
    assert_fit_error(table, "censored-value", repr(text), "Do not set it to NaN")


def test_half_limit_substitution_avoids_bias_of_dropping():
    table = simulate_visits((200,)).assign(y=np.random.default_rng(0).lognormal(0.5, 0.6, 1200))
    is_censored = table.y < 1.3
    assert_fit_error(replace_values(table, "y", is_censored, "<1.3"), "censored-value", "half")
    corrected, dropped = (
        fit_curve(replace_values(table, "y", is_censored, substitute), "spline", None).mean()
        for substitute in (0.65, np.nan)
    )
    assert corrected == pytest.approx(table.y.mean(), abs=0.15)
    assert dropped > table.y.mean() + 0.4


def test_infinite_log_hint_suggests_log1p():
    counts = np.random.default_rng(0).poisson(2, len(VALID_TABLE))
    logs = np.log(counts, where=counts > 0, out=np.full(len(counts), -np.inf))
    assert_fit_error(VALID_TABLE.assign(y=logs), "infinite-value", "log(1 + value)")
    assert fdmean.describe(VALID_TABLE.assign(y=np.log1p(counts))).dropped.sum() == 0


@pytest.mark.parametrize("dtype", [object, "category"])
def test_recoding_hint_converts_binary_labels(dtype, method):
    is_good = (VALID_TABLE.y > 11).astype(float).where(VALID_TABLE.index != 7)
    table = VALID_TABLE.assign(y=is_good.map({1: "good", 0: "poor"}).astype(dtype))
    message = assert_fit_error(table, "binary-labels", "'good'", "'poor'")
    assert "decimal" not in message
    scored = eval(re.search(r"data\['y'\]\.map\(.+?\)", message)[0], {"data": table})
    assert_same_curve(
        fit_curve(table.assign(y=scored), method), fit_curve(VALID_TABLE.assign(y=is_good), method)
    )


def test_single_group_label_from_describe_is_a_valid_target(method):
    table = simulate_visits((20,)).drop(columns="group")
    (name,) = fdmean.describe(table).index
    assert_same_curve(fit_curve(table, method, name), fit_curve(table, method, None))


SCRIPT_WITHOUT_PYARROW = """
import datetime, sys
sys.modules["pyarrow"] = None
import fdmean, polars as pl
table = pl.read_csv(sys.stdin.buffer, try_parse_dates=True).with_columns(
    subject=pl.col("subject").cast(pl.Int128) + 10**18,
    kind=pl.col("group").cast(pl.Categorical),
    unused=pl.lit(1, pl.Int128),
    pair=pl.struct("y"),
    notes=pl.concat_list("y"),
    nothing=pl.lit(None),
    blob=pl.lit(b"x"),
    clock=pl.lit(datetime.time(8)),
    zoned=pl.col("t").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo"),
)
for data, options in ((table, {}), (table.lazy(), {"group": "kind", "t": "zoned"})):
    print(fdmean.fit(data, "a", **options).predict("2024-01-21").item())
"""


def test_polars_table_with_unused_columns_fits_without_pyarrow():
    pytest.importorskip("polars")
    text = format_csv(VALID_TABLE.assign(t=to_dates(VALID_TABLE.t)))
    actual = subprocess.check_output(
        [sys.executable, "-c", SCRIPT_WITHOUT_PYARROW], input=text, text=True
    )
    assert_same_curve(list(map(float, actual.split())), [fit_clean_curve("spline")[1]] * 2)
