"""The entry point that R calls, through reticulate or rpy2."""

import warnings
from typing import Any

from fdmean.exceptions import DataError, FitWarning
from fdmean.messages import set_r_language
from fdmean.r.arguments import convert_curve_arguments, to_python_value
from fdmean.r.cache import LastResultCache, ResultNotCachedError, derive_curve
from fdmean.r.calls import FUNCTIONS, METHODS
from fdmean.r.packing import PackedValue, pack, unpack
from fdmean.r.times import RTimeClass

# Increment this, and `protocol_version` in R/python.R, whenever a request or a reply changes.
PROTOCOL_VERSION = 3

# The counterpart of `session_state$cached` in R/python.R. One process serves one R session.
RESULT_CACHE = LastResultCache()

Condition = dict[str, str | None]  # The message, kind and code of an R error or warning.


def call(request: PackedValue) -> PackedValue:
    """Run a packed `request`, and return its value, its error and its warnings for R to signal."""
    packed_value = pack(None)
    error_condition = None
    with warnings.catch_warnings(record=True) as records, set_r_language():
        warnings.simplefilter("always", FitWarning)
        try:
            packed_value = _dispatch_request(**unpack(request))
        except Exception as error:
            error_condition = _convert_error(error)
    warning_conditions = [_convert_warning(record.message) for record in records]
    return [packed_value, pack(error_condition), pack(warning_conditions)]


def build_error_reply(message: str, kind: str) -> PackedValue:
    """Return a reply that has only an error, with `message` and `kind`."""
    return [pack(None), pack(_build_condition(message, kind)), pack([])]


def _dispatch_request(protocol: Any, name: Any, arguments: Any, curve: Any) -> PackedValue:
    """Call the function `name` or, given a `curve`, its method, and return the packed value."""
    if to_python_value(protocol) != PROTOCOL_VERSION:
        raise DataError(
            "The R package and the Python package are from different versions of fdmean. "
            "Install the R package again, then run fd_setup() with the same source.",
            code="version-mismatch",
        )
    name = to_python_value(name)
    arguments = arguments or {}
    if curve is None:
        return pack(FUNCTIONS[name](**to_python_value(arguments)))
    return _call_method(name, arguments, **curve)


def _call_method(
    name: str,
    r_arguments: dict[str, Any],
    token: Any,
    steps: Any,
    time_class: Any,
    saved: Any = None,
) -> PackedValue:
    """Call the method `name` of the curve that `steps` derive from the result under `token`.

    `saved` has the result's state and rows, unless R expects the result to be cached.
    """
    token = to_python_value(token)
    if saved is not None:
        RESULT_CACHE.store(token, saved)
    result = RESULT_CACHE.get_result(token)
    curve = _apply_steps(result, steps or [])
    arguments = convert_curve_arguments(r_arguments, result.state.metadata.schema.time_axis)
    if time_class is not None:
        time_class = RTimeClass(*time_class)
        uses_default_times = "t" in arguments and arguments["t"] is None
        if time_class.kind == "Date" and uses_default_times:
            curve = derive_curve(curve, "days", None)
    if name in METHODS:
        value = METHODS[name](curve, **arguments)
    else:
        value = getattr(curve, name)(**arguments)
    return pack(value, time_class)


def _apply_steps(curve: Any, steps: list[Any]) -> Any:
    """Return the curve that `steps`, each an operation and its argument, derive from `curve`."""
    for step in steps:
        operation, argument = to_python_value(step)
        if isinstance(argument, list):  # The cache of `derive_curve` needs hashable arguments.
            argument = tuple(argument)
        curve = derive_curve(curve, operation, argument)
    return curve


def _convert_error(error: Exception) -> Condition:
    """Return `error` as the fields of an R condition."""
    if isinstance(error, ResultNotCachedError):
        return _build_condition("The result is not cached, and must be sent again.", "not_cached")
    if isinstance(error, OSError) and error.filename:
        return _build_condition(f"{error.strerror}: {error.filename!r}.", "file_error")
    if isinstance(error, DataError):
        return _build_condition(str(error), "data_error", error.code)
    if isinstance(error, ValueError):
        return _build_condition(str(error), "data_error")
    return _build_condition(f"{type(error).__name__} in Python: {error}", "error")


def _convert_warning(warning: Warning | str) -> Condition:
    """Return `warning` as the fields of an R condition."""
    if isinstance(warning, FitWarning):
        return _build_condition(str(warning), "fit_warning", warning.code)
    return _build_condition(str(warning), "warning")


def _build_condition(message: str, kind: str, code: str | None = None) -> Condition:
    """Return the fields of a condition, to which R gives the class ``fdmean_{kind}``."""
    return {"message": message, "kind": kind, "code": code}
