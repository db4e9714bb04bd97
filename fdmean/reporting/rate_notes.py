"""The summary note that defines the rate estimated by a result with an exposure."""

from collections.abc import Sequence

from fdmean.messages import format_argument
from fdmean.reporting.labels import format_group_name, format_prose_list
from fdmean.state import FitMetadata

# The pooled rate is printed if it differs from the mean of rates by more than this fraction.
_RELATIVE_TOLERANCE = 0.02


def build_rate_note(metadata_list: Sequence[FitMetadata]) -> dict[str, str]:
    """Return the "Rate" note for results with the same columns, or no note without an exposure."""
    columns = metadata_list[0].schema.columns
    if columns.exposure is None:
        return {}
    definition = f"total {columns.y} over total {columns.exposure}"
    if columns.is_pooled:
        return {"Rate": f"The curve is the pooled rate: {definition} at each time."}
    text = f"The curve is the mean of the subjects' rates, not weighted by {columns.exposure}."
    rate_texts = [rate for metadata in metadata_list for rate in _format_differing_rates(metadata)]
    if rate_texts:
        text += f" Over all rows the pooled rate, {definition}, is {format_prose_list(rate_texts)}."
    if rate_texts and columns.weights is None:
        text += f" To fit it, pass {format_argument('weights', columns.exposure)}."
    return {"Rate": text}


def _format_differing_rates(metadata: FitMetadata) -> list[str]:
    """Format both crude rates of each group in which they differ by more than the tolerance."""
    if metadata.crude_rates is None:
        return []
    rate_texts = []
    for group_index, (pooled_rate, mean_rate) in enumerate(metadata.crude_rates):
        if abs(pooled_rate - mean_rate) > _RELATIVE_TOLERANCE * mean_rate:
            group_name = format_group_name(metadata.schema, group_index)
            rate_texts.append(f"{pooled_rate:.3g} in {group_name} (mean of rates {mean_rate:.3g})")
    return rate_texts
