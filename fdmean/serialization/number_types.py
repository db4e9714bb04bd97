"""Restore the number types of a saved state that another program parsed and wrote again.

JSON has one number type, so jq, JavaScript and R write 1.0 as 1. Python distinguishes the two: a
count must be an int, and a float must be saved again as it was first written.
"""

from typing import Any

# By kind, the keys whose numbers are always floats. Under any other key a whole number is an int.
# Arrays are not listed, because each one declares its type.
_FLOAT_KEYS = {
    "columns": {"y_codes", "t_codes"},
    "comparison": {"effective_tests"},
    "contrast": {"df"},
    "coverage": {"period"},
    "curve": {"df"},
    "dropout": {"start", "end", "widest"},
    "effects": {"df"},
    "layout": {"baseline"},
    "local_options": {"bandwidth", "source_bandwidth", "difference_bandwidth"},
    "setting": {"outcome_moments"},
    "source_prior": {"within_variance", "log_scale_variance", "missing_se_fraction"},
    "spline_fit": {"range"},
    "standardisation": {
        *("centre", "scale", "most_visits", "event_size", "typical_exposure", "exact_times")
    },
    "support": {"start", "end", "period"},
    "time_axis": {"start", "end", "period"},
    "variance_component": {"sd"},
}


def parse_integer(text: str) -> int | float:
    """Parse a JSON integer. ``-0`` is the float -0.0, whose sign an int would lose."""
    return -0.0 if text == "-0" else int(text)


def restore_number_types(plain: Any, is_float: bool = False) -> Any:
    """Return a copy of plain data in which each whole number has the type of its key."""
    if isinstance(plain, dict):
        float_keys = _FLOAT_KEYS.get(plain["is"], set())
        return {key: restore_number_types(item, key in float_keys) for key, item in plain.items()}
    if isinstance(plain, list):
        return [restore_number_types(item, is_float) for item in plain]
    if type(plain) in (int, float) and plain % 1 == 0:
        return float(plain) if is_float else int(plain)
    return plain
