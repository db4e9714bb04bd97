"""Loading results from saved JSON."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fdmean.results.comparison import Comparison
from fdmean.results.comparisons import Comparisons
from fdmean.results.fit import Fit
from fdmean.results.fits import Fits
from fdmean.results.retained_rows import RetainedRows
from fdmean.serialization import json_format
from fdmean.state import ComparisonsState, ComparisonState, FitsState

LoadedResult = Fit | Fits | Comparison | Comparisons


def load(path: str | os.PathLike[str]) -> LoadedResult:
    """Load a result that was written by its ``save`` method. No code in the file is run.

    Parameters
    ----------
    path : str or path-like
        The JSON file.

    Returns
    -------
    Fit, Fits, Comparison or Comparisons
        A result of the class that was saved. A loaded fit has no rows, so it does not support
        ``validate()``, ``fitted()``, ``residuals()`` or ``local_fits()``.

    Raises
    ------
    DataError
        If the file is truncated, damaged or from a newer version of fdmean.

    Examples
    --------
    >>> import fdmean, tempfile
    >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     fit.save(f"{directory}/fit.json")
    ...     fdmean.load(f"{directory}/fit.json").groups["subjects"].item()
    50
    """
    content = Path(path).expanduser().read_bytes()
    state = json_format.parse_state(content, f"The file {os.fspath(path)!r}")
    return _build_result(state, None)


def from_json(text: str, rows: Mapping[str, Any] | None = None) -> LoadedResult:
    """Rebuild a result from the text of its ``to_json`` method.

    Parameters
    ----------
    text : str
        The JSON text.
    rows : mapping of str to array, optional
        The same fit's `Fit.to_arrays`, which restores the methods that need rows.

    Returns
    -------
    Fit, Fits, Comparison or Comparisons
        A result of the class that was serialized.

    Raises
    ------
    DataError
        If `text` is damaged or from a newer version of fdmean, or `rows` belong to another fit.

    Examples
    --------
    >>> import fdmean
    >>> fit = fdmean.fit(fdmean.simulate(n_s=0), "target")
    >>> len(fdmean.from_json(fit.to_json(), fit.to_arrays()).residuals())
    500
    """
    has_target_rows = rows is not None and "t" in rows
    state = json_format.parse_state(text, "The text", has_target_rows)
    return _build_result(state, rows)


def _build_result(state: json_format.SavedState, rows: Mapping[str, Any] | None) -> LoadedResult:
    """Wrap `state` in the result class that matches its type. Only a `Fit` uses `rows`."""
    if isinstance(state, ComparisonState):
        return Comparison(state)
    if isinstance(state, ComparisonsState):
        return Comparisons(state)
    if isinstance(state, FitsState):
        return Fits(map(Fit, state.fits))
    return Fit(state, RetainedRows.from_arrays(rows, state) if rows else None)
