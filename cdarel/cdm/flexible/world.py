"""One draw from the judge's posterior: a world that could have given the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cdarel.cdm.flexible.answer_kernels import MOST_IN_CELLS, fill_success
from cdarel.cdm.flexible.population_kernels import NODE_WEIGHTS, NODES
from cdarel.cdm.flexible.state_kernels import DINA, RESIDUAL, ROOT_SOFTNESS
from cdarel.cdm.profiles import to_bits, to_masks
from cdarel.engine.draw import draw_classes
from cdarel.support.typing import Floats, Integers

# A classifier's nodes of ability: a binomial, which has a normal's mean and variance.
_ABILITIES = np.arange(-2.0, 3.0)
_SIXTEENTHS = np.array([1, 4, 6, 4, 1])
ABILITY_WEIGHTS = _SIXTEENTHS / 16
_QUANTILES = (np.arange(16) + 0.5) / 16
_NODE_OF_QUANTILE = np.repeat(np.eye(5) / _SIXTEENTHS, _SIXTEENTHS, axis=0)
# Below this softness, fewer than 1 in 100 examinees hold a given skill in part.
_SHARP = 0.004


@dataclass(frozen=True, eq=False)
class World:
    """Items and profiles are in the layout's order, and a skill is a bit of a mask.

    Where the profiles are too many to list, there are none, and no shares.
    """

    profiles: Integers
    shares: Floats
    needs: Integers
    rules: Integers
    logits: Floats
    seeds: Floats
    terms: Floats
    centres: Floats
    loadings: Floats
    scalars: Floats  # as in `Chain`

    @property
    def softness(self) -> float:
        return self.scalars[ROOT_SOFTNESS] ** 2

    @property
    def residual(self) -> float:
        return self.scalars[RESIDUAL]

    @property
    def rates(self) -> Floats:
        """By skill: the share who hold it."""
        from scipy.special import ndtr  # slow to import

        if not len(self.profiles):
            return ndtr(self.centres)
        return self.shares @ to_bits(self.profiles, np.arange(len(self.centres)))

    def examinees(
        self, count: int, rng: np.random.Generator, places: Integers | None = None
    ) -> tuple[Integers, Floats]:
        """New examinees: their true masks, and items × examinees chances of a right answer.

        Their profiles are drawn from the shares, unless their `places` among those are given.
        """
        if not len(self.profiles):
            general, own = rng.standard_normal(count), np.sqrt(1 - self.loadings**2)[:, None]
            skills = self.centres[:, None] + self.loadings[:, None] * general
            skills += own * rng.standard_normal(skills.shape, np.float32)
            degrees = degrees_of(skills, self.softness)
            return to_masks(skills.T > 0), self.success(degrees, rng.standard_normal(count))
        places = draw_classes(self.shares, count, rng) if places is None else places
        masks = self.profiles[places]
        if self.softness > _SHARP:
            degrees = degrees_of(self.draw_skills(masks, rng), self.softness)
        else:
            degrees = to_bits(masks, np.arange(len(self.centres))).T
        return masks, self.success(degrees, rng.standard_normal(count))

    def draw_skills(self, masks: Integers, rng: np.random.Generator) -> Floats:
        """Skills × examinees, on the sides of 0 that their profiles give."""
        from scipy.special import ndtr, ndtri  # slow to import

        own, every = np.sqrt(1 - self.loadings**2)[:, None], np.arange(len(self.centres))
        means = (self.centres[:, None] + self.loadings[:, None] * NODES) / own
        sides = np.maximum(ndtr(np.array([-means, means])), 1e-15)
        distinct, which = np.unique(masks, return_inverse=True)
        bits = to_bits(distinct, every)
        logs = bits @ np.log(sides[1]) + (1 - bits) @ np.log(sides[0])
        edges = (np.exp(logs - logs.max(axis=1, keepdims=True)) * NODE_WEIGHTS).cumsum(axis=1)
        edges = edges / edges[:, -1:] + np.arange(len(edges))[:, None]
        nodes = edges.ravel().searchsorted(which + rng.random(len(which)), "right") % len(NODES)
        held = bits[which].T
        tails = ndtri(sides[held, every[:, None], nodes] * rng.uniform(1e-9, 1, held.shape))
        signs = 2 * held - 1
        return own * signs * np.maximum(signs * means[:, nodes] - tails, 1e-6)

    def success(self, degrees: Floats, abilities: Floats) -> Floats:
        """Items × examinees, given skills × examinees degrees of mastery."""
        effects = np.zeros((len(degrees) + 2, len(abilities)), np.float32)
        effects[:-2], effects[-1] = degrees, np.exp(self.residual * abilities)
        success = np.empty((len(self.needs), len(abilities)))
        work = np.empty((2, len(abilities)), np.float32)
        fill_success(self.needs, self.logits, self.terms, effects, work, success)
        return success

    def with_items(self, needs: Integers, guess: Floats, slip: Floats) -> "World":
        """With DINA items added, on which partial skills and the residual ability tell too."""
        chances, counts = np.c_[guess, 1 - slip].clip(1e-4, 1 - 1e-4), np.bitwise_count(needs)
        wider = max(int(counts.max()) + 2 - self.terms.shape[1], 0)
        terms = np.pad(self.terms, ((0, len(needs)), (0, wider)))
        for row, count in enumerate(counts.tolist(), len(self.needs)):
            terms[row, 2**count - 1 if count <= MOST_IN_CELLS else DINA] = 1
        logits = np.vstack([self.logits, np.log(chances / (1 - chances))])
        return replace(self, needs=np.r_[self.needs, needs], logits=logits, terms=terms)


def mean_success(worlds: Sequence[World], masks: Integers) -> Floats:
    """Items × ability nodes × masks: the chance of a right answer, over skills and worlds."""
    from scipy.special import ndtr, ndtri

    centres = np.array([world.centres for world in worlds])[..., None]
    loadings = np.array([world.loadings for world in worlds])[..., None]
    softness = np.array([world.softness for world in worlds])[:, None, None]
    below = ndtr(-centres)
    quantiles = np.array([below * _QUANTILES, below + (1 - below) * _QUANTILES])
    by_node = degrees_of(ndtri(quantiles) + centres, softness) @ _NODE_OF_QUANTILE
    # Only the part of a skill that all skills share moves with the node.
    mean = (by_node @ ABILITY_WEIGHTS)[..., None]
    lacking, holding = (mean + (by_node - mean) * loadings**2)[..., None]
    held = to_bits(masks, np.arange(centres.shape[1])).T[:, None] > 0
    abilities = _ABILITIES.repeat(len(masks))
    total = np.zeros((len(worlds[0].needs), len(abilities)))
    for world, low, high in zip(worlds, lacking, holding, strict=True):
        total += world.success(np.where(held, high, low).reshape(len(held), -1), abilities)
    return total.reshape(len(total), -1, len(masks)) / len(worlds)


def degrees_of(skills: Floats, softness: Floats | float) -> Floats:
    return (1 + np.tanh(skills / (2 * np.maximum(softness, 1e-9)))) / 2
