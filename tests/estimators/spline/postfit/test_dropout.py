import numpy as np
import pytest
from analysis_studies import evaluate_sine, simulate_group

import fdmean


def get_observed_mean_curve(rows, target=None):
    return fdmean.fit(rows, target).plot_data().get("observed")


def truncate_at_dropout(rows, drops_out):
    """Return each subject's rows up to the first at which it drops_out."""
    return rows[drops_out.groupby(rows["subject"]).cumsum() - drops_out == 0]


@pytest.mark.parametrize("target", ["men", "women"])
def test_observed_mean_curve_matches_late_pbc_rows(target):
    pbc = fdmean.datasets.pbc()
    line, late = get_observed_mean_curve(pbc, target), pbc.query("group == @target and 7 < t < 11")
    assert np.interp(9, line["t"], line["estimate"]) == pytest.approx(late["y"].mean(), abs=0.3)


@pytest.mark.parametrize("seed", range(5))
def test_observed_mean_curve_is_reported_only_for_outcome_dependent_dropout(seed):
    rows = simulate_group("a", seed, 60, 10, common=True)
    uniform = rows["t"] * 0 + np.random.default_rng(seed).uniform(size=len(rows))
    assert get_observed_mean_curve(rows) is None
    assert get_observed_mean_curve(truncate_at_dropout(rows, uniform < 0.12)) is None
    assert (
        get_observed_mean_curve(
            truncate_at_dropout(rows, uniform < 0.4 * (rows["y"] > evaluate_sine(rows["t"]) + 0.5))
        )
        is not None
    )
