"""The correction of p-values for the number of tests."""

import numpy as np

from cdarel.support.typing import Floats, Integers


def holm(p: Floats, order: Integers, tests: int) -> Floats:
    """`order` has the smallest p first. Entries that are no test come last, and do not count."""
    adjusted, left = np.empty(len(p)), np.maximum(tests - np.arange(len(p)), 1)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * left), 1)
    return adjusted
