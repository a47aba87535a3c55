"""Each response pattern's ability and its standard error."""

import numpy as np

from cdarel.engine.likelihood import ClassTable, chunks, posterior
from cdarel.engine.patterns import Patterns
from cdarel.irt.ability_kernels import solve_abilities
from cdarel.irt.curves import Curves
from cdarel.support.typing import Floats

METHODS = ("eap", "map", "ml", "wle")


def pattern_abilities(
    patterns: Patterns, table: ClassTable, nodes: Floats, curves: Curves, spread: float, method: str
) -> Floats:
    """Patterns × (ability, standard error), in a population with standard deviation `spread`."""
    result = np.empty((2, len(patterns.codes)))
    if method != "eap":
        # With guessing there may be several peaks, so the search starts at the best node.
        height = np.ones(len(nodes)) if method == "ml" else np.exp(-((nodes / spread) ** 2) / 2)
        table = table._replace(shares=height / height.sum())
    for rows in chunks(len(patterns.codes), max(len(nodes), patterns.items)):
        some, ability, error = patterns.rows(rows), result[0, rows], result[1, rows]
        weights = posterior(some, table)
        if method == "eap":
            ability[:] = weights @ nodes
            error[:] = np.sqrt(np.maximum(weights @ nodes**2 - ability**2, 0))
        else:
            ability[:] = nodes[weights.argmax(axis=1)]
            answers, precision = np.ascontiguousarray(some.answers()), (method == "map") / spread**2
            solve_abilities(answers, curves, precision, method == "wle", ability, error)
    return result.T
