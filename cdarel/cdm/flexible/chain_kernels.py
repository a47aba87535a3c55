"""The sweeps of a chain."""

import math

from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import count_bits
from cdarel.cdm.flexible.examinee_kernels import move_examinees
from cdarel.cdm.flexible.item_kernels import fill_terms, move_item_priors, move_items
from cdarel.cdm.flexible.joint_kernels import move_scale, move_skill
from cdarel.cdm.flexible.population_kernels import move_shares, move_structure
from cdarel.cdm.flexible.state_kernels import GAP, RESIDUAL, ROOT_SOFTNESS, Chain
from cdarel.engine.jit import kernel

# Each stage frees more: the examinees and shares, the items' chances, all else, the Q-matrix.
PLACING, SETTLING, SAMPLING, DOUBTING = range(4)
# With sharper skills than this, carrying all examinees along is nearly always refused.
_SOFT = 0.03


@kernel
def sweep(
    chain: Chain, stage: int, sweeps: int, size: float, answers: float, rng: Generator
) -> None:
    """`size` and `answers` count the examinees and their answers, by weight."""
    items, examinees, population, scalars, prior = chain
    skills, step = len(population.centres), 1 / math.sqrt(answers + 100)
    for item in range(len(items.needs) if stage == PLACING else 0):
        count = count_bits(items.needs[item])
        fill_terms(items.rules[item], count, items.seeds[item], items.terms[item])
    if stage == PLACING:
        move_shares(examinees, population, scalars, size, prior, rng)
    for _ in range(sweeps):
        move_examinees(items, examinees, population, scalars, rng)
        if stage > PLACING:
            move_items(items, examinees, scalars, stage == SETTLING, stage == DOUBTING, rng)
            move_item_priors(items, skills, scalars, prior, rng)
            move_structure(examinees, population, scalars, size, prior, rng)
        move_shares(examinees, population, scalars, size, prior, rng)
        if stage > SETTLING:
            # An answer's information on its skills is the rise in chance times that in logits.
            own = step / math.sqrt(max(scalars[GAP] * math.tanh(scalars[GAP] / 4), 0.5))
            for which, reach, often in (
                (ROOT_SOFTNESS, 3.5 * own, 1.0),
                (RESIDUAL, 4.5 * step, 0.35),
            ):
                if rng.random() < often:
                    move_scale(items, examinees, population, scalars, which, reach, prior, rng)
            for _ in range(2 if scalars[ROOT_SOFTNESS] ** 2 > _SOFT else 0):
                reach = 12 * own * scalars[ROOT_SOFTNESS] * math.sqrt(skills)
                move_skill(items, examinees, population, scalars, reach, size, prior, rng)
