"""The bridge to an R that rpy2 embeds in Python. It runs the R package's source files."""

import atexit
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from fdmean.exceptions import DataError
from fdmean.preprocessing import Columns
from fdmean.preprocessing.groups import GROUP_LABELS_ATTRIBUTE
from fdmean.preprocessing.parsing.labels import to_plain_label
from fdmean.r.objects import to_r_object
from fdmean.r.packing import PackedValue, pack, unpack
from fdmean.results.comparison import Comparison
from fdmean.results.fit import Fit


def attach() -> None:
    """Put the R package's functions on the embedded R's search path, without installing it.

    R code that is run through rpy2, or in a notebook's ``%%R`` cell, can then call ``fdmean()``.

    Raises
    ------
    ImportError
        If rpy2 is not installed or cannot start R.

    Examples
    --------
    >>> import fdmean
    >>> from rpy2.robjects import r
    >>> fdmean.r.attach()
    >>> r('fdmean(covid_curves(), target = "us-states")$groups$subjects')[0]
    51
    """
    _load_r_package()["attach_embedded"](str(_find_r_package_directory()))


def to_r(result: Fit | Comparison) -> Any:
    """Convert a result to the R package's object, which is plain R data.

    Parameters
    ----------
    result : Fit or Comparison
        The result to convert.

    Returns
    -------
    rpy2.robjects.ListVector
        An R list of class ``fdmean_fit`` or ``fdmean_comparison``, for R's generics such as
        ``predict`` and ``plot``.

    Examples
    --------
    >>> import fdmean
    >>> from rpy2.robjects import r
    >>> fit = fdmean.r.to_r(fdmean.datasets.covid().fdmean.fit(target="us-states"))
    >>> len(r["predict"](fit, "2020-04-18"))
    1
    """
    package = _load_r_package()  # First, for its error message if rpy2 is missing.
    from rpy2.robjects import ListVector

    packed_result = pack(to_r_object(result))
    return ListVector(package["unpack_value"](_to_sexp(packed_result)))


def from_r(data: Any, columns: Columns) -> pd.DataFrame:
    """Convert the rpy2 data frame `data` to pandas. Columns not in `columns` are all NaN."""
    if "data.frame" not in getattr(data, "rclass", ()):
        raise DataError(
            "This R object is not a data frame. Convert it with as.data.frame().",
            code="not-a-table",
        )
    requested_names = _to_name_vector(columns.names)
    categorical_names = _to_name_vector([*columns.covariates, columns.group])
    key_names = _to_name_vector([columns.subject, columns.t])
    is_nested = _start_r().BoolSexpVector([columns.nested])
    arguments = data, requested_names, categorical_names, key_names, is_nested
    frame = _call_r("select_columns", *arguments).frame
    value_labels = _call_r("get_group_labels", data, _to_name_vector([columns.group]))
    if value_labels:
        codes = [str(to_plain_label(code)) for code in value_labels["codes"]]
        frame.attrs[GROUP_LABELS_ATTRIBUTE] = dict(zip(codes, value_labels["labels"], strict=True))
    return frame


def _to_name_vector(names: Iterable[Any]) -> Any:
    """Return the strings among the column `names` as an R character vector."""
    return _start_r().StrSexpVector([name for name in names if isinstance(name, str)])


def _call_r(function_name: str, *arguments: Any) -> Any:
    """Call a function of the R package, and return its result as a Python value."""
    package = _load_r_package()
    r_value = package[function_name](*arguments)
    return unpack(_from_sexp(package["pack_value"](r_value)))


def _start_r() -> Any:
    """Start R if necessary, and return `rpy2.rinterface`, which ignores the caller's converters."""
    try:
        from rpy2 import rinterface

        rinterface.initr()
    except Exception as error:  # cffi's error has no narrower base class.
        if "R_getVar" in str(error):
            hint = (
                "This rpy2 needs a newer R. Run 'pip install rpy2 \"rpy2-rinterface<3.6.6\"', or "
                "upgrade R to 4.5 or later, and start Python again."
            )
        else:
            hint = (
                "fdmean.r needs R and rpy2. Install R and then run 'pip install rpy2', or get "
                "both with 'conda install -c conda-forge rpy2'."
            )
        raise ImportError(f"{hint} Starting R failed with: {error}") from error
    return rinterface


def _find_r_package_directory() -> Path:
    """Return the R package's directory: in this package if installed, else in the checkout."""
    module_directory = Path(__file__).parent
    installed_directory = module_directory / "package"
    if installed_directory.is_dir():
        return installed_directory
    return module_directory.parents[1] / "r"


@cache
def _load_r_package() -> Any:
    """Return an R environment with the R package's code, configured to call this interpreter."""
    base = _start_r().baseenv
    package = base["new.env"](parent=base[".BaseNamespaceEnv"])
    directory = _find_r_package_directory()
    for path in sorted((directory / "R").glob("*.R")):
        base["sys.source"](str(path), envir=package)
    package["initialize_embedded"](str(directory), _create_entry_point())
    return package


@cache  # R holds only a pointer to the function, so Python must hold a reference.
def _create_entry_point() -> Any:
    """Return `entry.call` as an R function."""
    from fdmean.r.entry import build_error_reply, call

    def handle_request(request: Any) -> Any:
        try:
            return _to_sexp(call(_from_sexp(request)))
        except KeyboardInterrupt:  # It cannot propagate through R.
            return _to_sexp(build_error_reply("Interrupted.", "error"))

    # Release the reference before rpy2 shuts down, after which releasing it prints an error.
    atexit.register(_create_entry_point.cache_clear)
    return _start_r().rternalize(handle_request)


def _from_sexp(sexp: Any) -> Any:
    """Convert a packed value from rpy2's lists, raw vectors and functions to Python's."""
    from rpy2.rinterface import ByteSexpVector, ListSexpVector
    from rpy2.rinterface_lib import openrlib

    if isinstance(sexp, ListSexpVector):
        return [_from_sexp(element) for element in sexp]
    if isinstance(sexp, ByteSexpVector):
        # rpy2 gives a raw vector no buffer interface, and would read it byte by byte.
        pointer = openrlib.RAW(sexp.__sexp__._cdata)
        return openrlib.ffi.buffer(pointer, len(sexp))[:]
    return lambda arguments: _from_sexp(sexp(_to_sexp(arguments)))


def _to_sexp(packed: PackedValue | bytearray) -> Any:
    """Convert a `packed` value to rpy2's lists and raw vectors."""
    from rpy2.rinterface import ByteSexpVector, ListSexpVector

    if isinstance(packed, list):
        return ListSexpVector([_to_sexp(element) for element in packed])
    return ByteSexpVector.from_memoryview(memoryview(packed))
