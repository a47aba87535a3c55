"""A calibration beside the answers that it is checked against.

Arrays by step follow the canonical order, and arrays by item the user's. A *column* of the table
is a class, at one node of the residual ability if the model has one.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.data import Data
from cdarel.cdm.groups.samples import ASSUMED_EXAMINEES
from cdarel.classical.keys import Standings, standings_on_the_rest
from cdarel.classical.rows import distinct_rows
from cdarel.engine.likelihood import ClassTable, Counts, expected_counts, posterior
from cdarel.engine.patterns import Patterns
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Flags, Floats

# The chance that a sound test has any item accused of one kind of fault. There are five kinds.
ACCUSATION_LEVEL = 0.01
# A group of profiles with fewer expected examinees than this is empty.
NOBODY = 0.01
_LEAST_EXAMINEES_PER_CLASS = 2


class Strata(NamedTuple):
    """Steps × kinds of examinee: weighted answers, the right ones expected, and shares."""

    right: Floats
    wrong: Floats
    expected: Floats
    shares: Floats


class Evidence:
    def __init__(
        self, calibration: Calibration, data: Data, fixed: Flags, effort: float, use: str = ""
    ) -> None:
        self.title = calibration.title.replace("Flexible", "the flexible model") + use
        self.calibration, self.data, self.fixed, self.effort = calibration, data, fixed, effort
        self.layout = calibration.layout
        self.space, self.ladders = self.layout.space, self.layout.ladders
        self.positions, self.nodes = self.layout.items.positions, calibration.classifier.nodes
        self.rows = distinct_rows(data.sample, data.patterns, data.row_of)

    @property
    def table(self) -> ClassTable:
        return self.calibration.table

    @property
    def columns(self) -> int:
        return self.nodes * self.layout.classes

    @property
    def success(self) -> Floats:
        """Steps × columns."""
        return self.table.success[:, : self.columns]

    @property
    def shares(self) -> Floats:
        """By column."""
        return self.table.shares[: self.columns]

    @property
    def free_shares(self) -> bool:
        """Groups' pooled shares follow no structure, and a new cohort's need not."""
        calibration = self.calibration
        pooled_or_new = calibration.group_shares or calibration.classifier.operational
        return calibration.settings.structure == "free" or bool(pooled_or_new)

    @cached_property
    def counts(self) -> Counts:
        """Expected by column, each examinee under their own group's shares."""
        data, calibration = self.data, self.calibration
        if not (data.groups and calibration.group_shares):
            return expected_counts(data.patterns, self.table)[0]
        by_group = []
        for code, name in enumerate(data.groups.names):
            own = np.bincount(data.row_of, data.sample.totals * (data.groups.codes == code))
            shares = calibration.group_shares.get(name, calibration.shares)
            classifier = calibration.classifier.with_shares(
                np.bincount(self.layout.class_of, shares)
            )
            by_group.append(expected_counts(data.patterns.weighted(own), classifier.table)[0])
        return Counts(*(np.sum(parts, axis=0) for parts in zip(*by_group, strict=True)))

    @cached_property
    def strata(self) -> Strata:
        """By class."""
        right, wrong, _ = self.counts
        parts = right, wrong, (right + wrong) * self.table.success, self.shares
        return Strata(*map(self.by_class, parts))

    @cached_property
    def proportions(self) -> Floats:
        """By step: of the answers, the right ones; NaN if there are none."""
        sums = np.zeros((2, self.layout.steps))
        for piece in self.rows.pieces(self.layout.steps):
            answers = piece.patterns.answers()
            sums += piece.weights @ np.array([answers > 0, answers >= 0])
        return ratio(*sums)

    def standings(self) -> Standings:
        """A standing is the share of the step's attributes that the examinee has."""
        progress = np.tile(self.layout.cell_progress()[self.layout.cell_by_class], self.nodes).T
        return standings_on_the_rest(self.rows, self.table, progress)

    def abilities(self, patterns: Patterns) -> Floats:
        """By pattern, on any scale."""
        return posterior(patterns, self.table)[:, : self.columns] @ self.success.sum(axis=0)

    @cached_property
    def calibration_noise(self) -> Floats:
        """By step: the variance of a fixed calibration, over the one that these answers give."""
        own = np.array([*self.data.answer_counts().values()])
        noise = ratio(own, calibrating_examinees(self.calibration), 0)
        return self.fixed * noise[self.ladders.item_of[self.layout.items.order]]

    def by_class(self, by_column: Floats) -> Floats:
        """Sum the last axis over the nodes."""
        used = by_column[..., : self.columns]
        return used.reshape(*used.shape[:-1], self.nodes, -1).sum(axis=-2)

    def by_step(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """A table under the user's labels."""
        ordered = {name: values[self.positions] for name, values in columns.items()}
        return pd.DataFrame(ordered, self.ladders.index())

    def refuse_unlisted(self, task: str) -> None:
        if not self.space.is_listed:
            raise Unavailable(str(self.space.refusal(task)))

    def refuse_overfit(self, task: str) -> None:
        """Large-sample theory fails where there is a free share for every other examinee."""
        self.refuse_unlisted(task)
        classes, size = self.layout.classes, self.data.size
        if self.free_shares and size < _LEAST_EXAMINEES_PER_CLASS * classes:
            raise Unavailable(
                f"{task} would mislead: a sample of {size:,} is too small for {classes:,} profile "
                "probabilities. It takes more examinees, fewer attributes, a hierarchy or a "
                "higher-order structure."
            )


def calibrating_examinees(calibration: Calibration) -> Floats:
    """By item: how many answers its parameters rest on."""
    counts = calibration.answer_counts
    return np.array(
        [counts.get(item, ASSUMED_EXAMINEES) for item in calibration.layout.ladders.items]
    )
