"""Dense linear algebra on stacks of small matrices."""

import numpy as np

from fdmean.core.arrays import Floats


def sweep_in_place(matrices: Floats, pivot_count: int) -> Floats:
    """Apply the sweep operator to symmetric positive definite `matrices`, and return the pivots.

    `matrices` has shape (d, d, ...). Stacking along the last axes is several times faster for small
    d than one LAPACK call for each matrix. [[A, B], [B', C]], where A has `pivot_count` rows,
    becomes [[-A^-1, A^-1 B], [B' A^-1, C - B' A^-1 B]]. The product of the pivots is det A.
    """
    pivots = np.empty((pivot_count, *matrices.shape[2:]))
    outer_product = np.empty_like(matrices)
    for k in range(pivot_count):
        pivots[k] = matrices[k, k]
        scaled_row = matrices[k] / pivots[k]
        matrices -= np.multiply(matrices[k][:, None], scaled_row, out=outer_product)
        scaled_row[k] = -1 / pivots[k]
        matrices[k] = scaled_row
        matrices[:, k] = scaled_row
    return pivots


def invert_cholesky_factor(matrices: Floats) -> Floats:
    """Overwrite `matrices` (d, d, n) with the inverses of their lower Cholesky factors."""
    for k in range(len(matrices)):
        scale = 1 / np.sqrt(matrices[k, k])
        matrices[k, k] = 1
        matrices[k] *= scale
        matrices[k + 1 :, k] = 0
        matrices[k + 1 :] -= matrices[k, k + 1 :, None] * matrices[k]
        matrices[k, k + 1 :] = 0
    return matrices


def compute_psd_power(matrices: Floats, power: float = 0.5) -> Floats:
    """Return a `power` of symmetric `matrices` (..., d, d), with negative eigenvalues set to zero.

    Unlike other factors, the symmetric square root is unique, so seeded draws that use it are not
    sensitive to rounding error.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrices)
    powers = np.maximum(eigenvalues, 0)[..., None, :] ** power
    return eigenvectors * powers @ eigenvectors.swapaxes(-1, -2)
