"""The joint shares of the profiles in two sittings, with the items tied (Madison & Bradshaw 2018).

An examinee's likelihood is u′Πv, where u and v are each sitting's likelihoods over its own
profiles. So nothing but Π itself grows with the square of the number of profiles.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cdarel.cdm import model_kernels
from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classifier
from cdarel.cdm.groups.estimator import estimator_from
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.structure_kernels import LEAST_ROOT
from cdarel.engine.em import Iterate, Stopping, begin_apart
from cdarel.engine.likelihood import (
    ClassTable,
    Counts,
    blank_counts,
    blank_table,
    chunks,
    evaluate,
)
from cdarel.engine.patterns import Patterns
from cdarel.estimation import flexible_kernels
from cdarel.programmes.sittings import Sittings
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats

MOST_PROFILES = 2**10
_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Joint:
    items: Classifier  # its shares are of no account
    shares: Floats  # first profile × second
    loglik: float = np.nan
    parameters: int = 0
    converged: bool = True

    @property
    def space(self) -> ProfileSpace:
        return self.items.classes.space

    def likelihoods(self, patterns: Patterns) -> tuple[Floats, Floats]:
        """Patterns × profiles, each row on its own scale; and the logarithms of the scales."""
        classes, table = self.items.classes, self._flat
        rows = len(patterns.codes)
        by_column, logs = np.empty((rows, len(table.shares))), np.empty(rows)
        evaluate(patterns, table, self._unused, by_column, logs)
        by_class = by_column[:, : classes.count]
        for first in range(classes.count, self.items.nodes * classes.count, classes.count):
            by_class += by_column[:, first : first + classes.count]
        if classes.count < len(classes.class_of):
            by_class = by_class[:, classes.class_of]
        return by_class, logs

    def pieces(self, patterns: list[Patterns]) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """Some rows at a time: u, v and the sum of the logarithms of their scales."""
        for rows in chunks(len(patterns[0].codes), len(self.items.table.shares)):
            checkpoint()
            (u, first), (v, second) = (self.likelihoods(own.rows(rows)) for own in patterns)
            yield rows, u, v, first + second

    def updated(self, patterns: list[Patterns], weights: Floats) -> "Joint":
        """After one step of EM on the shares alone."""
        counts = np.zeros_like(self.shares)
        for rows, u, v, _ in self.pieces(patterns):
            scales = weights[rows] / (np.vecdot(u @ self.shares, v) + _TINY)
            counts += (u.T * scales) @ v
        counts *= self.shares
        return replace(self, shares=counts / counts.sum())

    def steadied(self, examinees: float, weight: float | None = None) -> "Joint":
        """Drawn towards attributes that change independently, where the pairs of profiles are many.

        Free shares would else give nearly every examinee a pair of their own, and call it certain.
        """
        space, shares = self.space, self.shares
        values, first = space.values(space.profiles).T, shares.sum(axis=1)
        smooth, apart = np.ones_like(shares), np.ones(len(shares))
        for own, table in zip(values, transition_tables(space, shares), strict=True):
            rates = table.sum(axis=1)
            smooth *= ratio(table, rates[:, None], 0)[own][:, own]
            apart *= rates[own]
        # No first profile is quite ruled out either.
        first += (apart / apart.sum() - first) * _weight(len(first), examinees)
        smooth *= ratio(first, smooth.sum(axis=1), 0)[:, None]
        weight = weight or _weight(shares.size, examinees)
        return replace(self, shares=shares + weight * (smooth / smooth.sum() - shares))

    @cached_property
    def _flat(self) -> ClassTable:
        return self.items.with_shares(np.ones(self.items.classes.count)).table

    @cached_property
    def _unused(self) -> Counts:
        return blank_counts(blank_table(0, 0))


def _weight(cells: int, examinees: float) -> float:
    """As if there were a further examinee for each cell, and fewer once the real ones suffice."""
    further = cells * min(cells / examinees, 1)
    return further / (further + examinees)


def indicators(space: ProfileSpace) -> Floats:
    """Attributes × profiles × levels, up to the highest of any attribute."""
    return np.eye(max(space.levels) + 1)[space.values(space.profiles).T]


def transition_tables(space: ProfileSpace, shares: Floats) -> Floats:
    """Attributes × the level before × the level after."""
    has = indicators(space)
    return has.swapaxes(1, 2) @ shares @ has


def permitted_pairs(space: ProfileSpace, forgetting: bool) -> Flags:
    lost = space.profiles[:, None] & ~space.profiles
    return (lost == 0) | forgetting


def fit_joint(
    base: Calibration,
    sittings: Sittings,
    weights: Floats,
    start: Floats,
    stopping: Stopping,
    steady: bool = False,
) -> Joint:
    """From `base`, a calibration of both sittings' answers pooled. `weights` are by paired pattern.

    A pair that has no share in `start` is not permitted. With `steady` every step's shares are
    steadied, which maximises nothing and so is not accelerated.
    """
    layout, permitted = base.layout, np.flatnonzero(start)
    count = len(permitted)
    iterate, model, item_parameters = _model_of_pairs(base, count)
    blank = blank_table(layout.steps, layout.classes)
    table = ClassTable(blank.success, np.empty(count))
    counts = blank_counts(blank)._replace(classes=np.empty(count))
    items = Classifier(base.classifier.classes, base.table._replace(success=table.success))
    joint = Joint(items, np.zeros_like(start))
    to_classes = np.eye(len(blank.shares))[layout.class_of]
    given = [np.hstack([own == 1, own == 0]).astype(np.float32) for own in sittings.answers]
    total, size = weights.sum(), sittings.paired.effective_size
    stopping = stopping._replace(accelerate=stopping.accelerate and not steady)

    def expect() -> float:
        shares, loglik = joint.shares, 0.0
        shares.ravel()[permitted] = table.shares
        pairs, answers = np.zeros_like(shares), np.zeros((2 * layout.steps, len(shares)))
        for rows, u, v, logs in joint.pieces(sittings.patterns):
            ahead = u @ shares
            likelihoods = np.vecdot(ahead, v) + _TINY
            loglik += weights[rows] @ (np.log(likelihoods) + logs)
            v = v * (weights[rows] / likelihoods)[:, None]
            pairs += u.T @ v
            answers += given[0][rows].T @ (v @ shares.T * u) + given[1][rows].T @ (ahead * v)
        counts.right[:], counts.wrong[:] = (answers @ to_classes).reshape(2, layout.steps, -1)
        pairs *= shares
        if steady:
            pairs = total * replace(joint, shares=pairs / total).steadied(size).shares
        counts.classes[:] = pairs.ravel()[permitted]
        return loglik

    first = np.append(item_parameters, np.sqrt(start.ravel()[permitted]).clip(LEAST_ROOT))
    bounds = model.lower, model.upper
    ascent = begin_apart(iterate, model, table, counts, first, bounds, stopping, expect)
    found = ascent.finish()
    classes = layout.class_of[:, None] * layout.classes + layout.class_of
    free = base.estimation.parameters - layout.classes + len(np.unique(classes.ravel()[permitted]))
    return replace(joint, loglik=found.loglik, parameters=free, converged=found.converged)


def _model_of_pairs(base: Calibration, pairs: int) -> tuple[Iterate, Any, Floats]:
    """The base's M-step with a class for each pair of profiles, and its items' parameters."""
    if solution := base.estimation.solution:
        return flexible_kernels.iterate, *solution.for_classes(pairs)
    estimator, parameters = estimator_from(base, np.zeros(base.layout.steps, bool))
    model, split = estimator.model, estimator.item_parameters
    structure = model.structure._replace(
        class_of=np.arange(pairs),
        sizes=np.ones(pairs),
        pseudo_examinees=model.structure.pseudo_examinees * base.layout.space.count / pairs,
        watch_roots=False,
    )
    lower = np.append(model.lower[:split], np.full(pairs, LEAST_ROOT))
    upper = np.append(model.upper[:split], np.full(pairs, 2.0))
    model = model._replace(structure=structure, lower=lower, upper=upper)
    return model_kernels.iterate, model, parameters[:split]
