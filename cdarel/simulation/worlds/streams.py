"""A replication's random numbers, by what they are for."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

# Each part has its own random numbers, so that a factor changes nothing but its own part.
# A part's number is in its seed, so a new one goes last.
Part = IntEnum(
    "Part",
    "SAMPLE INDICES OWN_INDICES RETESTS NEWCOMERS NEW_SITTINGS RULES IMPACT DIF NODES SKILLS "
    "RESIDUAL GENERATOR GAPS Q_ERRORS CLASSIFIER OUTCOMES",
    start=0,
)
Streams = Callable[[int], np.random.Generator]
