"""Graded items as ladders of binary steps (Ma & de la Torre 2016).

Step h is right if the score is at least h, wrong if it is h − 1, and missing otherwise. A binary
item is a ladder of one step, so below this module every "item" is a step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.inputs import MISSING, QMatrix
from cdarel.support.typing import Integers


@dataclass(frozen=True)
class Ladders:
    """Arrays by step are in the Q-matrix's row order."""

    items: tuple[str, ...]
    steps: tuple[int, ...] = ()  # by item; empty if every item is right or wrong

    @staticmethod
    def of(qmatrix: QMatrix) -> "Ladders":
        return Ladders(qmatrix.items, qmatrix.steps)

    @property
    def graded(self) -> bool:
        return bool(self.steps)

    @cached_property
    def item_of(self) -> Integers:
        return np.arange(len(self.items)).repeat(self.steps or 1)

    @cached_property
    def firsts(self) -> Integers:
        """By item: its first step."""
        return np.flatnonzero(np.diff(self.item_of, prepend=-1))

    @cached_property
    def heights(self) -> Integers:
        """By step: the score that clearing it earns."""
        return np.arange(len(self.item_of)) - self.firsts[self.item_of] + 1

    @cached_property
    def names(self) -> tuple[str, ...]:
        """By step, for messages."""
        if not self.graded:
            return self.items
        return tuple(
            f"{self.items[item]} step {height}" if self.steps[item] > 1 else self.items[item]
            for item, height in zip(self.item_of, self.heights, strict=True)
        )

    def index(self) -> pd.Index:
        """The row labels of a table by step."""
        items = pd.Index(self.items, name="item")
        if not self.graded:
            return items
        return pd.MultiIndex.from_arrays(
            [items[self.item_of], self.heights], names=["item", "step"]
        )

    def to_steps(self, scores: Integers) -> Integers:
        """Examinees × items as examinees × steps."""
        if not self.graded:
            return scores
        excess = scores.T[self.item_of] - (self.heights[:, None] - 1).astype(np.int8)
        return excess.clip(MISSING, 1).T

    def to_scores(self, answers: Integers) -> Integers:
        if not self.graded:
            return answers
        cleared = np.add.reduceat(answers.T > 0, self.firsts, dtype=np.int8)
        return np.where(answers.T[self.firsts] < 0, np.int8(MISSING), cleared).T

    def stop_at_failures(self, answers: Integers, positions: Integers) -> None:
        """Blank each step above one that was not cleared. `positions` are the steps' columns."""
        for step in np.flatnonzero(self.heights > 1) if self.graded else ():
            answers.T[positions[step]][answers.T[positions[step - 1]] < 1] = MISSING
