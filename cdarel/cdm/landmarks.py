"""Where the runs of a search have ended, so that a later run that heads there can be left."""

from collections import deque
from typing import NamedTuple

import numpy as np

from cdarel.engine.likelihood import ClassTable
from cdarel.support.typing import Floats

# A χ² distance: the sum of the squared differences in standard errors, were the profiles known.
_NEAR = 2.0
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

    def add(self, table: ClassTable, objective: float) -> None:
        self._places.append(_Place(objective, np.sqrt(table.shares), _angles(table)))

    def lie_ahead(self, table: ClassTable, objective: float) -> bool:
        """Whether a higher one lies near. It is then higher by at most half of `_NEAR`."""
        roots = angles = None
        for place in self._places:
            if not 0 <= place.objective - objective < _NEAR / 2:
                continue
            roots = np.sqrt(table.shares) if roots is None else roots
            if (room := self._near - 2 + 2 * roots.dot(place.roots)) > 0:
                angles = _angles(table) if angles is None else angles
                if np.add.reduce(np.square(angles - place.angles) @ table.shares) < room:
                    return True
        return False


def _angles(table: ClassTable) -> Floats:
    return np.arcsin(np.sqrt(table.success, dtype=np.float32))
