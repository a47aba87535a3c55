"""A chain's moves on the population: the higher-order structure, and the shares around it."""

import math

import numpy as np
from numpy.random import Generator

from cdarel.cdm.flexible.prior import Prior
from cdarel.cdm.flexible.state_kernels import (
    CENTRE,
    CONCENTRATION,
    GENERAL_ROW,
    LOADING,
    NOW,
    TRIAL,
    Examinees,
    Population,
)
from cdarel.engine.jit import nonallocating
from cdarel.engine.simd import WIDE, load, total, zeros
from cdarel.support.typing import Floats, Integers

NODES = np.linspace(-4, 4, WIDE)
NODE_WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
# Beyond this loading the nodes are too far apart, and single skills hardly move.
MOST_LOADING = 0.97
_STEPS = 4
_LEAST_SLACK = 0.02


@nonallocating
def place_of(profiles: Integers, mask: int) -> int:
    """Past the last profile for one that is not permitted."""
    place, size = 0, len(profiles)
    if profiles[-1] == size - 1:
        return mask
    while size > 1:
        place += size // 2 if profiles[place + size // 2] <= mask else 0
        size -= size // 2
    return place if profiles[place] == mask else len(profiles)


@nonallocating
def draw_mean(
    added: float, count: int, spread: float, mean: float, sd: float, rng: Generator
) -> float:
    """Of normal values with this sum and spread, under a normal prior."""
    precision = count / spread**2 + sd**-2
    centre = (added / spread**2 + mean / sd**2) / precision
    return centre + rng.standard_normal() / math.sqrt(precision)


@nonallocating
def _product(weights: Floats, first: Floats, second: Floats) -> float:
    result = np.float32(0)
    for i in range(len(weights)):
        result += weights[i] * first[i] * second[i]
    return np.float64(result)


@nonallocating
def move_structure(
    examinees: Examinees, population: Population, scalars: Floats, size: float, prior: Prior,
    rng: Generator,
) -> None:  # fmt: skip
    """Regress each skill on the general ability, among those who have its prerequisites.

    The skill's variance is held at 1. The shares follow this structure only by the weight of their
    pseudo-examinees, so the centres' prior must pull that much harder to have its due effect.
    """
    weights, latent, ones = examinees.work[1], examinees.latent[NOW], examinees.work[0]
    masks, everyone = examinees.masks[NOW], size
    general, skills, angles, centres = latent[GENERAL_ROW], len(population.centres), 0.0, 0.0
    pseudo = math.exp(scalars[CONCENTRATION]) * len(population.profiles)
    slack = math.sqrt(max(pseudo / (pseudo + size), _LEAST_SLACK)) if pseudo else 1.0
    centre_spread = slack * prior.centre_spread
    for i in range(len(ones)):
        ones[i] = 1
    for k in range(skills):
        before = population.prerequisites[k]
        for i in range(len(ones)):
            weights[i] = examinees.weights[i] if masks[i] & before == before else 0
        size = _product(weights, ones, ones) if before else everyone
        g, gg = _product(weights, general, ones), _product(weights, general, general)
        s, ss = _product(weights, latent[k], ones), _product(weights, latent[k], latent[k])
        sg, centre = _product(weights, latent[k], general), population.centres[k]
        # The loading walks on Fisher's scale, on which its prior is normal.
        angle, best = math.atanh(population.loadings[k]), -np.inf
        for step in range(_STEPS + 1):
            trial = angle + (step > 0) * 1.5 * rng.standard_normal() / math.sqrt(size + 10)
            loading = math.tanh(trial)
            squares = ss - 2 * centre * s + size * centre**2
            squares += loading * (loading * gg - 2 * sg + 2 * centre * g)
            density = -(size * math.log(1 - loading**2) + squares / (1 - loading**2)) / 2
            density -= ((trial - scalars[LOADING]) / prior.loading_spread) ** 2 / 2
            if abs(loading) < MOST_LOADING and math.log(rng.random()) < density - best:
                angle, best = trial, density
        loading = population.loadings[k] = math.tanh(angle)
        precision = size / (1 - loading**2) + centre_spread**-2
        centre = (s - loading * g) / (1 - loading**2) + scalars[CENTRE] / centre_spread**2
        population.centres[k] = centre / precision + rng.standard_normal() / math.sqrt(precision)
        angles, centres = angles + angle, centres + population.centres[k]
    for place, added, mean, sd, spread in (
        (CENTRE, centres, 0.0, prior.centre_sd, prior.centre_spread),
        (LOADING, angles, prior.loading, prior.loading_sd, prior.loading_spread),
    ):
        scalars[place] = draw_mean(added, skills, spread, mean, sd, rng)


