"""Division where there may be nothing to divide by."""

import numpy as np

from cdarel.support.typing import Floats


def ratio(top: Floats, bottom: Floats | float, otherwise: Floats | float = np.nan) -> Floats:
    """`top / bottom` where `bottom` is positive."""
    positive = np.greater(bottom, 0)
    return np.where(positive, top / np.where(positive, bottom, 1), otherwise)
