"""Starting a chain of the judge's sampler, and running it."""

import math
from collections.abc import Iterator
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cdarel.cdm.calibration import RULE_NAMES
from cdarel.cdm.data import Data
from cdarel.cdm.flexible import state_kernels as state
from cdarel.cdm.flexible.chain_kernels import PLACING, sweep
from cdarel.cdm.flexible.population_kernels import NODES
from cdarel.cdm.flexible.prior import PRIOR
from cdarel.cdm.flexible.world import World, degrees_of
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import to_masks
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Floats, Integers

_LANES = 64
_LEAST_NOISE = 2**13
# One compiled call visits about this many answers, so that Ctrl-C is heard in time.
_ANSWERS_PER_CALL = 3 * 10**7
# Drawing a profile's share, and the rest of a sweep, take as long as visiting this many answers.
_ANSWERS_PER_PROFILE, _OVERHEAD = 20, 8000


class Observed(NamedTuple):
    """The examinees whom a chain sees, one to a row."""

    patterns: Patterns
    answers: Integers  # items × examinees, padded to whole vectors
    weights: Floats  # padded with 0; they sum to Kish's effective sample size
    answered: float  # the number of answers, by weight

    @staticmethod
    def of(data: Data, most: int) -> "Observed":
        """Beyond `most` examinees, evenly spaced ones by weight in the canonical order."""
        sample, effective = data.sample, data.size**2 / math.fsum(data.squares)
        if data.size > most:
            edges = sample.totals[data.canonical_rows].cumsum()
            rows = data.canonical_rows[
                edges.searchsorted((np.arange(most) + 0.5) / most * edges[-1])
            ]
            weights = np.full(most, min(effective / most, 1.0))
        else:
            rows = data.examinee_rows
            weights = np.ones(data.size) if sample.weights is None else sample.weights[rows]
            weights = weights * effective / data.size
        patterns, padding = data.patterns.rows(data.row_of[rows]), -len(rows) % _LANES
        answers = np.full((patterns.items, len(rows) + padding), -1, np.int8)
        answers[:, : len(rows)] = patterns.answers().T
        padded = np.pad(weights, (0, padding))
        answered = float(np.count_nonzero(answers >= 0, axis=0) @ padded)
        return Observed(patterns._replace(weights=weights), answers, padded, answered)

    def cost(self, layout: Layout) -> int:
        """Of one sweep, in answers visited."""
        return self.answers.size + _ANSWERS_PER_PROFILE * len(layout.space.profiles) + _OVERHEAD


