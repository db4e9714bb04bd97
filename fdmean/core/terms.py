"""Named model terms: the columns of each, its prior, and how a marginal mean averages over it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from fdmean.core.arrays import Bools, Floats
from fdmean.core.families import Family

# Prior variance of a standardized effect under the identity link. It is effectively flat.
EFFECT_PRIOR_VARIANCE = 1e4
# Prior SD of a standardized effect under any other link. It keeps an effect finite without events.
LINK_EFFECT_PRIOR_SD = 5.0


class Averaging(Enum):
    """How the population mean averages over a term's values."""

    NONE = auto()  # The term is part of the mean itself.
    POOLED = auto()  # Over all the targets' subjects. A prediction may specify the values instead.
    POOLED_BY_TIME = auto()  # Always over all the targets' subjects, with the slope at each time.
    WITHIN_GROUP = auto()  # Always over the subjects of `Term.group`. The effect is not reported.


@dataclass(frozen=True)
class Term:
    """Adjacent columns of a design matrix that share a prior and an averaging rule."""

    name: str
    averaging: Averaging
    link_prior_sd: float = LINK_EFFECT_PRIOR_SD
    # If given, the coefficients are a random walk under a link, with steps of this prior SD.
    link_step_sd: float | None = None
    group: int | None = None  # The only group in which the columns are not zero.
    start: int = 0
    width: int = 0

    @property
    def columns(self) -> slice:
        """The term's columns in the design matrix."""
        return slice(self.start, self.start + self.width)

    def build_prior_covariance(self, family: Family) -> Floats:
        """Return the prior covariance of the standardized coefficients, (width, width)."""
        if family.is_identity:
            return EFFECT_PRIOR_VARIANCE * np.eye(self.width)
        if self.link_step_sd is None:
            return self.link_prior_sd**2 * np.eye(self.width)
        shared_step_counts = np.minimum.outer(np.arange(self.width), np.arange(self.width))
        return self.link_prior_sd**2 + self.link_step_sd**2 * shared_step_counts


COVARIATES = Term("covariates", Averaging.POOLED)
BASELINE = Term("baseline", Averaging.POOLED_BY_TIME)
VISIT_INTENSITY = Term("visit intensity", Averaging.WITHIN_GROUP)
EXPOSURE = Term("exposure", Averaging.WITHIN_GROUP)


@dataclass(frozen=True)
class ModelTerms:
    """The terms of a design matrix, in the order of its columns."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def from_covariates(cls, column_count: int) -> ModelTerms:
        """Return the terms of a matrix that holds only the user's covariates."""
        return cls().with_term(COVARIATES, column_count)

    def __iter__(self) -> Iterator[Term]:
        return iter(self.terms)

    def __getitem__(self, kind: Term) -> Term:
        """Return the first term with the name of `kind`. An absent term has width 0."""
        absent = replace(kind, start=self.column_count, width=0)
        return next((term for term in self if term.name == kind.name), absent)

    @property
    def column_count(self) -> int:
        """The number of columns in all the terms."""
        return sum(term.width for term in self)

    def with_term(self, term: Term, width: int) -> ModelTerms:
        """Return these terms followed by `term`, in `width` further columns."""
        return ModelTerms((*self.terms, replace(term, start=self.column_count, width=width)))

    def select(self, averaging: Averaging) -> list[Term]:
        """Return the terms that have the rule `averaging`."""
        return [term for term in self if term.averaging is averaging]

    def build_mask(self, *terms: Term) -> Bools:
        """Return whether each column belongs to one of `terms`, which are members of this set."""
        mask = np.zeros(self.column_count, dtype=bool)
        for term in terms:
            mask[term.columns] = True
        return mask

    def build_prior_covariance(self, family: Family) -> Floats:
        """Return the block diagonal prior covariance of all the standardized coefficients."""
        covariance = np.zeros((self.column_count, self.column_count))
        for term in self:
            covariance[term.columns, term.columns] = term.build_prior_covariance(family)
        return covariance
