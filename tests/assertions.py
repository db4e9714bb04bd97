"""Assert an error or a warning by its code and by the values that its message names."""

from contextlib import contextmanager

import pytest

from fdmean import DataError, FitWarning


def assert_names_values(message, *values):
    """Assert that ``str(message)`` contains ``str(value)`` for every value."""
    missing_values = [value for value in values if str(value) not in str(message)]
    assert not missing_values, f"{missing_values} not named in: {message}"


@contextmanager
def assert_data_error(code, *values):
    """Assert that the block raises a `DataError` with `code` that names `values`.

    Yields pytest's ``ExceptionInfo``, whose ``value`` is the error after the block.
    """
    with pytest.raises(DataError) as exception_info:
        yield exception_info
    error = exception_info.value
    assert error.code == code, f"code {error.code!r}, expected {code!r}: {error}"
    assert_names_values(error, *values)


@contextmanager
def assert_fit_warning(code, *values):
    """Assert that the block emits a `FitWarning` with `code`, and that such warnings name `values`.

    Yields pytest's list of all the warnings that the block emitted.
    """
    with pytest.warns(FitWarning) as records:
        yield records
    emitted = [record.message for record in records if record.category is FitWarning]
    matching = [str(warning) for warning in emitted if warning.code == code]
    assert matching, f"no code {code!r} in {[(warning.code, str(warning)) for warning in emitted]}"
    assert_names_values("\n".join(matching), *values)
