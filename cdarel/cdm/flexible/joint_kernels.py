"""Moves of one parameter that carry every examinee and item along.

Given the examinees' skills these parameters are far better known than given the answers, so moves
of each alone would take thousands of sweeps to cross the posterior. Each keeps its heading until
a step is refused, which covers more ground than a random walk (Gustafson, 1998).
"""

import math

import numpy as np
from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import sum_logs
from cdarel.cdm.flexible.examinee_kernels import RATIOS, blend, settle, try_profiles, try_rows
from cdarel.cdm.flexible.population_kernels import MOST_LOADING, fill_smooth
from cdarel.cdm.flexible.prior import Prior
from cdarel.cdm.flexible.state_kernels import (
    CENTRE,
    GENERAL_ROW,
    LOADING,
    NOW,
    ROOT_SOFTNESS,
    TRIAL,
    Examinees,
    Items,
    Population,
)
from cdarel.engine.jit import nonallocating
from cdarel.support.typing import Floats


@nonallocating
def _stride(size: float, rng: Generator) -> float:
    """A walk mixes faster if it wastes no turn on a tiny step."""
    return size * (0.5 + rng.random())


@nonallocating
def _accept_all(
    items: Items, examinees: Examinees, population: Population, rows: int, scalars: Floats,
    log_ratio: float, rng: Generator,
) -> bool:  # fmt: skip
    ratios, bars = examinees.work[RATIOS], examinees.work[0]
    log_ratio += try_rows(items, examinees, rows, scalars, np.bool_(True))
    try_profiles(examinees, population, rows)
    accepted = math.log(rng.random()) < log_ratio + sum_logs(ratios, examinees.weights)
    for i in range(len(ratios)):
        accepted &= ratios[i] > 0  # as it is not for a profile that is not permitted
    for i in range(len(bars)):
        bars[i] = -1 if accepted else np.inf
    settle(examinees, rows, bars)
    for item in range(len(items.needs) if accepted else 0):
        for end in range(2):
            items.logits[NOW, item, end] = items.logits[TRIAL, item, end]
    return accepted


@nonallocating
def _density(scale: float, prior: Prior) -> float:
    spike = math.exp(-scale / prior.negligible) / prior.negligible
    slab = math.exp(-(((scale - prior.sizeable) / prior.sizeable_sd) ** 2) / 2)
    slab /= prior.sizeable_sd * math.sqrt(2 * math.pi)
    return (1 - prior.sizeable_share) * spike + prior.sizeable_share * slab


@nonallocating
def move_scale(
    items: Items, examinees: Examinees, population: Population, scalars: Floats, which: int,
    step: float, headings: Floats, prior: Prior, rng: Generator,
) -> None:  # fmt: skip
    """The root of the softness, or the residual ability's spread."""
    skills, soft, old = len(population.centres), which == ROOT_SOFTNESS, scalars[which]
    new = old + headings[which] * _stride(step, rng)
    scalars[which] = abs(new)
    log_ratio = math.log(_density(scalars[which], prior) / _density(old, prior))
    rows = (1 << skills) - 1 if soft else 2 << skills
    accepted = _accept_all(items, examinees, population, rows, scalars, log_ratio, rng)
    scalars[which] = abs(new) if accepted else old
    headings[which] *= 1 if accepted and new > 0 else -1


@nonallocating
def move_skill(
    items: Items, examinees: Examinees, population: Population, scalars: Floats, step: float,
    size: float, headings: Floats, prior: Prior, rng: Generator,
) -> None:  # fmt: skip
    """One skill's centre or loading. Each examinee keeps the part of it that is their own."""
    k, now = int(rng.random() * len(population.centres)), examinees.latent[NOW]
    centre, loading = population.centres[k], population.loadings[k]
    new_centre, angle = centre, math.atanh(loading)
    new_angle, which = angle, 2 + 2 * k + (rng.random() < 0.4)
    if which % 2:
        new_angle += headings[which] * _stride(2 * step, rng)
    else:
        new_centre += headings[which] * _stride(step, rng)
    headings[which] *= -1
    new_loading = math.tanh(new_angle)
    if abs(new_loading) >= MOST_LOADING:
        return
    log_ratio = (centre - scalars[CENTRE]) ** 2 - (new_centre - scalars[CENTRE]) ** 2
    log_ratio /= 2 * prior.centre_spread**2
    log_ratio += ((angle - scalars[LOADING]) ** 2 - (new_angle - scalars[LOADING]) ** 2) / (
        2 * prior.loading_spread**2
    )
    log_ratio += size * math.log(fill_smooth(population))
    population.centres[k], population.loadings[k] = new_centre, new_loading
    log_ratio -= size * math.log(fill_smooth(population))
    scale = math.sqrt((1 - new_loading**2) / (1 - loading**2))
    blend(
        examinees.latent[TRIAL, k], new_centre - scale * centre, scale, now[k],
        new_loading - scale * loading, now[GENERAL_ROW],
    )  # fmt: skip
    if _accept_all(items, examinees, population, 1 << k, scalars, log_ratio, rng):
        headings[which] *= -1
    else:
        population.centres[k], population.loadings[k] = centre, loading
