"""The Q-matrices that a study can name, and the changes that its factors make to one."""

import math
from collections import deque
from dataclasses import replace
from itertools import chain, combinations, cycle, islice

import numpy as np
import pandas as pd

from cdarel.cdm.ladders import Ladders
from cdarel.cdm.layout import MOST_TABLE_CELLS
from cdarel.cdm.profiles import MOST_PROFILES
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Integers

BUILT_IN = ("paper", "identified")

# Reconstructed, since the copy of Guo and Zhang (2018) at hand lacks its appendix. Each word
# lists an item's attributes.
_PAPER = {
    3: "1 2 3 12 13 23 12 13 23 123 1 2 3 12 13 23 12 13 23 123",
    5: "12 23 34 45 15 123 234 345 145 125 1 2 3 4 5 124 235 134 245 135",
}


def built_in(name: str, attributes: int, items: int | None) -> QMatrix:
    """In "identified", two items are on each attribute alone, then come pairs and triples."""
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
    values = qmatrix.values[: sum(qmatrix.steps[:items]) or items]
    if not values.any(axis=0).all():
        unused = qmatrix.attributes[values.any(axis=0).argmin()]
        raise CdarelError(f"With J = {items}, no item of the Q-matrix {name!r} measures {unused}.")
    if not has_every_level(values, qmatrix.values.max(axis=0)):
        raise CdarelError(
            f"With J = {items}, the Q-matrix {name!r} no longer asks for every level."
        )
    kept = {name: getattr(qmatrix, name)[:items] for name in ("items", "steps", "scores")}
    return replace(qmatrix, values=values, **kept)


def can_list(qmatrix: QMatrix) -> bool:
    """Whether there is room for a table of its rows by every profile."""
    profiles = math.prod(top + 1 for top in qmatrix.values.max(axis=0).tolist())
    return profiles <= MOST_PROFILES and profiles * len(qmatrix.values) <= MOST_TABLE_CELLS


def has_every_level(values: Integers, tops: Integers) -> bool:
    pairs = zip(values.T.tolist(), tops.tolist(), strict=True)
    return all(set(column) | {0} == set(range(top + 1)) for column, top in pairs)


def with_levels(qmatrix: QMatrix, levels: int) -> QMatrix:
    """Down each column, the items ask for level 1, 2, … in turn."""
    values = ((qmatrix.values.cumsum(axis=0) - 1) % (levels - 1) + 1) * qmatrix.values
    if (values.max(axis=0) < levels - 1).any():
        raise CdarelError(f"{levels} levels need {levels - 1} items on every attribute. Raise J.")
    return replace(qmatrix, values=values.astype(np.int8))


def with_steps(qmatrix: QMatrix, steps: int) -> QMatrix:
    """Every item is scored from 0 to `steps`, and each step needs the item's attributes."""
    if steps == 1:
        return qmatrix
    if qmatrix.steps:
        raise CdarelError("The Q-matrix has its own steps. Leave the key steps out.")
    count, scale = len(qmatrix.items), tuple(map(float, range(steps + 1)))
    values = qmatrix.values.repeat(steps, axis=0)
    return replace(qmatrix, values=values, steps=(steps,) * count, scores=(scale,) * count)


def count_of(share: float, total: int) -> int:
    """The nearest whole number, but at least 1 for a share above 0."""
    return max(int(share * total + 0.5), int(share > 0))


def with_errors(qmatrix: QMatrix, count: int, rng: np.random.Generator) -> QMatrix:
    """Change `count` random entries, keeping an attribute on each row and each level in use."""
    if not count:
        return qmatrix
    values, tops = qmatrix.values.copy(), qmatrix.values.max(axis=0).tolist()
    waiting = deque(rng.permutation(values.size).tolist())
    # An entry that must stay may be free to change once others have.
    for _ in range(2 * values.size):
        row, k = divmod(entry := waiting.popleft(), len(tops))
        old = int(values[row, k])
        new = (old + rng.integers(1, tops[k] + 1)) % (tops[k] + 1)
        if old and ((values[:, k] == old).sum() == 1 or not (new or values[row].sum() > old)):
            waiting.append(entry)
            continue
        values[row, k], count = new, count - 1
        if not count:
            return replace(qmatrix, values=values)
    raise CdarelError("So many q_errors would leave an item or an attribute empty. Lower them.")


def as_frame(qmatrix: QMatrix) -> pd.DataFrame:
    columns = pd.Index(qmatrix.attributes, name="attribute")
    return pd.DataFrame(qmatrix.values.astype(int), Ladders.of(qmatrix).index(), columns)
