"""The interval of an observed proportion."""

import numpy as np

from cdarel.support.typing import Floats


def wilson_interval(observed: Floats | float, pull: float) -> tuple[Floats, Floats]:
    """`pull` is the squared critical value over the effective number of examinees."""
    centre = (observed + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * observed * (1 - observed) + pull**2 / 4) / (1 + pull)
    return np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)
