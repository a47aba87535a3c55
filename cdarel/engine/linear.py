"""Small dense linear algebra for kernels, without the start-up cost of linking LAPACK."""

import numpy as np

from cdarel.engine.jit import nonallocating
from cdarel.engine.simd import keep_loops_rolled
from cdarel.support.typing import Floats


@nonallocating
def dot(left: Floats, right: Floats) -> float:
    result = 0.0
    for i in range(len(left)):
        result += left[i] * right[i]
    return result


@nonallocating
def assign(target: Floats, source: Floats) -> None:
    """`target[:] = source`, which compiles seconds faster this way."""
    for i in range(len(source)):
        target[i] = source[i]


@nonallocating
def solve_positive(matrix: Floats, vector: Floats) -> None:
    """Overwrite `vector` with the solution, and `matrix` with its Cholesky factor.

    Only the lower triangle of the leading square is read. A direction without curvature gets 0.
    """
    keep_loops_rolled()
    size = len(vector)
    for i in range(size):
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(j):
                rest -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = rest * matrix[j, j]
            else:
                # The diagonal keeps reciprocals.
                matrix[i, i] = 1 / np.sqrt(rest) if rest > 1e-15 * matrix[i, i] + 1e-280 else 0.0
        for k in range(i):
            vector[i] -= matrix[i, k] * vector[k]
        vector[i] *= matrix[i, i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            vector[i] -= matrix[k, i] * vector[k]
        vector[i] *= matrix[i, i]
