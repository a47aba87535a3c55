"""Summaries of a profile, such as a level, the number of attributes mastered, or a band."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cdarel.cdm.profiles import ProfileSpace
from cdarel.support.typing import Integers


class Summary(NamedTuple):
    name: str
    values: tuple[Any, ...]  # what it can be, in order
    of: Callable[[Integers], Integers]  # from masks to places among the values


def level_summaries(space: ProfileSpace, padded: bool = False) -> list[Summary]:
    """One for each attribute. If `padded`, all run up to the highest level of any."""
    tops = [max(space.levels)] * len(space.levels) if padded else space.levels
    return [
        Summary(name, tuple(range(top + 1)), partial(_count, mask))
        for name, top, mask in zip(space.attributes, tops, space.attribute_masks, strict=True)
    ]


def _count(bits: int, masks: Integers) -> Integers:
    return np.bitwise_count(masks & bits).astype(np.int64)
