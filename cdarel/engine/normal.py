"""The tetrachoric correlation, solved exactly."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cdarel.engine.jit import kernel, subkernel
from cdarel.support.typing import Floats

# The tanh-sinh rule on (0, 1): its nodes crowd at the ends, where the integrand may turn sharply.
_STEPS = np.arange(-24, 25) / 8
_NODES = (1 + np.tanh(np.pi / 2 * np.sinh(_STEPS))) / 2
_WEIGHTS = np.pi / 16 * np.cosh(_STEPS) * 2 * _NODES * (1 - _NODES)
_EMPTY_CELL = 1e-14


def tetrachoric(both: ArrayLike, first_rate: ArrayLike, second_rate: ArrayLike) -> Floats:
    """The correlation of 2 × 2 tables, given P(1, 1) and the two rates of 1.

    NaN where a rate is 0 or 1.
    """
    tables = np.array(np.broadcast_arrays(both, first_rate, second_rate), float, order="C")
    return _solve_all(tables.reshape(3, -1)).reshape(tables.shape[1:])


@subkernel
def _normal_quantile(p: float) -> float:
    # Newton's method on the logarithm of the smaller tail, which is concave.
    tail, z = min(p, 1 - p), 0.0
    for _ in range(100):
        below = math.erfc(-z / math.sqrt(2)) / 2
        step = math.log(below / tail) * below * math.exp(z * z / 2) * math.sqrt(2 * math.pi)
        z -= step
        if abs(step) < 1e-13:
            break
    return z if p < 0.5 else -z


@subkernel
def _slope(angle: float, h: float, k: float) -> float:
    """How fast P(1, 1) grows with the arcsine of the correlation."""
    sine = math.sin(angle)
    apart = (h - k) ** 2 / (2 * max(1 - sine * sine, 1e-300))
    return math.exp(-apart - h * k / (1 + sine)) / (2 * math.pi)


@subkernel
def _solve(both: float, first: float, second: float) -> float:
    if not (0 < first < 1 and 0 < second < 1 and both == both):
        return np.nan
    sign = 1.0
    if both < first * second:
        sign, both, second = -1.0, first - both, 1 - second
    if min(first, second) - both < _EMPTY_CELL:
        return sign
    h, k = _normal_quantile(first), _normal_quantile(second)
    low, high, angle, gap = 0.0, math.pi / 2, 0.0, first * second - both
    for _ in range(60):
        newton = angle - gap / _slope(angle, h, k)
        if abs(newton - angle) < 1e-11:
            break
        angle = newton if low < newton < high else (low + high) / 2
        gap = first * second - both
        for node in range(len(_NODES)):
            gap += angle * _WEIGHTS[node] * _slope(angle * _NODES[node], h, k)
        low, high = (angle, high) if gap < 0 else (low, angle)
    return sign * math.sin(angle)


@kernel
def _solve_all(tables: Floats) -> Floats:
    result = np.empty(tables.shape[1])
    for i in range(len(result)):
        result[i] = _solve(tables[0, i], tables[1, i], tables[2, i])
    return result
