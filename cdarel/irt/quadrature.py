"""Nodes for a standard normal ability, as many as a test's information calls for."""

from functools import lru_cache

import numpy as np

from cdarel.engine.likelihood import padded
from cdarel.irt.curves import Curves
from cdarel.support.typing import Floats

LEAST_NODES = 32
# Nodes lie at _CORE × sinh(u) for evenly spaced u, from −6 to 6: closest where examinees are.
_CORE = 2.5
_REACH = float(np.arcsinh(6 / _CORE))
# The sum over nodes misses an integral by about 2 exp(−2π² / gap²), with the gap in posterior
# standard deviations, and by exp(−2π² / gap) with the gap in logits of the steepest item.
_GAP_IN_DEVIATIONS = 1.3
_GAP_IN_LOGITS = 1.8
_PROBES = np.linspace(-3.5, 3.5, 29)


@lru_cache(maxsize=8)
def normal_nodes(count: int) -> tuple[Floats, Floats]:
    """Abilities and their shares of the population. The arrays are shared: do not change them."""
    steps = np.linspace(-_REACH, _REACH, count)
    nodes = _CORE * np.sinh(steps)
    density = np.exp(-(nodes**2) / 2) * np.cosh(steps)
    return nodes, density / density.sum()


def nodes_needed(curves: Curves, most_answered: int) -> int:
    """Enough for an examinee who answers the `most_answered` most informative items."""
    information = curves.information(_PROBES)
    if most_answered < len(information):
        information = np.sort(information, axis=0)[-most_answered:]
    stretch = np.hypot(_CORE, _PROBES)
    for_test = (stretch * np.sqrt(1 + information.sum(axis=0))).max() / _GAP_IN_DEVIATIONS
    # A steep item matters where its curve turns, at −intercept / slope.
    turn = np.minimum(abs(curves.intercept), _PROBES[-1] * abs(curves.slope))
    for_item = np.hypot(_CORE * curves.slope, turn).max() / _GAP_IN_LOGITS
    return padded(max(int(2 * _REACH * max(for_test, for_item)) + 2, LEAST_NODES))
