"""95% intervals: the estimate ± Student's t × its standard deviation over refits."""

import numpy as np

from cdarel.reliability.formulas.catalogue import MEANINGS
from cdarel.reliability.formulas.indices import Values
from cdarel.support.typing import Floats

_SIGNED = ("tetrachoric", "kappa", "youden")


def margin(variance: Floats, freedom: int) -> Floats:
    from scipy.special import stdtrit  # slow to import, and needed only after refits

    return stdtrit(freedom, 0.975) * np.sqrt(variance)


def margins_of(refits: Values, freedom: int) -> Values:
    """Over the first axis. An index that is undefined in half of the refits gets no margin."""

    def of(values: Floats) -> Floats:
        known = np.isfinite(values)
        count = np.where(known.sum(0) > max(len(values) / 2, 1), known.sum(0), np.nan)
        deviations = values - np.where(known, values, 0).sum(0) / count
        return margin(np.where(known, deviations**2, 0).sum(0) / (count - 1), freedom)

    return refits.map(of)


def bounds(name: str, estimate: Floats, half_width: Floats) -> tuple[Floats, Floats]:
    """Cut to the index's range; that of a user's own index is unknown."""
    lower, upper = estimate - half_width, estimate + half_width
    if name not in MEANINGS or name == "mean_level":
        return lower, upper
    least = np.minimum(estimate, -1 if name.endswith(_SIGNED) else 0)
    return np.maximum(lower, least), np.minimum(upper, np.maximum(estimate, 1))
