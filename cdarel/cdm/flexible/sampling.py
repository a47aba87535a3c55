"""Sampling the posterior: several chains, run until they agree, and pooled."""

from dataclasses import replace
from itertools import product

import numpy as np

from cdarel.cdm.classifier import Classifier
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.chain import Observed, Runner, latent_for
from cdarel.cdm.flexible.chain_kernels import DOUBTING, SAMPLING, SETTLING, WARMING
from cdarel.cdm.flexible.classifiers import mean_classifier
from cdarel.cdm.flexible.mixing import Mixing, mixing_of
from cdarel.cdm.flexible.posterior import CHAINS, Posterior
from cdarel.cdm.flexible.state_kernels import (
    DINA,
    DINO,
    GENERAL,
    RESIDUAL,
    ROOT_SOFTNESS,
)
from cdarel.cdm.flexible.world import World
from cdarel.cdm.layout import Layout
from cdarel.engine.likelihood import expected_counts
from cdarel.support.parallel import generator, in_threads, job_count
from cdarel.support.typing import Floats

# One chain starts at each root of the softness. Steps shrink with the root of the number of
# answers, so beyond the square of the reach the starts do too, down to the least root.
_FIRST_ROOTS, _REACH, _LEAST_ROOT = np.array([0.2, 0.55, 0.3, 0.45]), 70, 0.08
# Either can pass for the other at first, so the sharper chains start with no residual ability.
_FIRST_RESIDUALS = (0.0, 0.25, 0.0, 0.25)
_PILOT_SWEEPS, _SHARE_STEPS, _SETTLING_SWEEPS, _WARMING_SWEEPS = 20, 20, 2, 30
_USUAL_GUESS, _RATE_RANGE, _FAR_FROM_HALF, _LEAD_PER_ITEM = 0.25, (0.07, 0.93), 0.25, 1.0
_DRAWS, _DISCARDED = 20, 4
# The sweeps between draws, at first: for plain answers, and for those that show partial skills or
# a residual ability. The softness may then still be climbing, too slowly for a short chain to tell.
_LEAST_SPACING, _WARY_SPACING = 4, 16
_SIZEABLE_ROOT, _SIZEABLE_RESIDUAL = 0.16, 0.2
# The later half alone is kept if its error is under this share of the whole run's.
_ARRIVED_LATE = 0.7
# Cheap sweeps start twice as far apart. Beyond a costly one, the most sweeps fall in proportion.
_CHEAP_SWEEP, _COSTLY_SWEEP = 17_000, 34_000
# Side chains: the sweeps that may show the Q-matrix sound, and those between two draws.
_PROBING_SWEEPS, _DOUBTING_SPACING = 16, 8
# Their sweeps before the draws: so many in all, within these limits for each.
_DOUBTING_SWEEPS, _DOUBTING_RANGE = 1280, (32, 160)
# The chains see this many answers, within these limits on the examinees. More would hardly narrow
# an interval.
_JUDGED_ANSWERS, _JUDGED_EXAMINEES = 300_000, (1000, 4000)
_STREAM = 500

Draw = tuple[World, Floats]  # with the examinees' skills and abilities in it


