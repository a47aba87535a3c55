"""The sweeps of a chain."""

import math

from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import count_bits
from cdarel.cdm.flexible.examinee_kernels import move_examinees, move_scale
from cdarel.cdm.flexible.item_kernels import fill_terms, move_item_priors, move_items
from cdarel.cdm.flexible.population_kernels import move_shares, move_structure
from cdarel.cdm.flexible.state_kernels import RESIDUAL, ROOT_SOFTNESS, Chain
from cdarel.engine.jit import kernel
from cdarel.support.typing import Floats

# Each stage frees more: the examinees, the items' chances, all but the rules, all, the Q-matrix.
PLACING, SETTLING, SHAPING, SAMPLING, DOUBTING = range(5)


@kernel
def sweep(
    chain: Chain, stage: int, sweeps: int, size: float, answers: float, sides: Floats,
    smooth: Floats, rng: Generator,
) -> None:  # fmt: skip
    """`size` and `answers` count the examinees and their answers, by weight."""
    items, examinees, population, scalars, prior = chain
    for item in range(len(items.needs) if stage == PLACING else 0):
        count = count_bits(items.needs[item])
        fill_terms(items.rules[item], count, items.seeds[item], items.terms[item])
    for _ in range(sweeps):
        # A step of 0 only brings the effects in line with the scales.
        step = (stage > SETTLING) / math.sqrt(answers + 100)
        for which, reach in ((ROOT_SOFTNESS, 3.0), (RESIDUAL, 4.5)):
            move_scale(items, examinees, scalars, which, prior, reach * step, rng)
        move_examinees(items, examinees, population, scalars, rng)
        if stage > PLACING:
            move_items(
                items, examinees, scalars, stage == SETTLING, stage >= SAMPLING,
                stage == DOUBTING, rng,
            )  # fmt: skip
            move_item_priors(items, len(population.centres), scalars, prior, rng)
            move_structure(examinees, population, scalars, size, prior, rng)
            move_shares(examinees, population, scalars, size, prior, sides, smooth, rng)