class Runner:
    """A chain with its random stream. It starts in a world, with `latent` as in `Examinees`."""

    def __init__(
        self, layout: Layout, observed: Observed, world: World, latent: Floats,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.sweeps_per_call = max(_ANSWERS_PER_CALL // observed.cost(layout), 1)
        # A last row holds proposals.
        seeds = np.vstack([world.seeds, world.seeds[:1]])
        items = state.Items(
            observed.answers, layout.needs, layout.needs.copy(), world.rules.copy(),
            np.array([world.logits] * 2), seeds, np.zeros(seeds.shape, np.float32),
            np.full(len(RULE_NAMES), 0.25),
        )  # fmt: skip
        population = state.Population(
            world.profiles, layout.space.prerequisites, world.centres.copy(), world.loadings.copy(),
            world.shares.copy(),
            np.append(np.ones(len(world.shares), np.float32), np.float32(0)),
            np.empty(len(world.shares)), np.empty(len(world.shares)),
            np.empty((2 * len(world.centres) + 1, len(NODES))),
        )  # fmt: skip
        examinees = _examinees(observed, world, latent)
        headings = rng.integers(2, size=2 + 2 * len(world.centres)) * 2.0 - 1
        scalars = world.scalars.copy()
        self.chain = state.Chain(items, examinees, population, scalars, headings, PRIOR)
        self.arguments = (observed.weights.sum(), observed.answered, rng)
        self.run(PLACING, 2)

    @staticmethod
    def from_scores(
        layout: Layout, observed: Observed, rule: int, mastered: float, rng: np.random.Generator
    ) -> "Runner":
        """With one rule, no residual ability, and sharp skills of which a share is `mastered`."""
        right, given = observed.answers > 0, observed.answers >= 0
        rates = (np.einsum("ji,i->j", right, observed.weights) + 1) / (
            np.einsum("ji,i->j", given, observed.weights) + 2
        )
        count, profiles = len(observed.patterns.codes), layout.space.profiles
        scores = (right.sum(axis=0) - np.einsum("j,ji->i", rates, given))[:count]
        # Those with higher scores start with more attributes.
        ranks = (scores + rng.random(count)).argsort().argsort() / count
        odds = mastered / (1 - mastered)
        ranks = ranks ** (1 / odds) if odds < 1 else 1 - (1 - ranks) ** odds
        if len(profiles):
            by_size = np.lexsort((rng.random(len(profiles)), np.bitwise_count(profiles)))
            masks = profiles[by_size[(ranks * (len(profiles) - 1e-9)).astype(int)]]
        else:
            masks = to_masks(rng.random((count, layout.space.width)) < ranks[:, None])
        world = _first_world(layout, rates, rule, mastered)
        return Runner(layout, observed, world, latent_for(observed, world, masks, rng), rng)

    def run(self, stage: int, sweeps: int) -> None:
        for done in range(0, sweeps, self.sweeps_per_call):
            count = min(self.sweeps_per_call, sweeps - done)
            sweep(self.chain, stage, count, *self.arguments)
            checkpoint(count)

    def worlds(self, stage: int, spacing: int, count: int) -> Iterator[World]:
        """So many, each after `spacing` further sweeps."""
        for _ in range(count):
            self.run(stage, spacing)
            yield self.world()

    def latent(self) -> Floats:
        return self.chain.examinees.latent[state.NOW].copy()

    def world(self) -> World:
        items, _, population, scalars, *_ = self.chain
        return World(
            population.profiles, population.shares / population.shares.sum(), items.needs.copy(),
            items.rules.copy(), items.logits[state.NOW].copy(), items.seeds[:-1].copy(),
            items.terms[:-1].copy(), population.centres.copy(), population.loadings.copy(),
            scalars.copy(),
        )  # fmt: skip


def _first_world(layout: Layout, rates: Floats, rule: int, mastered: float) -> World:
    profiles, skills, scalars = layout.space.profiles, layout.space.width, np.zeros(state.SCALARS)
    scalars[[state.LEVEL_SPREAD, state.GAP, state.GAP_SPREAD]] = 1, PRIOR.gap, 1
    scalars[[state.LOADING, state.CONCENTRATION]] = PRIOR.loading, PRIOR.concentration
    logits = np.log(rates / (1 - rates)).clip(-4, 4)[:, None]
    logits = logits + np.array([-mastered, 1 - mastered]) * PRIOR.gap
    scalars[state.CENTRE] = NormalDist().inv_cdf(mastered)
    # An item has two terms more than attributes, and a doubted row may gain two attributes.
    seeds = np.zeros((layout.steps, max(8, int(np.bitwise_count(layout.needs).max()) + 4)))
    return World(
        profiles, np.ones(len(profiles)), layout.needs, np.full(layout.steps, rule),
        logits, seeds, seeds, np.full(skills, scalars[state.CENTRE]),
        np.full(skills, np.tanh(PRIOR.loading)), scalars,
    )  # fmt: skip


def latent_for(
    observed: Observed, world: World, masks: Integers, rng: np.random.Generator
) -> Floats:
    """Skills and abilities for examinees with these profiles."""
    skills = world.draw_skills(np.resize(masks, len(observed.weights)), rng)
    return np.vstack([skills, skills.mean(axis=0), rng.standard_normal(skills.shape[1])])


def _examinees(observed: Observed, world: World, latent: Floats) -> state.Examinees:
    count, skills = latent.shape[1], latent[: state.GENERAL_ROW]
    effects = np.zeros((2, *latent.shape), np.float32)
    effects[:, : len(skills)] = degrees_of(skills, world.softness)
    effects[:, state.RESIDUAL_ROW] = np.exp(world.residual * latent[state.RESIDUAL_ROW])
    return state.Examinees(
        observed.weights.astype(np.float32), np.array([latent, latent], np.float32), effects,
        np.array([to_masks(skills.T > 0)] * 2), np.ones((2, count), np.float32),
        np.empty((4, count), np.float32), _noise(count),
    )  # fmt: skip


@lru_cache(maxsize=1)
def _noise(count: int) -> Floats:
    """Even quantiles in a random order, as a ring, so that each is in equally many windows.

    Where the answers say little, a mean of 0.002 in the noise would carry a chain far off.
    """
    from scipy.special import ndtri  # slow to import

    size, rng = _LEAST_NOISE + 8 * count, np.random.default_rng(0)
    uniforms = (np.arange(size) + 0.5) / size
    pool = rng.permuted(np.array([ndtri(uniforms), uniforms], np.float32), axis=1)
    return pool.take(np.arange(size + count), axis=1, mode="wrap")
