"""The package's error and warning classes."""


class _CodedException(Exception):
    """An exception with a stable identifier. Pickling restores ``code`` from ``__dict__``."""

    def __init__(self, *args: object, code: str | None = None) -> None:
        super().__init__(*args)
        self.code = code


class DataError(_CodedException, ValueError):
    """Raised for an invalid table, argument or saved file. The message names the remedy.

    Attributes
    ----------
    code : str or None
        A stable kebab-case identifier of the cause, such as ``"midnight"``, if it has one.
    """


class FitWarning(_CodedException, UserWarning):
    """Emitted when a result was produced but may be unreliable.

    Attributes
    ----------
    code : str or None
        A stable kebab-case identifier of the cause, such as ``"not-converged"``, if it has one.
    """
