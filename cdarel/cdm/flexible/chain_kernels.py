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
PLACING, SETTLING, WARMING, SAMPLING, DOUBTING = range(5)
# With sharper skills than this, carrying all examinees along is nearly always refused.
_SOFT = 0.03


@kernel
def sweep(
    chain: Chain, stage: int, sweeps: int, size: float, answers: float, rng: Generator
) -> None:
    """`size` and `answers` count the examinees and their answers, by weight."""
    items, examinees, population, scalars, headings, prior, pace = chain
    skills, step = len(population.centres), 1 / math.sqrt(answers + 100)
    for item in range(len(items.needs) if stage == PLACING else 0):
        count = count_bits(items.needs[item])
        fill_terms(items.rules[item], count, items.seeds[item], items.terms[item])
    if stage == PLACING and len(population.profiles):
        move_shares(examinees, population, scalars, size, prior, rng)
    settling, entries = stage == SETTLING, (skills + 1) // 2 if stage == DOUBTING else 0
    for _ in range(sweeps):
        soft = scalars[ROOT_SOFTNESS] ** 2 > _SOFT
        often = (
            pace[0] if soft or scalars[RESIDUAL] > 0.2 else pace[1],
            pace[2] if stage > WARMING else 1.0,
        )
        move_examinees(items, examinees, population, scalars, often, rng)
        if stage > PLACING:
            share, rules = (
                (1.0, 0)
                if settling
                else (pace[11], int(pace[12]))
                if stage == WARMING
                else (pace[3], int(pace[4]))
            )
            move_items(items, examinees, scalars, settling, share, rules, entries, rng)
            move_item_priors(items, skills, scalars, prior, rng)
            move_structure(examinees, population, scalars, size, prior, rng)
        if len(population.profiles):
            move_shares(examinees, population, scalars, size, prior, rng)
        if stage > SETTLING:
            # An answer's information on its skills is the rise in chance times that in logits.
            own = step / math.sqrt(max(scalars[GAP] * math.tanh(scalars[GAP] / 4), 0.5))
            for which, reach, share in (
                (ROOT_SOFTNESS, pace[5] * own, pace[6]),
                (RESIDUAL, pace[7] * step, pace[8] if stage > WARMING else 1.0),
            ):
                if rng.random() < share:
                    before = headings[which]
                    move_scale(
                        items, examinees, population, scalars, which, reach, headings, prior, rng
                    )
                    # While warming, steps grow for as long as they are accepted.
                    growth = 1.5 if headings[which] == before else 0.4
                    length = max(abs(before) * growth, 1.0) if stage == WARMING else 1.0
                    headings[which] = math.copysign(length, headings[which])
            for _ in range(int(pace[9]) if soft else 0):
                reach = pace[10] * own * scalars[ROOT_SOFTNESS] * math.sqrt(skills)
                move_skill(items, examinees, population, scalars, reach, size, headings, prior, rng)
