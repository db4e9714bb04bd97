"""Propagate a curve, its time derivatives and their errors through a smooth function."""

from typing import NamedTuple

import numpy as np

from fdmean.core.arrays import Floats


class Jet(NamedTuple):
    """A function of time and up to two of its derivatives. The lists are indexed by order."""

    values: list[Floats]  # each of shape (times,)
    errors: list[Floats]  # covariance factors, each of shape (times, coordinates)

    def subtract(self, other: "Jet") -> "Jet":
        """Return the jet of this function minus `other`, on the same error coordinates."""
        values: list[Floats] = [a - b for a, b in zip(self.values, other.values, strict=True)]
        errors: list[Floats] = [a - b for a, b in zip(self.errors, other.errors, strict=True)]
        return Jet(values, errors)

    def apply_function(self, result: Floats, derivatives: tuple[Floats, Floats, Floats]) -> "Jet":
        """Return the jet of f(x), where this is the jet of x, by the chain rule and delta method.

        `result` is f, and `derivatives` are its first three derivatives, at ``values[0]``.
        """
        first, second, third = derivatives
        values = [result]
        errors = [self._combine_errors(first)]
        if len(self.values) > 1:
            slope = self.values[1]
            values.append(first * slope)
            errors.append(self._combine_errors(second * slope, first))
        if len(self.values) > 2:
            curvature = self.values[2]
            values.append(second * slope**2 + first * curvature)
            level_gradient = third * slope**2 + second * curvature
            errors.append(self._combine_errors(level_gradient, 2 * second * slope, first))
        return Jet(values, errors)

    def apply_exp(self) -> "Jet":
        """Return the jet of the exponential of this function."""
        result = np.exp(self.values[0])
        return self.apply_function(result, (result, result, result))

    def apply_log(self) -> "Jet":
        """Return the jet of the logarithm of this positive function."""
        x = self.values[0]
        return self.apply_function(np.log(x), (1 / x, -1 / x**2, 2 / x**3))

    def _combine_errors(self, *gradients: Floats) -> Floats:
        """Return the errors of a function of `values` whose partial derivatives are `gradients`."""
        terms = [
            np.asarray(gradient)[..., None] * self.errors[order]
            for order, gradient in enumerate(gradients)
        ]
        return np.sum(terms, axis=0)
