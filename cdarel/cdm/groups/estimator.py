"""Fits several groups at once: each has its own shares, and an item is common or each one's own."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classifier
from cdarel.cdm.data import Data
from cdarel.cdm.estimator import Estimator
from cdarel.cdm.groups.em_kernels import GroupedModel, iterate
from cdarel.cdm.profiles import to_bits
from cdarel.engine.em import Estimate, begin_apart
from cdarel.engine.likelihood import NO_ROWS, ClassTable, Counts, posterior
from cdarel.engine.patterns import Patterns
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Flags, Floats, Integers

# Examinees with the pooled shares who are added to each group, as Agresti and Coull's are to a
# proportion: a few pupils then never make a profile certain, and a hundred hardly feel them.
PULL = 2.0
# Without a pull, this much keeps the shares of a group that a resample has emptied.
NO_PULL = 1e-9
# EM is slow to leave a bound, so it starts this far inside.
_INSIDE = 0.01
_TILTING_ROUNDS = 8
# Patterns × bytes × columns that surely take under a second.
_WORK_IN_FIRST_CALL = 20_000_000
_NO_TABLE, _NO_COUNTS = ClassTable(NO_ROWS, np.empty(0)), Counts(NO_ROWS, NO_ROWS, np.empty(0))


class Blocks(NamedTuple):
    """The distinct patterns of each group, one group after another."""

    patterns: Patterns
    edges: Integers  # groups + 1
    row_of: Integers  # by row of the sample; one that a resample left out may point anywhere

    @staticmethod
    def of(data: Data) -> "Blocks":
        """Data without groups are one group."""
        count = len(data.patterns.codes)
        if not data.groups:
            return Blocks(data.patterns, np.array([0, count]), data.row_of)
        keys = data.groups.codes * count + data.row_of
        totals = np.bincount(keys, data.sample.totals)
        present = totals > 0
        found = present.nonzero()[0]
        codes = data.patterns.codes.take(found % count, axis=0)
        edges = found.searchsorted(count * np.arange(len(data.groups.names) + 1))
        patterns = Patterns(codes, totals[found], *data.patterns[2:])
        return Blocks(patterns, edges, np.maximum(present.cumsum() - 1, 0)[keys])

    @property
    def groups(self) -> range:
        return range(len(self.edges) - 1)

    @property
    def sizes(self) -> Floats:
        """The weight of each group."""
        return np.array([self.patterns.weights[self.rows(group)].sum() for group in self.groups])

    def rows(self, group: int) -> slice:
        return slice(self.edges[group], self.edges[group + 1])


@dataclass(frozen=True, eq=False)
class GroupFit:
    base: Calibration
    blocks: Blocks
    estimator: Estimator
    model: GroupedModel
    estimate: Estimate

    @property
    def loglik(self) -> float:
        return float(self.model.logliks.sum())

    @cached_property
    def cells(self) -> Floats:
        """Groups × cells, as a mean over the nodes."""
        layout, weights = self.base.layout, self.model.node_weights
        success = self.model.success[..., : len(weights) * layout.classes]
        cells = np.full((len(success), len(layout.cell_masks)), 0.5)
        cells[:, layout.cell_by_class] = weights @ success.reshape(
            *success.shape[:2], len(weights), -1
        )
        return cells

    @cached_property
    def shares(self) -> Floats:
        """Groups × profiles."""
        within = self.base.classifier.classes.within
        if self.estimator.settings.structure != "free":
            copies = self.estimate.parameters.reshape(len(self.blocks.groups), -1)
            within = np.array([self.estimator.within_classes(copy) for copy in copies])
        return self.model.shares[:, self.base.layout.class_of] * within

    @cached_property
    def steadied_shares(self) -> Floats:
        """A small group's own shares fit its few examinees too well, and flatter their diagnoses.

        So each keeps its mastery rates, and takes the ties between attributes partly from the base.
        """
        space, own = self.base.layout.space, self.shares
        tilted = np.tile(self.base.shares + NO_PULL, (len(own), 1))
        bits = to_bits(space.profiles, np.arange(space.width)).T
        sides = np.stack([1.0 - bits, bits], axis=-1)
        for _ in range(_TILTING_ROUNDS):
            for side in sides:
                tilted *= ratio(own @ side, tilted @ side, 0) @ side.T
        weight = len(space.profiles) / (len(space.profiles) + self.blocks.sizes[:, None])
        return own + weight * (tilted - own)

    def classifier(self, group: int, shares: Floats) -> Classifier:
        """The group's items, with these shares by profile."""
        base = self.base.classifier
        table = ClassTable(self.model.success[group], base.table.shares)
        return Classifier(base.classes, table, base.nodes).with_profile_shares(shares)

    def own_classifier(self, group: int) -> Classifier:
        return self.classifier(group, self.steadied_shares[group])

    def pooled_classifier(self, group: int) -> Classifier:
        """The group's items, with everyone's shares."""
        sizes = self.blocks.sizes
        return self.classifier(group, sizes @ self.shares / sizes.sum())

    @property
    def own(self) -> Flags:
        """By step: whether each group has its own chances."""
        return self.model.own

    @property
    def rates(self) -> Floats:
        """Groups × bits."""
        space = self.base.layout.space
        return self.shares @ to_bits(space.profiles, np.arange(space.width))

    @property
    def cell_shares(self) -> Floats:
        """Groups × cells."""
        layout, cells = self.base.layout, self.base.layout.cell_by_class.ravel()
        by_step = np.tile(self.model.shares, layout.steps)
        return np.array([np.bincount(cells, own, len(layout.cell_masks)) for own in by_step])

    def memberships(self, group: int, patterns: Patterns) -> Floats:
        """(The cells, then the bits) × patterns: the posterior chance of each, without nodes."""
        shares = np.zeros(len(self.base.table.shares))
        shares[: self.base.layout.classes] = self.model.shares[group]
        table = ClassTable(self.model.success[group], shares)
        return self.base.indicators @ posterior(patterns, table).T

    @property
    def parameters(self) -> int:
        """The free ones, where every item is common."""
        estimator, groups = self.estimator, len(self.blocks.groups)
        of_structure = len(self.model.lower) - estimator.item_parameters
        return estimator.free_parameters + (groups - 1) * min(
            of_structure, self.base.layout.classes - 1
        )


