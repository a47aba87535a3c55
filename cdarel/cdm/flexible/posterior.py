"""The flexible model's posterior: several chains, run until they agree, and pooled."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import MOST_NODE_CELLS, Classes, Classifier
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.chain import Observed, Runner
from cdarel.cdm.flexible.chain_kernels import DOUBTING, SAMPLING, SETTLING, WARMING
from cdarel.cdm.flexible.mixing import Mixing, mixing_of
from cdarel.cdm.flexible.state_kernels import (
    DINA,
    DINO,
    GENERAL,
    GENERAL_ROW,
    RESIDUAL,
    RESIDUAL_ROW,
    ROOT_SOFTNESS,
)
from cdarel.cdm.flexible.world import ABILITY_WEIGHTS, World, mean_success
from cdarel.cdm.layout import Layout
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import worlds_among
from cdarel.engine.likelihood import expected_counts, make_table
from cdarel.support.parallel import generator, in_threads, job_count
from cdarel.support.typing import Floats

# One chain starts at each root of the softness. Steps shrink with the root of the number of
# answers, so beyond the square of the reach the starts do too.
_FIRST_ROOTS, _REACH = (0.2, 0.55, 0.3, 0.45), 70
_FIRST_RESIDUAL = 0.25
CHAINS = len(_FIRST_ROOTS)
_DRAWS, _DISCARDED = 20, 4
# Side chains: the sweeps that may show the Q-matrix sound, all before the draws, and between two.
_PROBING_SWEEPS, _DOUBTING_SWEEPS, _DOUBTING_SPACING = 8, 32, 8
_SETTLING_SWEEPS, _WARMING_SWEEPS, _LEAST_SPACING = 2, 30, 4
# Cheap sweeps start twice as far apart. Beyond a costly one, the most sweeps fall in proportion.
_CHEAP_SWEEP, _COSTLY_SWEEP = 17_000, 34_000
# A softness above this may still be climbing, too slowly for a short chain to show it.
_SOFT, _SOFT_SPACING = 0.025, 16
_MOSTLY = 0.75
# In logits: the standard deviation of a chance over the nodes.
_LEAST_NODE_SPREAD = 0.15
_SHARE_SWEEPS = 3
_STREAM = 500

Draw = tuple[World, Floats]  # with the examinees' skills and abilities in it


class Effort(NamedTuple):
    sweeps: int  # the most in each chain
    examinees: int  # the most that the chains see


@dataclass(frozen=True, eq=False)
class Posterior:
    """Worlds are listed chain by chain."""

    layout: Layout
    worlds: Sequence[World]  # these judge: the Q-matrix's entries may be wrong in them
    trusting: Sequence[World]  # these calibrate: they take the Q-matrix as it stands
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
            doubts[step] = int(rows[counts.argmax()])
        # Where rules vary, an attribute may matter little to an item and the row still be sound.
        several = np.bitwise_count(self.layout.needs) > 1
        conjunctive = [world.rules[several] == DINA for world in self.worlds]
        lacking = any(row & ~self.layout.needs[step] for step, row in doubts.items())
        return doubts if lacking or np.sum(conjunctive) > _MOSTLY * np.size(conjunctive) else {}

    def draws(self) -> tuple[Floats, Floats]:
        """Worlds × the layout's cells, and worlds × profiles: the chances and the shares."""
        cells = np.array([_by_cell(self.layout, [w]) @ ABILITY_WEIGHTS for w in self.trusting])
        return cells, np.array([world.shares for world in self.trusting])

    def with_shares_of(self, data: Data, seed: int) -> "Posterior":
        """The same items, with the shares of other examinees of the test, such as one group."""
        patterns = Observed.of(data, self.mixing.examinees).patterns
        rng, shares, worlds = generator(seed, _STREAM + 1), self.worlds[0].shares, []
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


