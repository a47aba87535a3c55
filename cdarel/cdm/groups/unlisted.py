"""Several groups under a model that lists no profiles: each has its own centres and loadings."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.flexible.answer_kernels import MOST_IN_CELLS
from cdarel.cdm.groups.estimator import Blocks, GroupFit, fit_groups
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.unlisted.cells import cell_beliefs, cell_shares
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import among
from cdarel.engine.patterns import Patterns
from cdarel.support.typing import Flags, Floats, Integers

# The tests correct for a fit that stops this short of its maximum.
TOLERANCE = 3e-4


@dataclass(frozen=True, eq=False)
class _Coarse(Calibration):
    """With fewer cells in its layout than in its network."""

    places: Integers = field(default_factory=lambda: np.empty(0, np.int64))  # of the network's


@dataclass(frozen=True, eq=False)
class NetworkGroupFit:
    """As `GroupFit`. The common items keep the base's chances."""

    base: Calibration
    blocks: Blocks
    own: Flags
    networks: list[Network]

    @cached_property
    def cells(self) -> Floats:
        chances = np.array([own.parameters.chances @ own.node_weights for own in self.networks])
        return self._merged((chances * self._shares).T).T / self.cell_shares

    @cached_property
    def cell_shares(self) -> Floats:
        return self._merged(self._shares.T).T

    @property
    def rates(self) -> Floats:
        return np.array([network.rates for network in self.networks])

    def own_classifier(self, group: int) -> Network:
        return self.networks[group]

    def pooled_classifier(self, group: int) -> Network:
        assert isinstance(self.base.classifier, Network)
        return self.base.classifier.changed(chances=self.networks[group].parameters.chances)

    def memberships(self, group: int, patterns: Patterns) -> Floats:
        beliefs = cell_beliefs(self.networks[group], patterns)
        return np.hstack(
            [np.vstack([self._merged(own.posterior), own.block.mastery.T]) for own in beliefs]
        )

    @cached_property
    def _shares(self) -> Floats:
        return np.array(list(map(cell_shares, self.networks)))

    def _merged(self, by_cell: Floats) -> Floats:
        """Sums of the network's cells, on the first axis, for each of the base's."""
        if not isinstance(self.base, _Coarse):
            return by_cell
        order = self.base.places.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(self.base.places[order], prepend=-1))
        return np.add.reduceat(by_cell[order], starts)


AnyGroupFit = GroupFit | NetworkGroupFit


def fit_any_groups(base: Calibration, blocks: Blocks, own: Flags | None = None) -> AnyGroupFit:
    """As `fit_groups`, for either kind of model."""
    if not isinstance(base.classifier, Network):
        return fit_groups(base, blocks, own)
    own = np.zeros(base.layout.steps, bool) if own is None else own
    members = (blocks.patterns.rows(blocks.rows(group)) for group in blocks.groups)
    networks = [among(base.classifier, patterns, own) for patterns in members]
    return NetworkGroupFit(base, blocks, own, networks)


def fit_for_tests(base: Calibration, samples: Samples, own: Flags) -> AnyGroupFit:
    """Roughly, and with no item held. Stand-ins of a network are known to follow it."""
    blocks, network = samples.blocks, base.classifier
    if not isinstance(network, Network):
        return fit_groups(base, blocks, own, held=own & False, tol=TOLERANCE)
    members = (blocks.patterns.rows(blocks.rows(g)) for g in blocks.groups[samples.first_real :])
    networks = [among(network, patterns, own, rough=True) for patterns in members]
    return NetworkGroupFit(base, blocks, own, [network] * samples.first_real + networks)


def as_tested(calibration: Calibration) -> Calibration:
    """With the cells that the tests of the items compare, each with its mean over the nodes.

    Where the flexible model mixes its three simple rules, the number of attributes nearly decides.
    """
    classifier, cells = calibration.classifier, calibration.cells
    if isinstance(classifier, Network):
        merged = classifier.changed(chances=cells[:, None], node_weights=np.ones(1))
        layout, places = calibration.layout.by_count(MOST_IN_CELLS)
        return _Coarse(layout, calibration.settings, merged, places=places)
    return Calibration.from_cells(
        calibration.layout, calibration.settings, cells, calibration.shares
    )
