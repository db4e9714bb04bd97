"""``df.fdmean``: the public functions as methods of a pandas DataFrame."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import pandas as pd

from fdmean import api
from fdmean.preprocessing.reference import reference

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def _build_method(
    function: Callable[Concatenate[Any, Parameters], Result],
) -> Callable[Concatenate["Accessor", Parameters], Result]:
    """Return a method that passes the accessor's table as the first argument of `function`.

    The method has the signature and the docstring of `function`, for ``help`` and completion.
    """

    def call_with_table(
        accessor: "Accessor", /, *args: Parameters.args, **kwargs: Parameters.kwargs
    ) -> Result:
        return function(accessor._table, *args, **kwargs)

    signature = inspect.signature(function)
    _, *option_parameters = signature.parameters.values()
    self_parameter = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method: Any = call_with_table
    method.__signature__ = signature.replace(parameters=[self_parameter, *option_parameters])
    method.__name__ = function.__name__
    method.__qualname__ = f"Accessor.{function.__name__}"
    description = (inspect.getdoc(function) or "").partition("\n\nExamples\n")[0]
    method.__doc__ = f"Call `fdmean.{function.__name__}` on this table.\n\n{description}"
    return call_with_table


@pd.api.extensions.register_dataframe_accessor("fdmean")
class Accessor:
    """Describe, plot, fit and compare the groups of a long table. The table is never changed.

    Each method is the function of the same name in `fdmean`, with the table as its first argument.

    Examples
    --------
    >>> import fdmean
    >>> covid = fdmean.datasets.covid()
    >>> covid.fdmean.describe().loc["us-states", "design"]
    'common'
    >>> ax = covid.fdmean.plot()
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self._table = table

    describe = _build_method(api.describe)
    plot = _build_method(api.plot)
    fit = _build_method(api.fit)
    fit_all = _build_method(api.fit_all)
    compare = _build_method(api.compare)
    compare_all = _build_method(api.compare_all)
    reference = _build_method(reference)