def sample_posterior(
    layout: Layout, data: Data, effort: Effort, seed: int, threads: int | None = None
) -> Posterior:
    """Of the layout, only the Q-matrix and the permitted profiles matter."""
    observed, jobs = Observed.of(data, effort.examinees), job_count(threads)
    affordable = max(
        effort.sweeps * _COSTLY_SWEEP // observed.cost(layout), _DRAWS * _LEAST_SPACING
    )
    widest = max(min(effort.sweeps, affordable) // _DRAWS, 1)
    spacing = min(_LEAST_SPACING << (observed.cost(layout) <= _CHEAP_SWEEP), widest)

    def lengthen(number: int) -> None:
        while len(draws[number]) < _DRAWS:
            runners[number].run(SAMPLING, spacing)
            draws[number].append((runners[number].world(), runners[number].latent()))

    runners = start_chains(layout, observed, seed, jobs)
    draws: list[list[Draw]] = [[] for _ in runners]
    while True:
        list(in_threads(lengthen, range(CHAINS), jobs))
        latents = [[latent for _, latent in chain[_DISCARDED:]] for chain in draws]
        mixing = mixing_of(latents, observed.weights, _DRAWS * spacing)
        softness = np.mean([world.softness for chain in draws for world, _ in chain[_DISCARDED:]])
        hasty = softness > _SOFT and spacing < _SOFT_SPACING
        if (mixing.precise and not hasty) or 2 * spacing > widest:
            break
        draws, spacing = [chain[1::2] for chain in draws], 2 * spacing
    kept = [draw for chain in draws for draw in chain[_DISCARDED:]]
    trusting = [world for world, _ in kept]
    worlds = _doubting(layout, observed, kept, spacing, seed, jobs) or trusting
    return Posterior(layout, worlds, trusting, mixing)


def _doubting(
    layout: Layout, observed: Observed, draws: list[Draw], spacing: int, seed: int, jobs: int
) -> list[World]:
    """Worlds from short side chains in which the Q-matrix may change; none if it does not.

    A long one would drift, on real answers, to attributes other than those that the user means.
    """
    gap = min(spacing, _DOUBTING_SPACING)
    # The further apart the draws, the more of them start a side chain.
    every = max((_DRAWS - _DISCARDED) * gap // spacing, 1)

    def probe(number: int) -> Runner:
        runner = Runner(layout, observed, *draws[number], generator(seed, _STREAM + 3, number))
        runner.run(DOUBTING, _PROBING_SWEEPS)
        return runner

    def side_chain(runner: Runner) -> list[World]:
        runner.run(DOUBTING, _DOUBTING_SWEEPS - _PROBING_SWEEPS)
        worlds = []
        for _ in range(max(every, 2)):
            runner.run(DOUBTING, gap)
            worlds.append(runner.world())
        return worlds

    runners = list(in_threads(probe, range(every - 1, len(draws), every), jobs))
    if all((runner.world().needs == layout.needs).all() for runner in runners):
        return []
    return [world for chain in in_threads(side_chain, runners, jobs) for world in chain]


def start_chains(layout: Layout, observed: Observed, seed: int, jobs: int) -> list[Runner]:
    """From the simple rule that fits best, so that attributes begin with their plain meaning.

    From arbitrary starts, some chains stay for good in a reading where the residual ability has
    taken over the attributes' work.
    """

    def pilot(rule: int) -> tuple[float, World, Floats]:
        runner = Runner.pilot(layout, observed, rule, generator(seed, _STREAM + 2, rule))
        world, latent = runner.world(), runner.latent()
        if len(world.profiles):
            table = mean_classifier(layout, [world], nodes=False).table
            return expected_counts(observed.patterns, table)[1], world, latent
        # The likelihood given the skills that were drawn has to do.
        success = world.success(latent[:GENERAL_ROW] > 0, latent[RESIDUAL_ROW])
        logs = np.log(np.where(observed.answers > 0, success, 1 - success))
        return float((logs * (observed.answers >= 0)).sum(axis=0) @ observed.weights), world, latent

    _, world, latent = max(in_threads(pilot, (DINA, DINO, GENERAL), jobs), key=lambda run: run[0])

    def start(number: int) -> Runner:
        scalars, rng = world.scalars.copy(), generator(seed, _STREAM, number)
        scalars[ROOT_SOFTNESS] = _FIRST_ROOTS[number] * min(_REACH / observed.answered**0.5, 1)
        scalars[RESIDUAL] = _FIRST_RESIDUAL
        runner = Runner(layout, observed, replace(world, scalars=scalars), latent, rng)
        runner.run(SETTLING, _SETTLING_SWEEPS)
        runner.run(WARMING, _WARMING_SWEEPS)
        return runner

    return list(in_threads(start, range(CHAINS), jobs))


def mean_classifier(layout: Layout, worlds: Sequence[World], nodes: bool = True) -> Classifier:
    """A class for each profile at each node of ability. Nodes that are alike or too many merge."""
    if not layout.space.is_listed:
        return mean_network(layout, worlds)
    space, needs = layout.space, np.bitwise_or.reduce([world.needs for world in worlds])
    cells = space.profiles & needs[:, None]
    masks = np.unique(np.concatenate([np.unique(row) for row in cells]))
    by_node, weights = mean_success(worlds, masks), ABILITY_WEIGHTS
    by_node[~layout.items.answered] = 0.5
    if not nodes or cells.size * len(weights) > MOST_NODE_CELLS or _alike(by_node.swapaxes(1, 2)):
        by_node, weights = (weights @ by_node)[:, None], np.ones(1)
    success = np.take_along_axis(by_node, masks.searchsorted(cells)[:, None], axis=2)
    shares = np.mean([world.shares for world in worlds], axis=0)
    table = make_table(success.reshape(len(cells), -1), np.outer(weights, shares).ravel())
    return Classifier(Classes.distinct(space), table, len(weights))


def mean_network(layout: Layout, worlds: Sequence[World]) -> Network:
    chances, weights = _by_cell(layout, worlds), ABILITY_WEIGHTS
    chances[~layout.items.answered[layout.cell_items]] = 0.5
    if _alike(chances):
        chances, weights = (chances @ weights)[:, None], np.ones(1)
    centres, loadings = np.mean([(world.centres, world.loadings) for world in worlds], axis=0)
    return Network.of(layout, chances, weights, centres, loadings)


def _alike(chances: Floats) -> bool:
    """Whether the nodes, on the last axis, differ too little to move a diagnosis."""
    logits = np.log(chances / (1 - chances))
    deviations = logits - (logits @ ABILITY_WEIGHTS)[..., None]
    return (deviations**2 @ ABILITY_WEIGHTS).mean() < _LEAST_NODE_SPREAD**2


def _by_cell(layout: Layout, worlds: Sequence[World]) -> Floats:
    """The layout's cells × nodes: the mean chance of a right answer."""
    masks, places = np.unique(layout.cell_masks, return_inverse=True)
    return mean_success(worlds, masks)[layout.cell_items, :, places]
