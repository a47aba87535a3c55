"""A network on other examinees, such as one group or a new cohort: their population, by EM."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.flexible.population_kernels import MOST_LOADING
from cdarel.cdm.flexible.world import World
from cdarel.cdm.unlisted.block import POINT_WEIGHTS, POINTS
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats

# The network's own values count as so many examinees: for a rate or a chance, and for a loading,
# which a few examinees would otherwise make steep enough to flatter their diagnoses.
_PULL, _LOADING_PULL = 2.0, 200.0
# EM stops when no centre, loading or chance moves by this much, or after so many rounds. The tests
# of the items correct for a rough fit.
_SETTLED, _ROUGHLY_SETTLED, _MOST_ROUNDS = 0.001, 0.015, 20
# Each step of EM falls short, so it is lengthened. Below 2, that cannot make it diverge.
_STRIDE = 1.5
# The standard error of a centre, times the root of the sample's size, beside that of the ability.
_ERROR_OF_ONE = 1.2


class _Sums(NamedTuple):
    """Weighted, over the examinees."""

    points: Floats  # by point of the general ability
    held: Floats  # bits × points
    cells: Floats  # (answers, the right ones, the right ones expected) × cells
    loglik: float


def among(
    network: Network, patterns: Patterns, own: Flags | None = None, rough: bool = False
) -> Network:
    """With these examinees' centres and loadings, and their own chances on the `own` steps."""
    own = np.zeros(len(network.parameters.needs), bool) if own is None else own
    found, free = network, own.repeat(np.diff(network.cell_starts))
    for _ in range(_MOST_ROUNDS if len(patterns.codes) else 0):
        checkpoint(1)
        sums, before = expected_sums(found, patterns, bool(free.any())), found.parameters
        centres, loadings = _next_population(network, found, sums)
        chances = _next_chances(network, found, sums, free)
        found = network.changed(centres=centres, loadings=loadings, chances=chances)
        moves = centres - before.centres, loadings - before.loadings, chances - before.chances
        if max(np.abs(move).max() for move in moves) < (_ROUGHLY_SETTLED if rough else _SETTLED):
            break
    return found


def _next_population(first: Network, now: Network, sums: _Sums) -> tuple[Floats, Floats]:
    from scipy.special import ndtri  # slow to import

    size, loadings = sums.points.sum(), now.parameters.loadings
    rates = (sums.held.sum(axis=1) + _PULL * first.rates) / (size + _PULL)
    centres = now.parameters.centres + _STRIDE * (ndtri(rates) - ndtri(now.rates))
    seen = _loadings(sums.points / size, sums.held / size)
    implied = _loadings(POINT_WEIGHTS, now.rates_by_point * POINT_WEIGHTS)
    turn = size * (seen - implied) + _LOADING_PULL * (first.parameters.loadings - loadings)
    return centres, (loadings + turn / (size + _LOADING_PULL)).clip(-MOST_LOADING, MOST_LOADING)


def _next_chances(first: Network, now: Network, sums: _Sums, free: Flags) -> Floats:
    """A `free` cell moves by the same number of logits at every node."""
    from scipy.special import expit, logit

    (answers, right, expected), chances = sums.cells, now.parameters.chances
    mean, usual = chances @ now.node_weights, first.parameters.chances @ now.node_weights
    wanted = (right - expected + answers * mean + _PULL * usual) / (answers + _PULL)
    steps = _STRIDE * (logit(wanted.clip(1e-3, 1 - 1e-3)) - logit(mean))
    return np.where(free[:, None], expit(logit(chances) + steps[:, None]), chances)


def worlds_among(
    network: Network, worlds: Sequence[World], patterns: Patterns, rng: np.random.Generator
) -> list[World]:
    """Moved as their mean `network` moves to these examinees, with the error that so few leave."""
    old, new, moved = network.parameters, among(network, patterns).parameters, []
    spread = _ERROR_OF_ONE / np.sqrt(patterns.weights.sum() + _PULL)
    for world in worlds:
        errors = rng.standard_normal() * new.loadings + rng.standard_normal(len(new.loadings))
        centres = world.centres + new.centres - old.centres + spread * errors
        loadings = (world.loadings + new.loadings - old.loadings).clip(-MOST_LOADING, MOST_LOADING)
        moved.append(replace(world, centres=centres, loadings=loadings))
    return moved


def expected_sums(network: Network, patterns: Patterns, of_cells: bool) -> _Sums:
    points, held = np.zeros(len(POINTS)), np.zeros(network.rates_by_point.shape)
    cells = np.zeros((3, network.cell_starts[-1]))
    loglik = 0.0
    for block in network.blocks(patterns):
        weights = patterns.weights[block.rows]
        loglik += block.logliks @ weights
        block.count(weights, points, held, cells if of_cells else cells[:0])
    return _Sums(points, held, cells, loglik)


def _loadings(points: Floats, held: Floats) -> Floats:
    """A bit's covariance with the standardised ability is its loading times φ(its centre)."""
    from scipy.special import ndtri

    centred = POINTS - points @ POINTS
    densities = np.exp(-(ndtri(held.sum(axis=1).clip(0.01, 0.99)) ** 2) / 2) / np.sqrt(2 * np.pi)
    return held @ centred / np.sqrt(points @ centred**2) / densities