def fit_groups(
    base: Calibration,
    blocks: Blocks,
    own: Flags | None = None,
    pull: float = PULL,
    held: Flags | None = None,
    tol: float | None = None,
) -> GroupFit:
    """Set out from `base`, a calibration of the groups together.

    Each group has its own chances on the `own` items. Of the others, the `held` ones stay: by
    default the base's anchors, or all if it is no maximum of the likelihood.
    """
    layout, groups = base.layout, len(blocks.groups)
    own = np.zeros(layout.steps, bool) if own is None else own
    estimator, first = estimator_from(base, own, held)
    items, structure = estimator.model.items, estimator.model.structure
    joint, table, own_items = base.classifier.joint_shares, base.table, items
    if len(joint) > 1:
        columns = np.arange(len(table.shares)) % layout.classes
        own_items = items = items._replace(cell_of=items.cell_of.take(columns, axis=1))
    if estimator.settings.prior:
        own_items = items._replace(prior=items.prior * own[layout.cell_items])
    success, right, wrong = np.full((3, groups, *table.success.shape), 0.5)
    shares, members = np.empty((2, groups, layout.classes))
    model = GroupedModel(
        items, own_items, structure._replace(pseudo_examinees=0.0),
        estimator.model.lower, estimator.model.upper,
        own, table.success if len(joint) > 1 else NO_ROWS, joint.sum(axis=1), pull * _inside(base),
        blocks.patterns, blocks.edges, success, right, wrong, shares, members, np.empty(groups),
    )  # fmt: skip
    start, lower, upper = np.concatenate([(first, model.lower, model.upper)] * groups, axis=1)
    burst = 1 + _WORK_IN_FIRST_CALL // (
        blocks.patterns.codes.size * len(table.shares) + success.size
    )
    stopping = estimator.settings.stopping
    if tol:
        stopping = stopping._replace(tol=tol, accelerate=True)
    ascent = begin_apart(
        iterate, model, _NO_TABLE, _NO_COUNTS, start, (lower, upper), stopping,
        burst=burst,
    )  # fmt: skip
    return GroupFit(base, blocks, estimator, model, ascent.finish())


def estimator_from(
    base: Calibration, own: Flags, held: Flags | None = None
) -> tuple[Estimator, Floats]:
    """For the items as in `fit_groups`, with the base's values as its parameters to start from."""
    layout, maximum = base.layout, base.estimation.maximum
    before = maximum.estimator.model.items.anchored if maximum else np.ones(layout.steps, bool)
    held = (before if held is None else held) & ~own
    if maximum and (held == before).all() and not own.any():
        estimator = maximum.estimator
    else:
        # Under the prior, since a few examinees' own chances would else be 0 or 1.
        anchors = np.where(held[layout.cell_items], base.cells, np.nan)
        estimator = Estimator(layout, base.settings._replace(prior="weak"), 0, anchors=anchors)
    cells = base.cells.clip(_INSIDE, 1 - _INSIDE)
    start = estimator.starting_values(cells, cells, _inside(base))
    if maximum and layout.links.any() and not (held | before).any():
        # Under a link those values have equal main effects, from which EM may find a lower maximum.
        items = slice(estimator.item_parameters)
        start[items] += (1 - _INSIDE) * (maximum.estimate.parameters[items] - start[items])
    return estimator, start


def _inside(base: Calibration) -> Floats:
    """The shares by class, with none at 0."""
    sizes, shares = base.layout.sizes, base.classifier.joint_shares.sum(axis=0)
    return shares + _INSIDE * (sizes / len(base.layout.class_of) - shares)
