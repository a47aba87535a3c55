"""The validated inputs that the rest of the package works from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cdarel.inputs.cells import text
from cdarel.inputs.names import find
from cdarel.inputs.rows import aligned, checked_labels
from cdarel.support.typing import Floats

MISSING = -1
MOST_STEPS = 50  # each step is fitted like an item, and more would leave most without data

Scores = NDArray[np.int8]
Scale = tuple[float, ...]  # an item's scores as the user writes them, from the lowest


@dataclass(frozen=True, eq=False)
class QMatrix:
    values: NDArray[np.int8]  # steps × attributes: the level needed; no empty row or column
    items: tuple[str, ...]
    attributes: tuple[str, ...]
    notes: tuple[str, ...] = ()  # how it was read; `read_test` repeats them in the responses' notes
    steps: tuple[int, ...] = ()  # each item's rows in `values`; empty if all are scored 0 and 1
    scores: tuple[Scale, ...] = ()  # for each item, one more than its steps; empty if `steps` is


@dataclass(frozen=True, eq=False)
class Responses:
    values: NDArray[np.int8]  # examinees × items: 0 to its steps, or MISSING; either memory order
    examinees: pd.Index  # may repeat, if it was a DataFrame's index
    items: tuple[str, ...]
    weights: Floats | None = None  # sampling weights as given: finite, not negative, not all zero
    frequencies: Floats | None = None  # whole numbers, not negative, not all zero
    extra: pd.DataFrame | None = None  # the columns that are not items, row for row
    notes: tuple[str, ...] = ()  # all that the reader left out or guessed
    indexes: tuple[pd.Index, ...] = ()  # the source's row labels, by which a Series is aligned
    details: tuple[str, ...] = ()  # how else it was read: nothing to warn of

    def labels(self, spec: Any, what: str) -> np.ndarray:
        """One label for each row, from a column name, an array or a Series."""
        if np.isscalar(spec):
            columns = [] if self.extra is None else list(self.extra.items())
            for level, name in enumerate(self.examinees.names):
                if name is not None and all(text(name) != other for other, _ in columns):
                    columns.append((text(name), self.examinees.get_level_values(level)))
            names = [name for name, _ in columns]
            values = columns[find(text(spec), names, "The responses", f"the {what}")][1]
        else:
            values = aligned(spec, self.indexes, f"{what} labels")
        return checked_labels(values, self.examinees, what)

    def describe(self) -> list[str]:
        """Sentences on what was read."""
        rows, items = self.values.shape
        who = _counted(rows, "examinee")
        if self.frequencies is not None:
            who = f"{_counted(int(self.frequencies.sum()), 'examinee')} in {_counted(rows, 'row')}"
        weighted = "" if self.weights is None else ", with sampling weights"
        sentences = [f"Read {who} and {_counted(items, 'item')}{weighted}."]
        if gaps := int(np.count_nonzero(self.values == MISSING)):
            share = gaps / self.values.size
            sentences.append(f"Missing, and not scored: {_counted(gaps, 'answer')} ({share:.1%}).")
        else:
            sentences.append("No answer is missing.")
        return [*sentences, *self.details, *self.notes]


@dataclass(frozen=True, eq=False)
class AnswerLog:
    """Answers one by one, in the source's order. A learner may attempt an item many times."""

    learner_codes: NDArray[np.int32]  # positions in `learners`
    item_codes: NDArray[np.int32]  # positions in `items`
    answers: NDArray[np.int8]  # 0 or 1
    learners: pd.Index  # in order of appearance; each has at least one answer
    items: pd.Index
    notes: tuple[str, ...] = ()  # all that the reader left out or guessed
    details: tuple[str, ...] = ()  # how else it was read


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
