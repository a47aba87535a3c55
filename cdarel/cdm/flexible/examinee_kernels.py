"""A chain's moves on the examinees' skills and abilities."""

import math

import numpy as np
from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import (
    MOST_IN_CELLS,
    compare,
    compare_skill,
    count_bits,
    fill_command,
    fill_effects,
)
from cdarel.cdm.flexible.item_kernels import follow_command
from cdarel.cdm.flexible.population_kernels import place_of
from cdarel.cdm.flexible.state_kernels import (
    GENERAL_ROW,
    NOW,
    RESIDUAL,
    RESIDUAL_ROW,
    ROOT_SOFTNESS,
    TRIAL,
    Examinees,
    Items,
    Population,
)
from cdarel.engine.jit import inlined, nonallocating
from cdarel.support.typing import Floats

RATIOS = 2  # the row of `work` that holds each examinee's Metropolis ratio


@inlined
def _window(pool: Floats, size: int, rng: Generator) -> Floats:
    start = int(rng.random() * (len(pool) - size))
    return pool[start : start + size]


@nonallocating
def blend(out: Floats, constant: float, a: float, first: Floats, b: float, second: Floats) -> None:
    c, x, y = np.float32(constant), np.float32(a), np.float32(b)
    for i in range(len(out)):
        out[i] = c + x * first[i] + y * second[i]


@nonallocating
def try_rows(
    items: Items, examinees: Examinees, rows: int, scalars: Floats, following: np.bool_
) -> float:
    """Each examinee's likelihood ratio for the trial values in `rows`, a mask of latent rows.

    If `following`, the items get trial chances too, and the log ratio of their prior is returned.
    """
    trial, work, log_ratio = examinees.latent[TRIAL], examinees.work, 0.0
    old, new, ratios = examinees.effects[NOW], examinees.effects[TRIAL], work[RATIOS]
    slope, skills = 1 / (scalars[ROOT_SOFTNESS] ** 2 + 1e-9), len(trial) - 2
    for row in range(len(trial)):
        if rows >> row & 1 and row != skills:
            bounded = row < skills
            fill_effects(trial[row], slope if bounded else scalars[RESIDUAL], bounded, new[row])
    for i in range(len(ratios)):
        ratios[i] = 1
    for item in range(len(items.needs)):
        needs, terms, answers = items.needs[item], items.terms[item], items.answers[item]
        logits, new_logits = items.logits[NOW, item], items.logits[TRIAL, item]
        new_logits[0], new_logits[1] = logits[0], logits[1]
        if needs & rows == rows and not following and count_bits(needs) <= MOST_IN_CELLS:
            skill = count_bits(rows - 1)
            compare_skill(answers, logits, needs, terms, old, skill, new[skill], ratios)
        elif needs & rows or rows >> skills + 1:
            before, after = work[0], work[1 if needs & rows else 0]
            fill_command(needs, terms, old, work, before)
            if needs & rows:
                fill_command(needs, terms, new, work, after)
                if following:
                    log_ratio += follow_command(answers, examinees, logits, new_logits, scalars)
            compare(answers, logits, before, old[-1], new_logits, after, new[-1], ratios)
    return log_ratio


@nonallocating
def try_profiles(examinees: Examinees, population: Population, rows: int) -> None:
    """Find the trial profiles, and multiply the ratios by those of their tilts."""
    skills, profiles, ratios = len(population.centres), population.profiles, examinees.work[RATIOS]
    masks, new_masks = examinees.masks[NOW], examinees.masks[TRIAL]
    tilts, new_tilts, by_place = examinees.tilts[NOW], examinees.tilts[TRIAL], population.tilts
    rows &= (1 << skills) - 1
    if not (rows and len(profiles)):
        return
    for i in range(len(masks)):
        new_masks[i] = masks[i] & ~rows
    for k in range(skills):
        if rows >> k & 1:
            skill = examinees.latent[TRIAL, k]
            for i in range(len(masks)):
                new_masks[i] |= 1 << k if skill[i] > 0 else 0
    for i in range(len(masks) if len(profiles) == 1 << skills else 0):
        new_tilts[i] = by_place[np.uint64(new_masks[i])]
    for i in range(len(masks) if len(profiles) < 1 << skills else 0):
        changed = new_masks[i] != masks[i]
        new_tilts[i] = by_place[place_of(profiles, new_masks[i])] if changed else tilts[i]
    for i in range(len(masks)):
        ratios[i] *= new_tilts[i] / tilts[i]


