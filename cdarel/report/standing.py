"""Where each examinee stands on each attribute, in words that admit doubt."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.support.typing import Flags, Floats, Integers

# A word is given only if it would be right for at least four in five who get it.
SURE = 0.8


class Standing(NamedTuple):
    """On one attribute, by examinee: the levels between which the true one very likely lies."""

    attribute: str
    top: int  # 1 unless it has levels
    lowest: Integers
    highest: Integers
    chances: Floats  # examinees × levels from 0
    tested: Flags  # whether the examinee answered any of its items

    @property
    def states(self) -> np.ndarray:
        """With levels, "mastered" is the highest of them."""
        cases = [~self.tested, self.lowest == self.top, self.highest < self.top]
        return np.array(["not tested", "mastered", "not yet", "uncertain"], object)[
            np.select(cases, range(3), 3)
        ]

    @property
    def words(self) -> np.ndarray:
        if self.top == 1:
            return self.states
        levels = range(self.top + 1)
        texts = [[self._range(low, high) for high in levels] for low in levels]
        return np.where(
            self.tested, np.array(texts, object)[self.lowest, self.highest], "not tested"
        )

    def _range(self, low: int, high: int) -> str:
        if low == high:
            return f"level {low} of {self.top}"
        return f"uncertain: level {low} {'or' if high == low + 1 else 'to'} {high}"


def standings(
    cohort: Classification, rule: str, threshold: Any, mastery: pd.DataFrame | None = None
) -> list[Standing]:
    """Each range starts at the diagnosis, so no word contradicts it, and grows until it is sure.

    `mastery` has the probabilities to go by, if not the cohort's own.
    """
    mastery = cohort.mastery if mastery is None else mastery
    layout, diagnoses = cohort.calibration.layout, cohort.profiles(rule, threshold)
    needed = np.logical_or.reduceat(layout.qmatrix.values > 0, layout.ladders.firsts)
    answered, rows, found = cohort.responses.values >= 0, np.arange(len(diagnoses)), []
    for name, top, items in zip(
        layout.space.attributes, layout.space.levels, needed.T, strict=True
    ):
        chances = mastery[name].to_numpy().reshape(len(rows), -1)
        if chances.shape[1] == 1:
            chances = np.hstack([1 - chances, chances])
        beside = np.pad(chances, [(0, 0), (1, 1)], constant_values=-1)
        lowest, highest = np.tile(diagnoses[name].to_numpy(), (2, 1))
        held = chances[rows, lowest]
        for _ in range(top):
            below, above, unsure = beside[rows, lowest], beside[rows, highest + 2], held < SURE
            lowest = lowest - (unsure & (below >= above))
            highest = highest + (unsure & (below < above))
            held = held + unsure * np.maximum(below, above)
        tested = np.logical_or.reduce(answered[:, items], axis=1)
        found.append(Standing(name, top, lowest, highest, chances, tested))
    return found
