"""The judge's posterior, as the worlds that several chains drew."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cdarel.cdm.classifier import Classifier
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.chain import Observed
from cdarel.cdm.flexible.classifiers import mean_classifier
from cdarel.cdm.flexible.mixing import Mixing
from cdarel.cdm.flexible.state_kernels import (
    DINA,
)
from cdarel.cdm.flexible.world import World
from cdarel.cdm.layout import Layout
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import worlds_among
from cdarel.support.parallel import generator

CHAINS = 4
_MOSTLY = 0.75
_SHARE_SWEEPS, _DISCARDED = 3, 4
_STREAM = 501


@dataclass(frozen=True, eq=False)
class Posterior:
    """Worlds are listed chain by chain."""

    layout: Layout
    worlds: Sequence[World]  # the Q-matrix's entries may be wrong in them
    trusting: Sequence[World]  # these take the Q-matrix as it stands
    mixing: Mixing

    @cached_property
    def classifier(self) -> Classifier:
        """The posterior mean table and shares."""
        return mean_classifier(self.layout, self.trusting)

    @cached_property
    def doubts(self) -> dict[int, int]:
        """By place of a step whose row most worlds change, some in every chain: a likelier row."""
        needs = np.array([world.needs for world in self.worlds])
        wrong = (needs != self.layout.needs).reshape(CHAINS, -1, self.layout.steps).mean(axis=1)
        doubts = {}
        for step in np.flatnonzero(
            (wrong.mean(axis=0) >= _MOSTLY) & (wrong.min(axis=0) > 0)
        ).tolist():
            own = needs[:, step]
            rows, counts = np.unique(own[own != self.layout.needs[step]], return_counts=True)
            # Where attributes nearly always go together, a row wanders with no better one found.
            if 3 * counts.max() > counts.sum():
                doubts[step] = int(rows[counts.argmax()])
        # Where rules vary, an attribute may matter little to an item and the row still be sound.
        several = np.bitwise_count(self.layout.needs) > 1
        conjunctive = [world.rules[several] == DINA for world in self.worlds]
        lacking = any(row & ~self.layout.needs[step] for step, row in doubts.items())
        return doubts if lacking or np.sum(conjunctive) > _MOSTLY * np.size(conjunctive) else {}

    def with_shares_of(self, data: Data, seed: int) -> "Posterior":
        """The same items, with the shares of other examinees of the test, such as one group."""
        patterns = Observed.of(data, self.mixing.examinees).patterns
        rng, shares, worlds = generator(seed, _STREAM), self.worlds[0].shares, []
        if isinstance(self.classifier, Network):
            return replace(self, worlds=worlds_among(self.classifier, self.worlds, patterns, rng))
        # A Gibbs sampler that passes through the worlds, after a first few for nothing.
        for world in [*self.worlds[:_DISCARDED], *self.worlds]:
            classifier = mean_classifier(self.layout, [world])
            prior = (self.layout.space.width + 1) * world.shares + 1e-9
            for _ in range(_SHARE_SWEEPS):
                masks = classifier.with_shares(shares).draw_profiles(patterns, rng)
                places = world.profiles.searchsorted(masks)
                shares = rng.dirichlet(prior + np.bincount(places, patterns.weights, len(prior)))
                shares = (1 - 1e-6) * shares + 1e-6 * world.shares
            worlds.append(replace(world, shares=shares))
        return replace(self, worlds=worlds[_DISCARDED:])
