"""Where the runs of a search have ended, so that a later run that heads there can be left."""

from collections import deque
from typing import NamedTuple

import numpy as np

from cdarel.engine.likelihood import ClassTable
from cdarel.support.typing import Floats

# A χ² distance: the sum of the squared differences in standard errors, were the profiles known.
_NEAR = 3.0
_MOST_KEPT = 32


class _Place(NamedTuple):
    """On scales on which the variance of a proportion does not depend on its size."""

    objective: float
    roots: Floats  # of the shares
    angles: Floats  # of the chances


class Landmarks:
    def __init__(self, examinees: float) -> None:
        self._near = _NEAR / (4 * examinees)
        self._places: deque[_Place] = deque(maxlen=_MOST_KEPT)
        self._roots = np.empty((0, 0))

    def add(self, table: ClassTable, objective: float) -> None:
        self._places.append(_Place(objective, np.sqrt(table.shares), _angles(table)))
        self._roots = np.array([place.roots for place in self._places])

    def lie_ahead(self, table: ClassTable, objective: float) -> bool:
        """Whether one that is higher lies near."""
        room = (self._near - 2 + 2 * (self._roots @ np.sqrt(table.shares))).tolist()
        angles = None
        for place, left in zip(self._places, room, strict=True):
            if left > 0 and place.objective >= objective:
                angles = _angles(table) if angles is None else angles
                if np.add.reduce(np.square(angles - place.angles) @ table.shares) < left:
                    return True
        return False


def _angles(table: ClassTable) -> Floats:
    return np.arcsin(np.sqrt(table.success, dtype=np.float32))
