"""The options of the analysis by visit."""

from dataclasses import dataclass

from fdmean.exceptions import DataError
from fdmean.messages import quote_value


@dataclass(frozen=True)
class Visits:
    """Options of ``method="visits"``: a mean for each visit, with no smoothing and no borrowing.

    Parameters
    ----------
    errors : {"auto", "model", "sandwich"}, default "auto"
        How standard errors are estimated. "model" uses the covariance that the arms share, as a
        mixed model for repeated measures does. It requires a Gaussian outcome without weights,
        clusters or pairs. "sandwich" uses the residuals of each subject or cluster. "auto" selects
        "model" where it applies, unless the arms' variances differ enough to bias its standard
        errors, and "sandwich" otherwise.

    Raises
    ------
    DataError
        If `errors` is not one of these values.

    Examples
    --------
    >>> import fdmean
    >>> fdmean.Visits(errors="sandwich")
    Visits(errors='sandwich')
    """

    errors: str = "auto"

    def __post_init__(self) -> None:
        if not isinstance(self.errors, str) or self.errors not in ("auto", "model", "sandwich"):
            raise DataError(
                'errors must be "auto", "model" or "sandwich", but it is '
                f"{quote_value(self.errors)}.",
                code="invalid-argument",
            )