@nonallocating
def fill_smooth(population: Population) -> float:
    """The higher-order structure's shares of the permitted profiles, and their sum when tilted."""
    skills, zero, everyone, tilted = len(population.centres), zeros(WIDE), 0.0, 0.0
    sides, smooth = population.sides, population.smooth
    if not len(smooth):
        return 1.0
    for k in range(skills):
        loading = population.loadings[k]
        for node in range(WIDE):
            z = (population.centres[k] + loading * NODES[node]) / math.sqrt(2 - 2 * loading**2)
            tail, weight = math.erfc(abs(z)) / 2, 1.0 if k else NODE_WEIGHTS[node]
            sides[2 * k + (z < 0), node] = weight * tail
            sides[2 * k + (z >= 0), node] = weight * (1 - tail)
    for place in range(len(smooth)):
        mask = population.profiles[place]
        chances = load(sides, (mask & 1) * WIDE, zero)
        for k in range(1, skills):
            chances = chances * load(sides, (2 * k + (mask >> k & 1)) * WIDE, zero)
        smooth[place] = total(chances) + 1e-200
        everyone += smooth[place]
        tilted += smooth[place] * population.tilts[place]
    for place in range(len(smooth)):
        smooth[place] /= everyone
    return tilted


@nonallocating
def _fill_expected(population: Population, examinees: Examinees, size: float) -> None:
    """As `smooth`, but a skill is only tried by those who have its prerequisites.

    Merely leaving out the forbidden profiles would favour the most extreme ones.
    """
    sides, skills, zero = population.sides, len(population.centres), zeros(WIDE)
    # Skills that were never tried count as lacking, which lowers the general ability's mean.
    mean, everyone, general = 0.0, 0.0, examinees.latent[NOW, GENERAL_ROW]
    for i in range(len(general)):
        mean += examinees.weights[i] * general[i] / size
    for node in range(WIDE):
        sides[-1, node] = math.exp(mean * NODES[node])
        everyone += sides[-1, node] * NODE_WEIGHTS[node]
    for place, mask in enumerate(population.profiles):
        chances = load(sides, 2 * skills * WIDE, zero)
        for k in range(skills):
            own, before = 2 * k + (mask >> k & 1), population.prerequisites[k]
            side = load(sides, own * WIDE, zero)
            if mask & before != before:
                side = side + load(sides, (own + 1) * WIDE, zero)
            chances = chances * side
        population.expected[place] = total(chances) / everyone + 1e-200


@nonallocating
def _evidence(
    counts: Floats, smooth: Floats, size: float, log_weight: float, prior: Prior
) -> float:
    """The log density of a concentration, given as the log of its pseudo-examinees per profile."""
    weight = math.exp(log_weight) * len(counts)
    density = math.lgamma(weight) - math.lgamma(weight + size)
    for place in range(len(counts)):
        if counts[place]:
            expected = weight * smooth[place]
            density += math.lgamma(expected + counts[place]) - math.lgamma(expected)
    return density - ((log_weight - prior.concentration) / prior.concentration_sd) ** 2 / 2


@nonallocating
def move_shares(
    examinees: Examinees, population: Population, scalars: Floats, size: float, prior: Prior,
    rng: Generator,
) -> None:  # fmt: skip
    """Dirichlet shares around the smooth ones, at a learned concentration."""
    shares, masks, old = population.shares, examinees.masks[NOW], scalars[CONCENTRATION]
    smooth, places = population.smooth, examinees.masks[TRIAL]
    if not len(shares):
        return
    fill_smooth(population)
    if len(shares) < 1 << len(population.centres):
        _fill_expected(population, examinees, size)
        smooth = population.expected
    for place in range(len(shares)):
        shares[place] = 0
    for i in range(len(places)):
        places[i] = place_of(population.profiles, masks[i])
        shares[np.uint64(places[i])] += examinees.weights[i]
    new = old + rng.standard_normal()
    gain = _evidence(shares, smooth, size, new, prior) - _evidence(shares, smooth, size, old, prior)
    if math.log(rng.random()) < gain:
        scalars[CONCENTRATION] = new
    weight = math.exp(scalars[CONCENTRATION]) * len(shares)
    for place in range(len(shares)):
        shares[place] = rng.standard_gamma(weight * smooth[place] + shares[place]) / (weight + size)
        population.tilts[place] = min(max(shares[place] / population.smooth[place], 1e-15), 1e15)
    tilts, new_tilts = examinees.tilts[NOW], examinees.tilts[TRIAL]
    for i in range(len(places)):
        tilts[i] = new_tilts[i] = population.tilts[np.uint64(places[i])]
        places[i] = masks[i]
