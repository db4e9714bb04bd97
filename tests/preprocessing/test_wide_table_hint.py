"""The suggested ``melt`` call runs on a wide table of every library."""

import re

import pandas as pd
from misread_tables import capture_error
from visit_tables import convert_table

import fdmean


def test_melt_hint_in_every_library(library):
    wide_table = pd.DataFrame({"subject": [1, 2], "week0": [1.5, 2.5], "week4": [3.5, 4.5]})
    data = convert_table(library, wide_table)
    error = capture_error("unknown-column", data)
    melt_call = re.search(r"data\S*\.melt\(.*?\)", str(error))[0]
    groups = fdmean.describe(eval(melt_call, {"data": data}))
    assert groups.loc["all", ["subjects", "rows", "end"]].tolist() == [2, 4, 4]
