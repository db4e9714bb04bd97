"""The warning about labels that differ only in case, character width or punctuation."""

import pytest
from assertions import assert_fit_warning
from visit_tables import convert_table, simulate_visits

from fdmean.preprocessing import Columns, read_table


@pytest.mark.parametrize("column", ["subject", "group", "site"])
@pytest.mark.parametrize("mistyped", ["a.", "\N{FULLWIDTH LATIN SMALL LETTER A}"])
def test_mistyped_label_warns_in_every_role(library, column, mistyped):
    table = simulate_visits().astype({"subject": str})
    table["site"] = (table.index // 6 % 2).map({0: "a", 1: "b"})
    table.loc[:5, "subject"] = "a"
    table.loc[6:11, column] = mistyped
    with assert_fit_warning("similar-labels", repr(column), f"'a', '{mistyped}'"):
        read_table(convert_table(library, table), Columns(covariates=("site",)), targets=["a"])
