"""The tables behind plots of observed rows."""

import numpy as np

import fdmean


def test_trajectories_omit_rows_at_which_the_transform_is_undefined():
    data = fdmean.simulate(n_s=0)
    positive_rows = data[data["y"] > 0]
    assert 0 < len(positive_rows) < len(data)

    trajectories = fdmean.plot_data(data, transform=np.log)["trajectories"]

    actual_sums = trajectories.groupby("line")["y"].sum()
    expected_sums = np.log(positive_rows["y"]).groupby(positive_rows["subject"]).sum()
    np.testing.assert_allclose(np.sort(actual_sums), np.sort(expected_sums))
