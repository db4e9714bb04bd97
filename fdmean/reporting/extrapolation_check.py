"""The warning for a covariate-adjusted mean that exceeds every observed value in its group."""

from collections.abc import Sequence

import numpy as np

from fdmean.core.arrays import Floats
from fdmean.formatting import warn
from fdmean.inference.curve import NumericCurve
from fdmean.messages import format_choice
from fdmean.reporting.labels import format_times
from fdmean.state import FitMetadata


def warn_if_mean_exceeds_data(
    metadata: FitMetadata, outcome_maxima: Floats, curves: Sequence[NumericCurve]
) -> None:
    """Warn for each group whose curve exceeds its entry of `outcome_maxima` at an observed time.

    Under a log link, one subject with an outlying covariate can dominate the marginal mean. That
    happens when the group has no row of such a subject, so that no data constrain the slope.
    """
    schema = metadata.schema
    if not curves[0].family.has_log_link or not schema.covariates:
        return
    groups = zip(schema.group_labels, curves, metadata.support.groups, outcome_maxima, strict=False)
    for label, curve, group_support, outcome_maximum in groups:
        observed_times = group_support.observed_times
        assert observed_times is not None
        means = curve(observed_times)
        maximum_mean = means.max()
        if 0 < outcome_maximum < maximum_mean and not np.isclose(maximum_mean, outcome_maximum):
            (time_text,) = format_times(schema.time_axis, [observed_times[means.argmax()]])
            warn(
                f"The adjusted mean of {label!r} reaches {maximum_mean:.3g} at {schema.columns.t} "
                f"= {time_text}, above its largest value, {outcome_maximum:.3g}. It is "
                "extrapolated to covariate values that were not observed in the group at that "
                "time, so do not rely on it. Leave out the covariates, or pass "
                f"{format_choice('family', 'gaussian')} for a linear adjustment.",
                code="mean-exceeds-data",
            )
