"""A calibration beside the answers that it is checked against.

Arrays by step follow the canonical order, and arrays by item the user's. A *column* of the table
is a class, at one node of the residual ability if the model has one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.checks.limits import Unavailable, check_effort
from cdarel.cdm.classification import Classification
from cdarel.cdm.data import Data
from cdarel.cdm.fitting import recipe_for
from cdarel.cdm.fixed import FixedItems
from cdarel.cdm.groups.samples import ASSUMED_EXAMINEES
from cdarel.cdm.model import Model
from cdarel.cdm.operational import CohortFit
from cdarel.cdm.result import Fit
from cdarel.classical.rows import distinct_rows
from cdarel.engine.likelihood import Counts, expected_counts
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import CdarelError, check_flag, check_type
from cdarel.support.parallel import counting_steps
from cdarel.support.typing import Flags, Floats

Checked = Fit | Classification

# The chance that a sound test has any item accused of one kind of fault. There are five kinds.
ACCUSATION_LEVEL = 0.01
# A group of profiles with fewer expected examinees than this is empty.
NOBODY = 0.01
_LEAST_EXAMINEES_PER_CLASS = 2
_MOST_CALIBRATION_NOISE = 2


class Evidence:
    def __init__(
        self, calibration: Calibration, data: Data, fixed: Flags, effort: float, use: str = ""
    ) -> None:
        self.title = calibration.title + use
        self.calibration, self.data, self.fixed, self.effort = calibration, data, fixed, effort
        self.layout, self.table = calibration.layout, calibration.table
        self.space, self.ladders = self.layout.space, self.layout.ladders
        self.positions, self.nodes = self.layout.items.positions, calibration.classifier.nodes
        self.rows = distinct_rows(data.sample, data.patterns, data.row_of)
        self.columns = self.nodes * self.layout.classes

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

    def refuse_overfit(self, task: str) -> None:
        """Large-sample theory fails where there is a free share for every other examinee."""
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


def read_source(source: Checked) -> Checked:
    """A saved model at work on a cohort is checked as it was saved."""
    if isinstance(source, Model):
        raise CdarelError(
            "This needs answers, which a saved model does not hold. Pass "
            "model.classify(responses), or a fit."
        )
    check_type("What is checked", source, Checked, "the result of cdarel.fit or of classify")
    return source.classification if isinstance(source, CohortFit) else source


def fixed_steps(source: Checked) -> Flags:
    """Those that the source's own answers did not calibrate."""
    calibration, ladders = source.calibration, source.calibration.layout.ladders
    fixed = np.isin(ladders.items, calibration.anchors) | isinstance(source, Classification)
    return fixed[ladders.item_of[calibration.layout.items.order]]


@contextmanager
def examining(
    source: Checked, effort: float = 1.0, progress: bool = True, refit: bool = True
) -> Iterator[Evidence]:
    """Validate a public call, and show its progress. A new cohort gets its own shares.

    One that far outnumbers the calibration's sample would show that sample's errors as faults of
    the items. With `refit`, such a cohort gets its own calibration.
    """
    source = read_source(source)
    effort, calibration, data = check_effort(effort), source.calibration, source.data
    with counting_steps("Checking", "steps", check_flag("progress", progress)):
        evidence = Evidence(calibration, data, fixed_steps(source), effort)
        if not isinstance(source, Classification):
            yield evidence
        elif refit and np.median(evidence.calibration_noise) > _MOST_CALIBRATION_NOISE:
            own = recipe_for(calibration.layout.qmatrix, calibration.settings).calibrate(data)
            yield Evidence(own, data, ~evidence.fixed, effort, " refitted to this cohort")
        else:
            own = FixedItems(calibration).calibrate(data)
            yield Evidence(own, data, evidence.fixed, effort, " on a new cohort")
