"""The summary of a fit's functional principal components."""

import pandas as pd

from fdmean.reporting.shared_notes import format_time_range
from fdmean.reporting.summary import Summary
from fdmean.reporting.time_domain import CurveDomain


def summarize_components(
    title: str, domain: CurveDomain, variances: pd.Series, shares: pd.Series
) -> Summary:
    """Return the summary of components with these `variances` and `shares` of the total."""
    columns = {
        "variance": variances.map("{:.3g}".format),
        "share": shares.map("{:.1%}".format),
        "cumulative": shares.cumsum().map("{:.1%}".format),
    }
    table = pd.DataFrame(columns).rename_axis(index=None)
    note = (
        f"The main ways in which subjects' curves differ, for {format_time_range(domain)}. Shares "
        "are of the variance between those curves, without the noise of single rows."
    )
    return Summary(title, {"Estimate": note}, {"Components": table})
