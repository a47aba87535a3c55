"""Several groups under a model that lists no profiles: each has its own centres and loadings."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.groups.estimator import Blocks, GroupFit, fit_groups
from cdarel.cdm.unlisted.cells import cell_beliefs, cell_shares
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import among
from cdarel.engine.patterns import Patterns
from cdarel.support.typing import Flags, Floats


@dataclass(frozen=True, eq=False)
class NetworkGroupFit:
    """As `GroupFit`. The common items keep the base's chances."""

    base: Calibration
    blocks: Blocks
    own: Flags
    networks: list[Network]

    @cached_property
    def cells(self) -> Floats:
        return np.array([own.parameters.chances @ own.node_weights for own in self.networks])

    @property
    def rates(self) -> Floats:
        return np.array([network.rates for network in self.networks])

    @property
    def cell_shares(self) -> Floats:
        return np.array(list(map(cell_shares, self.networks)))

    def own_classifier(self, group: int) -> Network:
        return self.networks[group]

    def pooled_classifier(self, group: int) -> Network:
        assert isinstance(self.base.classifier, Network)
        return self.base.classifier.changed(chances=self.networks[group].parameters.chances)

    def memberships(self, group: int, patterns: Patterns) -> Floats:
        beliefs = cell_beliefs(self.networks[group], patterns)
        return np.hstack([np.vstack([own.posterior, own.block.mastery.T]) for own in beliefs])


AnyGroupFit = GroupFit | NetworkGroupFit


def fit_any_groups(
    base: Calibration, blocks: Blocks, own: Flags | None = None, held: Flags | None = None,
    tol: float | None = None,
) -> AnyGroupFit:  # fmt: skip
    """As `fit_groups`, for either kind of model."""
    if not isinstance(base.classifier, Network):
        return fit_groups(base, blocks, own, held=held, tol=tol)
    own = np.zeros(base.layout.steps, bool) if own is None else own
    members = (blocks.patterns.rows(blocks.rows(group)) for group in blocks.groups)
    return NetworkGroupFit(
        base, blocks, own, [among(base.classifier, each, own) for each in members]
    )


def without_nodes(calibration: Calibration) -> Calibration:
    """With each cell's mean chance, which is what the tests of the items compare."""
    classifier, cells = calibration.classifier, calibration.cells
    if isinstance(classifier, Network):
        merged = classifier.changed(chances=cells[:, None], node_weights=np.ones(1))
        return replace(calibration, classifier=merged)
    return Calibration.from_cells(
        calibration.layout, calibration.settings, cells, calibration.shares
    )