def sample_posterior(
    layout: Layout, data: Data, max_sweeps: int, seed: int, threads: int | None = None
) -> Posterior:
    """Of the layout, only the Q-matrix and the permitted profiles matter."""
    examinees = int(np.clip(_JUDGED_ANSWERS // layout.steps, *_JUDGED_EXAMINEES))
    observed, jobs = Observed.of(data, examinees), job_count(threads)
    cost = observed.cost(layout)
    affordable = max(max_sweeps * _COSTLY_SWEEP // cost, _DRAWS * _WARY_SPACING)
    widest = max(min(max_sweeps, affordable) // _DRAWS, 1)
    spacing = min(_LEAST_SPACING * (2 if cost <= _CHEAP_SWEEP else 1), widest)

    def advance(runner: Runner) -> list[Draw]:
        return [(world, runner.latent()) for world in runner.worlds(SAMPLING, spacing, _DRAWS)]

    runners = start_chains(layout, observed, seed, jobs)
    whole = list(in_threads(advance, runners, jobs))
    kept, mixing = _kept(whole, observed)
    while 2 * spacing <= widest and not (
        mixing.precise and (spacing >= _WARY_SPACING or _are_plain(kept, observed))
    ):
        later = list(in_threads(advance, runners, jobs))
        whole = [(old + new)[1::2] for old, new in zip(whole, later, strict=True)]
        spacing *= 2
        kept, mixing = _kept(whole, observed)
        late, late_mixing = _kept(later, observed)
        if late_mixing.error < _ARRIVED_LATE * mixing.error:
            kept, mixing = late, late_mixing
    trusting = [world for world, _ in kept]
    worlds = _doubting(layout, observed, kept, spacing, seed, jobs) or trusting
    return Posterior(layout, worlds, trusting, mixing)


def _kept(chains: list[list[Draw]], observed: Observed) -> tuple[list[Draw], Mixing]:
    chains = [chain[_DISCARDED:] for chain in chains]
    latents = [[latent for _, latent in chain] for chain in chains]
    mixing = mixing_of(latents, observed.weights)
    return [draw for chain in chains for draw in chain], mixing


def _first_roots(observed: Observed) -> Floats:
    return np.maximum(_FIRST_ROOTS * min(_REACH / observed.answered**0.5, 1), _LEAST_ROOT)


def _are_plain(draws: list[Draw], observed: Observed) -> bool:
    """Whether skills have become sharper than at the start, and the residual ability is slight."""
    root, residual = np.mean([w.scalars[[ROOT_SOFTNESS, RESIDUAL]] for w, _ in draws], axis=0)
    sharp = root < min(_SIZEABLE_ROOT, _first_roots(observed).mean())
    return sharp and residual < _SIZEABLE_RESIDUAL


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
        settling = int(np.clip(_DOUBTING_SWEEPS // len(runners), *_DOUBTING_RANGE))
        runner.run(DOUBTING, settling - _PROBING_SWEEPS)
        return list(runner.worlds(DOUBTING, gap, max(every, 2)))

    runners = list(in_threads(probe, range(every - 1, len(draws), every), jobs))
    if all((runner.world().needs == layout.needs).all() for runner in runners):
        return []
    return [world for chain in in_threads(side_chain, runners, jobs) for world in chain]


def start_chains(layout: Layout, observed: Observed, seed: int, jobs: int) -> list[Runner]:
    """From the simple rule that fits best, so that attributes begin with their plain meaning.

    From arbitrary starts, some chains stay for good in a reading where the residual ability has
    taken over the attributes' work.
    """

    starts = list(enumerate(product(_first_rates(observed), (DINA, DINO, GENERAL))))
    pilots = in_threads(
        lambda start: _pilot(layout, observed, *start[1], generator(seed, _STREAM + 2, start[0])),
        starts, jobs,
    )  # fmt: skip
    _, world, latent = max(pilots, key=lambda run: run[0])

    def start(number: int) -> Runner:
        scalars, rng = world.scalars.copy(), generator(seed, _STREAM, number)
        scalars[ROOT_SOFTNESS] = _first_roots(observed)[number]
        scalars[RESIDUAL] = _FIRST_RESIDUALS[number]
        runner = Runner(layout, observed, replace(world, scalars=scalars), latent, rng)
        runner.run(SETTLING, _SETTLING_SWEEPS)
        runner.run(WARMING, _WARMING_SWEEPS)
        return runner

    return list(in_threads(start, range(CHAINS), jobs))


def _first_rates(observed: Observed) -> list[float]:
    """Of mastery: a half, and what the scores suggest if they are very low or very high.

    From a half, a pilot on a pre-test settles where the items tell hardly anything.
    """
    right = np.count_nonzero(observed.answers > 0, axis=0) @ observed.weights / observed.answered
    rate = float(np.clip((right - _USUAL_GUESS) / (1 - 2 * _USUAL_GUESS), *_RATE_RANGE))
    return [0.5, rate] if abs(rate - 0.5) > _FAR_FROM_HALF else [0.5]


def _pilot(
    layout: Layout, observed: Observed, mastered: float, rule: int, rng: np.random.Generator
) -> tuple[float, World, Floats]:
    """A short run with one rule, sharp skills and no residual ability, and its log-likelihood."""

    def settled(runner: Runner) -> tuple[World, Floats, Classifier]:
        runner.run(SETTLING, _PILOT_SWEEPS)
        world = runner.world()
        return world, runner.latent(), mean_classifier(layout, [world], nodes=False)

    space = layout.space
    world, latent, classifier = settled(Runner.from_scores(layout, observed, rule, mastered, rng))
    if space.is_listed and space.count < 2**space.width:
        # Skill by skill, examinees would take too long to cross a hierarchy. EM places them anew.
        for _ in range(_SHARE_STEPS):
            counts = expected_counts(observed.patterns, classifier.table)[0].classes[: space.count]
            classifier = classifier.with_shares(counts / counts.sum())
        masks = classifier.draw_profiles(observed.patterns, rng)
        latent = latent_for(observed, world, masks, rng)
        world, latent, classifier = settled(Runner(layout, observed, world, latent, rng))
    # Where the answers hardly choose, the reading that the scores suggest is the sensible one.
    lead = _LEAD_PER_ITEM * layout.steps * (mastered != 0.5)
    return classifier.loglik(observed.patterns) + lead, world, latent
