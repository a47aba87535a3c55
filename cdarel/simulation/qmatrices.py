"""The Q-matrices that a study can name."""

from itertools import chain, combinations, cycle, islice

import numpy as np

from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError

BUILT_IN = ("paper", "identified")

# Reconstructed, since the copy of Guo and Zhang (2018) at hand lacks its appendix. Each word
# lists an item's attributes.
_PAPER = {
    3: "1 2 3 12 13 23 12 13 23 123 1 2 3 12 13 23 12 13 23 123",
    5: "12 23 34 45 15 123 234 345 145 125 1 2 3 4 5 124 235 134 245 135",
}


def built_in(name: str, attributes: int, items: int | None) -> QMatrix:
    """ "identified" has two items on each attribute alone, then items on two and on three."""
    if name == "paper":
        if attributes not in _PAPER:
            raise CdarelError(
                f"The paper's Q-matrices have K = 3 or 5, not {attributes}. Set qmatrix = "
                '"identified", or name a file of your own.'
            )
        rows = [[int(digit) - 1 for digit in word] for word in _PAPER[attributes].split()]
    else:
        singles = [[k] for k in range(attributes)]
        steps = chain(combinations(range(1, attributes), 1), combinations(range(1, attributes), 2))
        shapes = sorted(([0, *step] for step in steps), key=max) or [[0]]
        turned = [
            [(k + turn) % attributes for k in s] for s in shapes for turn in range(attributes)
        ]
        rows = list(islice(chain(singles, singles, cycle(turned)), items or 4 * attributes))
    values = np.zeros((len(rows), attributes), np.int8)
    for item, needs in enumerate(rows):
        values[item, needs] = 1
    names = (
        tuple(f"I{j + 1}" for j in range(len(rows))),
        tuple(f"A{k + 1}" for k in range(attributes)),
    )
    return QMatrix(values, *names)


def first_items(qmatrix: QMatrix, items: int | None, name: str) -> QMatrix:
    if items is None:
        return qmatrix
    if items > len(qmatrix.items):
        raise CdarelError(f"J = {items}, but the Q-matrix {name!r} has {len(qmatrix.items)} items.")
    values = qmatrix.values[:items]
    if not values.any(axis=0).all():
        unused = qmatrix.attributes[values.any(axis=0).argmin()]
        raise CdarelError(f"With J = {items}, no item of the Q-matrix {name!r} measures {unused}.")
    return QMatrix(values, qmatrix.items[:items], qmatrix.attributes)
