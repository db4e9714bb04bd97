"""The minimax rates, against values computed by hand."""

import pytest
from assertions import assert_data_error

from fdmean import rates

STUDY = {"n_t": 200, "m_t": 5, "n_s": 5000, "m_s": 100, "k": 2, "alpha_m": 1, "alpha_delta": 2}


def test_common_design_rates_match_hand_computation():
    result = rates("common", **STUDY)
    assert result.conventional == pytest.approx(1 / 25 + 1 / 200)
    assert result.transfer == pytest.approx(1 / 625 + 1 / 200 + 1e-4 + 1e-4)
    assert result.helps


def test_independent_design_rates_match_hand_computation():
    result = rates("independent", **STUDY)
    assert result.conventional == pytest.approx(1 / 100 + 1 / 200)
    assert result.minimax == pytest.approx(10**-2.4 + 1 / 200 + 1e-4 + 1e-4)
    assert result.helps


@pytest.mark.parametrize("design", ["common", "independent"])
def test_phase_transition_is_at_the_square_root_of_the_subject_count(design):
    below_transition = rates(design, **STUDY | {"n_t": 100, "m_t": 9})
    at_transition = rates(design, **STUDY | {"n_t": 100, "m_t": 10})
    assert (below_transition.regime, below_transition.helps) == ("low", True)
    assert (at_transition.regime, at_transition.helps) == ("high", False)


@pytest.mark.parametrize("overrides", [{"alpha_delta": 1}, {"n_s": 0, "m_s": 0}, {"n_s": 2}])
def test_sources_do_not_help_with_rough_differences_or_few_subjects(overrides):
    assert not rates("common", **STUDY | overrides).helps


def test_sources_as_sparse_as_the_target_help_only_an_independent_design():
    assert not rates("common", **STUDY | {"m_s": 5}).helps
    assert rates("independent", **STUDY | {"m_s": 5}).helps


@pytest.mark.parametrize("name", ["n_t", "m_t", "m_s", "alpha_m"])
def test_zero_argument_is_rejected_by_name(name):
    with assert_data_error("invalid-argument", name):
        rates("common", **STUDY | {name: 0})
