"""The answers of two sittings, side by side and stacked."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.data import Data, ItemOrder, Membership
from cdarel.cdm.ladders import Ladders
from cdarel.engine.patterns import Patterns, pack
from cdarel.inputs import (
    QMatrix,
    Responses,
)
from cdarel.programmes.matching import ORDINALS
from cdarel.support.typing import Flags, Integers


@dataclass(frozen=True, eq=False)
class Sittings:
    qmatrix: QMatrix  # of the items of both
    paired: Data  # a row for each examinee, with every item once for each sitting
    stacked: Data  # a row for each examinee and sitting
    notices: list[str]

    @staticmethod
    def of(qmatrix: QMatrix, both: Responses, notices: list[str]) -> "Sittings":
        ladders = Ladders.of(qmatrix)
        stacked = Data.of(_stack(both), ladders)
        order, answered = stacked.items.order, stacked.items.answered
        items = ItemOrder(np.append(order, order + len(order)), np.tile(answered, 2))
        paired = Data.of(both, Ladders(2 * ladders.items, 2 * ladders.steps), items)
        return Sittings(qmatrix, paired, stacked, notices)

    @cached_property
    def answers(self) -> list[Integers]:
        """For each sitting: the paired patterns × steps."""
        return np.hsplit(self.paired.patterns.answers(), 2)

    @cached_property
    def patterns(self) -> list[Patterns]:
        return [pack(own, merge=False)[0] for own in self.answers]

    @cached_property
    def sat(self) -> Flags:
        """Sittings × paired patterns."""
        return np.array([own.max(axis=1) >= 0 for own in self.answers])

    def attendance(self) -> Integers:
        """How many sat both, only the first, and only the second."""
        first, second = self.sat[:, self.paired.row_of]
        return np.count_nonzero([first & second, ~second, ~first], axis=1)

    def as_groups(self) -> Data:
        """The stacked data under the pairs' design, with the sittings as groups."""
        paired, (sittings, examinees) = self.paired, self._stacked_rows
        rows = np.arange(len(paired.responses.values))[paired.sample.rows].searchsorted(examinees)
        clusters, survey = paired.clusters, paired.replicates
        return replace(
            self.stacked,
            groups=Membership(sittings, ORDINALS),
            clusters=clusters and clusters._replace(codes=clusters.codes[rows]),
            replicates=survey and survey._replace(factors=survey.factors[:, rows]),
        )

    def alone(self, sitting: int) -> Data:
        return self.stacked.recounted((self._stacked_rows[0] == sitting) * 1.0)

    @cached_property
    def _stacked_rows(self) -> tuple[Integers, Integers]:
        """For each row of the stacked sample: its sitting and its examinee."""
        count = len(self.paired.responses.values)
        return np.divmod(np.arange(2 * count)[self.stacked.sample.rows], count)


def _stack(both: Responses) -> Responses:
    values, count = np.vstack(np.hsplit(both.values, 2)), len(both.items) // 2
    weights = None if both.weights is None else np.tile(both.weights, 2)
    return Responses(values, pd.RangeIndex(len(values)), both.items[:count], weights)
