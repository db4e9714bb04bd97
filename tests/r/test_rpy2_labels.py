"""haven's value labels in R data frames that are passed to Python's calls."""

import pytest
from pandas.testing import assert_frame_equal
from rpy2.robjects import r

import fdmean

STUDY = fdmean.simulate(n_t=12, m_t=6, n_s=20, m_s=8)


@pytest.fixture
def labelled_frame():
    """STUDY in R, with the groups target, s1 and s2 coded as 10, 20 and 30."""
    fdmean.r.attach()
    return r("""local({
        d <- fd_simulate(n_t = 12, m_t = 6, n_s = 20, m_s = 8)
        codes <- c(target = 10, s1 = 20, s2 = 30)
        classes <- c("haven_labelled", "vctrs_vctr", "double")
        d$group <- structure(unname(codes[as.character(d$group)]), labels = codes, class = classes)
        d
    })""")


def test_groups_are_labelled_and_ordered_by_code(labelled_frame):
    assert fdmean.describe(labelled_frame).index.tolist() == ["target", "s1", "s2"]


@pytest.mark.parametrize(("target", "source"), [("target", "s2"), (10, 30.0), ("10", "30")])
def test_groups_are_selected_by_label_or_code(labelled_frame, target, source):
    fit = fdmean.fit(labelled_frame, target, sources=[source])
    assert fit.groups.index.tolist() == ["target", "s2"]
    assert_frame_equal(fit.band(), fdmean.fit(STUDY, "target", sources=["s2"]).band())


def test_compare_all_and_fit_all_select_groups_by_code(labelled_frame):
    assert list(fdmean.compare_all(labelled_frame, 10, groups=[30])) == ["s2"]
    fits = fdmean.fit_all(labelled_frame, sources=[20])
    assert fits["target"].borrowing().index.tolist() == ["s1"]