@nonallocating
def _keep(now: Floats, trial: Floats, ratios: Floats, bars: Floats) -> None:
    for i in range(len(ratios)):
        before, after = now[i], trial[i]
        now[i] = trial[i] = after if ratios[i] > bars[i] else before


@nonallocating
def settle(examinees: Examinees, rows: int, bars: Floats) -> None:
    """Keep an examinee's trial values if the ratio is above the bar, and else put them back."""
    ratios = examinees.work[RATIOS]
    _keep(examinees.masks[NOW], examinees.masks[TRIAL], ratios, bars)
    _keep(examinees.tilts[NOW], examinees.tilts[TRIAL], ratios, bars)
    for row in range(examinees.latent.shape[1]):
        if rows >> row & 1:
            _keep(examinees.latent[NOW, row], examinees.latent[TRIAL, row], ratios, bars)
            _keep(examinees.effects[NOW, row], examinees.effects[TRIAL, row], ratios, bars)


@nonallocating
def move_examinees(
    items: Items, examinees: Examinees, population: Population, scalars: Floats,
    often: tuple[float, float], rng: Generator,
) -> None:  # fmt: skip
    """Each skill alone; then, so `often`, the general ability with all, and the residual ability.

    Every proposal leaves the normal priors as they are, so only likelihood and tilt decide.
    """
    now, trial = examinees.latent[NOW], examinees.latent[TRIAL]
    skills, size, general = len(now) - 2, now.shape[1], now[GENERAL_ROW]
    centres, loadings, change = population.centres, population.loadings, examinees.work[0]
    for row in range(skills + 2):
        if row >= skills and rng.random() > often[row - skills]:
            continue
        noise, rows = _window(examinees.noise[0], size, rng), 1 << row
        if row < skills:
            own = math.sqrt(1 - loadings[row] ** 2)
            blend(trial[row], centres[row], loadings[row], general, own, noise)
        else:
            # A step along a random direction in the plane of the two abilities: mostly the
            # general one against the residual, then the residual alone.
            angle = -rng.random() * min(scalars[RESIDUAL], 1.0) if row == skills else math.pi / 2
            along, across, step = math.cos(angle), math.sin(angle), 0.4 + 0.6 * rng.random()
            # The more skills there are, the better they pin the general ability down.
            step *= min(5 / skills, 1.0) if row == skills else 1.0
            blend(trial[row], 0.0, along, general, across, now[RESIDUAL_ROW])
            blend(change, 0.0, math.sqrt(1 - step * step) - 1, trial[row], step, noise)
            blend(trial[RESIDUAL_ROW], 0.0, 1.0, now[RESIDUAL_ROW], across, change)
        if row == skills:
            blend(trial[row], 0.0, 1.0, general, along, change)
            for k in range(skills):
                blend(trial[k], 0.0, 1.0, now[k], along * loadings[k], change)
            rows = 4 * rows - 1
        try_rows(items, examinees, rows, scalars, np.bool_(False))
        try_profiles(examinees, population, rows)
        settle(examinees, rows, _window(examinees.noise[1], size, rng))

    # The general ability given the skills is normal.
    precision = 1.0
    for k in range(skills):
        precision += loadings[k] ** 2 / (1 - loadings[k] ** 2)
    noise, other = _window(examinees.noise[0], size, rng), trial[GENERAL_ROW]
    blend(general, 0.0, precision**-0.5, noise, 0.0, noise)
    for k in range(skills):
        slope = loadings[k] / (1 - loadings[k] ** 2) / precision
        blend(other, -slope * centres[k], slope, now[k], 1.0, general)
        blend(general, 0.0, 1.0, other, 0.0, other)
