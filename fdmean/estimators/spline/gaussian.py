"""Gaussian distributions, and Gaussian likelihoods in information form."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fdmean.core.arrays import Floats

_RANK_TOLERANCE = 1e-12  # The relative eigenvalue below which a direction has no information.


@dataclass(frozen=True, eq=False)
class Information:
    """The log likelihood of coefficients b, as b' score - b' matrix b / 2 plus a constant."""

    matrix: Floats
    score: Floats

    @classmethod
    def from_cross_products(cls, cross_products: Floats) -> Information:
        """Split the sum of W_i' V_i^-1 W_i, where the last column of W is the response."""
        return cls(cross_products[:-1, :-1], cross_products[:-1, -1])

    def __add__(self, other: Information) -> Information:
        """Return the information of both sets of independent observations."""
        return Information(self.matrix + other.matrix, self.score + other.score)

    def apply_linear_map(self, contrast: Floats) -> Information:
        """Return the information on c, where b = `contrast` @ c."""
        return Information(contrast.T @ self.matrix @ contrast, self.score @ contrast)

    def to_pseudo_observations(self) -> tuple[Floats, Floats]:
        """Return a design and a response with this likelihood, under standard normal noise."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.matrix)
        is_informative = eigenvalues > _RANK_TOLERANCE * eigenvalues[-1]
        scales = np.sqrt(eigenvalues[is_informative])
        directions = eigenvectors[:, is_informative]
        return (directions * scales).T, self.score @ directions / scales

    def marginalize_offset(self, offset: Gaussian) -> Information:
        """Return the information on b, if the rows depend on b plus a draw from `offset`.

        Pseudo-observations are used because subtracting from the matrix would leave only rounding
        error when the rows are very precise.
        """
        if not (offset.covariance.any() or offset.mean.any()):
            return self
        design, response = self.to_pseudo_observations()
        noise_covariance = design @ offset.covariance @ design.T + np.eye(len(response))
        augmented = np.column_stack([design, response - design @ offset.mean])
        whitened = np.linalg.solve(np.linalg.cholesky(noise_covariance), augmented)
        return Information.from_cross_products(whitened.T @ whitened)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A multivariate normal distribution, whose covariance may be singular."""

    mean: Floats
    covariance: Floats

    @classmethod
    def from_covariance(cls, covariance: Floats) -> Gaussian:
        """Return the distribution with `covariance` and mean zero."""
        return cls(np.zeros(len(covariance)), covariance)

    @classmethod
    def from_points(cls, weights: Floats, points: Floats) -> Gaussian:
        """Match the first two moments of `points`, (points, size). The `weights` sum to 1."""
        mean = weights @ points
        deviations = points - mean
        deviations *= np.sqrt(weights)[:, None]
        return cls(mean, deviations.T @ deviations)

    @classmethod
    def from_mixture(cls, weights: Floats, components: Sequence[Gaussian]) -> Gaussian:
        """Match the first two moments of a mixture of `components`. The `weights` sum to 1."""
        within = np.tensordot(weights, [component.covariance for component in components], 1)
        between = cls.from_points(weights, np.array([component.mean for component in components]))
        return between + cls.from_covariance(within)

    def __add__(self, other: Gaussian) -> Gaussian:
        """Return the distribution of the sum of independent draws."""
        return Gaussian(self.mean + other.mean, self.covariance + other.covariance)

    def apply_linear_map(self, contrast: Floats) -> Gaussian:
        """Return the distribution of `contrast` times a draw."""
        return Gaussian(contrast @ self.mean, contrast @ self.covariance @ contrast.T)

    def update(self, information: Information) -> Gaussian:
        """Return the posterior given `information`, with this distribution as the prior."""
        system = np.eye(len(self.mean)) + self.covariance @ information.matrix
        covariance = np.linalg.solve(system, self.covariance)
        mean = self.mean + covariance @ (information.score - information.matrix @ self.mean)
        return Gaussian(mean, (covariance + covariance.T) / 2)
