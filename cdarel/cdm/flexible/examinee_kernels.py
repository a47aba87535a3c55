"""A chain's moves on the examinees, and on how their skills and abilities reach the answers."""

import math

import numpy as np
from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import compare, fill_command, fill_effects, sum_logs
from cdarel.cdm.flexible.state_kernels import (
    GENERAL_ROW,
    NOW,
    RESIDUAL,
    ROOT_SOFTNESS,
    TRIAL,
    Examinees,
    Items,
    Population,
    Prior,
)
from cdarel.engine.jit import inlined, nonallocating
from cdarel.support.typing import Floats, Integers

_RATIOS = 2
_SHARPEST = 1e9


@inlined
def _window(pool: Floats, size: int, rng: Generator) -> Floats:
    start = int(rng.random() * (len(pool) - size))
    return pool[start : start + size]


@nonallocating
def _blend(out: Floats, constant: float, a: float, first: Floats, b: float, second: Floats) -> None:
    c, x, y = np.float32(constant), np.float32(a), np.float32(b)
    for i in range(len(out)):
        out[i] = c + x * first[i] + y * second[i]


@nonallocating
def _try_rows(
    items: Items, examinees: Examinees, rows: int, root_softness: float, residual: float
) -> None:
    """Each examinee's likelihood ratio for the trial values in `rows`, a mask of latent rows."""
    trial, work = examinees.latent[TRIAL], examinees.work
    old, new, ratios = examinees.effects[NOW], examinees.effects[TRIAL], work[_RATIOS]
    slope, skills = 1 / max(root_softness**2, 1 / _SHARPEST), len(trial) - 2
    for row in range(len(trial)):
        if rows >> row & 1 and row != skills:
            fill_effects(trial[row], slope if row < skills else residual, row < skills, new[row])
    for i in range(len(ratios)):
        ratios[i] = 1
    for item in range(len(items.needs)):
        needs, terms = items.needs[item], items.terms[item]
        if needs & rows or rows >> skills + 1:
            before, after = work[0], work[1 if needs & rows else 0]
            fill_command(needs, terms, old, work, before)
            if needs & rows:
                fill_command(needs, terms, new, work, after)
            compare(
                items.answers[item], items.logits[item], before, old[-1], after, new[-1], ratios
            )


@nonallocating
def _settle(pair: Floats, rows: int, ratios: Floats) -> None:
    """Keep the trial value where the ratio is above 1, and leave both copies alike."""
    for row in range(pair.shape[1]):
        if rows >> row & 1:
            now, trial = pair[NOW, row], pair[TRIAL, row]
            for i in range(len(ratios)):
                old, new = now[i], trial[i]
                now[i] = trial[i] = new if ratios[i] > 1 else old


@nonallocating
def _place_of(profiles: Integers, mask: int) -> int:
    """Past the last profile for one that is not permitted."""
    place, size = 0, len(profiles)
    while size > 1:
        place += size // 2 if profiles[place + size // 2] <= mask else 0
        size -= size // 2
    return place if profiles[place] == mask else len(profiles)


@nonallocating
def _decide(
    examinees: Examinees, population: Population, rows: int, ratios: Floats, rng: Generator
) -> None:
    """Metropolis, examinee by examinee, for trial values that were drawn from their prior."""
    skills, size, tilts = len(population.centres), len(ratios), population.tilts
    masks, new_masks = examinees.masks[NOW], examinees.masks[TRIAL]
    places, new_places = examinees.places[NOW], examinees.places[TRIAL]
    for i in range(size):
        new_masks[i] = masks[i] & ~(rows & (1 << skills) - 1)
    for k in range(skills):
        if rows >> k & 1:
            skill = examinees.latent[TRIAL, k]
            for i in range(size):
                new_masks[i] |= np.int64(skill[i] > 0) << k
    if len(population.profiles) == 1 << skills:
        new_places = new_masks
    else:
        for i in range(size):
            same = new_masks[i] == masks[i]
            new_places[i] = places[i] if same else _place_of(population.profiles, new_masks[i])
    uniforms = _window(examinees.noise[1], size, rng)
    for i in range(size):
        ratios[i] *= tilts[np.uint64(new_places[i])] / (tilts[np.uint64(places[i])] * uniforms[i])
    for i in range(size):
        mask, new_mask, place, new_place = masks[i], new_masks[i], places[i], new_places[i]
        masks[i] = new_mask if ratios[i] > 1 else mask
        places[i] = new_place if ratios[i] > 1 else place
    _settle(examinees.latent, rows, ratios)
    _settle(examinees.effects, rows, ratios)


@nonallocating
def move_examinees(
    items: Items, examinees: Examinees, population: Population, scalars: Floats, rng: Generator
) -> None:
    """Each skill alone, then the general ability with every skill, then the residual ability."""
    now, trial = examinees.latent[NOW], examinees.latent[TRIAL]
    skills, size, general = len(now) - 2, now.shape[1], now[GENERAL_ROW]
    centres, loadings, change = population.centres, population.loadings, examinees.work[0]
    for row in range(skills + 2):
        noise, rows = _window(examinees.noise[0], size, rng), 1 << row
        if row < skills:
            own = math.sqrt(1 - loadings[row] ** 2)
            _blend(trial[row], centres[row], loadings[row], general, own, noise)
        else:
            step = 0.3 + 0.5 * rng.random() if row == skills else 0.5 + 0.5 * rng.random()
            _blend(trial[row], 0.0, math.sqrt(1 - step * step), now[row], step, noise)
        if row == skills:
            _blend(change, 0.0, 1.0, trial[row], -1.0, general)
            for k in range(skills):
                _blend(trial[k], 0.0, 1.0, now[k], loadings[k], change)
            rows = 2 * rows - 1
        _try_rows(items, examinees, rows, scalars[ROOT_SOFTNESS], scalars[RESIDUAL])
        _decide(examinees, population, rows, examinees.work[_RATIOS], rng)

    # The general ability given the skills is normal.
    precision = 1.0
    for k in range(skills):
        precision += loadings[k] ** 2 / (1 - loadings[k] ** 2)
    noise, other = _window(examinees.noise[0], size, rng), trial[GENERAL_ROW]
    _blend(general, 0.0, precision**-0.5, noise, 0.0, noise)
    for k in range(skills):
        slope = loadings[k] / (1 - loadings[k] ** 2) / precision
        _blend(other, -slope * centres[k], slope, now[k], 1.0, general)
        _blend(general, 0.0, 1.0, other, 0.0, other)


@nonallocating
def move_scale(
    items: Items, examinees: Examinees, scalars: Floats, which: int, prior: Prior, step: float,
    rng: Generator,
) -> None:  # fmt: skip
    """A random walk on the root of the softness, or on the residual ability's spread."""
    skills, soft = examinees.latent.shape[1] - 2, which == ROOT_SOFTNESS
    value = abs(scalars[which] + step * (0.5 + rng.random()) * (1 if rng.random() < 0.5 else -1))
    rows = (1 << skills) - 1 if soft else 2 << skills
    _try_rows(items, examinees, rows, value, value)
    ratios = examinees.work[_RATIOS]
    log_ratio = sum_logs(ratios, examinees.weights)
    log_ratio += (scalars[which] - value) / (prior.root_softness if soft else prior.residual)
    accepted = math.log(rng.random()) < log_ratio or step == 0
    if accepted:
        scalars[which] = value
    for i in range(len(ratios)):
        ratios[i] = 2 * accepted
    _settle(examinees.effects, rows, ratios)
