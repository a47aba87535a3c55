"""Ratios of gamma functions, of which Beta-binomial and Dirichlet evidence is made."""

from cdarel.engine.jit import always_inlined
from cdarel.engine.simd import loop_log


@always_inlined
def _log_gamma_part(x: float) -> float:
    """ln Γ(x) + x, less a constant. Stirling's series is taken at x + 4, and errs by under 1e-7."""
    shifted = x + 4
    inverse = 1 / shifted
    square = inverse * inverse
    series = inverse * (1 / 12 - square * (1 / 360 - square / 1260))
    recurrence = x * (x + 1) * (x + 2) * (x + 3)
    return (shifted - 0.5) * loop_log(shifted) + series - loop_log(recurrence)


@always_inlined
def log_rising(start: float, count: float) -> float:
    """ln Γ(start + count) − ln Γ(start), in a form that a loop can vectorise."""
    return _log_gamma_part(start + count) - _log_gamma_part(start) - count
