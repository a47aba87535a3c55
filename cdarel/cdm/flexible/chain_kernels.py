"""The sweeps of a chain. Each move comes as often as gave the most mixing for its cost."""

import math

from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import count_bits
from cdarel.cdm.flexible.examinee_kernels import move_examinees
from cdarel.cdm.flexible.item_kernels import fill_terms, move_item_priors, move_items
from cdarel.cdm.flexible.joint_kernels import move_scale, move_skill
from cdarel.cdm.flexible.population_kernels import move_shares, move_structure
from cdarel.cdm.flexible.state_kernels import GAP, RESIDUAL, ROOT_SOFTNESS, Chain
from cdarel.engine.jit import kernel

# Each stage frees more: the examinees and shares; the items' chances; all else, in haste while
# warming and then exactly; the Q-matrix.
PLACING, SETTLING, WARMING, SAMPLING, DOUBTING = range(5)
# By stage: the share of the items that a sweep visits, and the tries at each one's rule.
_ITEM_SHARES, _RULE_TRIES = (0.0, 1.0, 1.0, 0.5, 0.5), (0, 0, 3, 2, 2)
# With sharper skills than this, carrying all examinees along is nearly always refused.
_SOFT = 0.03
_SELDOM = 0.3


@kernel
def sweep(
    chain: Chain, stage: int, sweeps: int, size: float, answers: float, rng: Generator
) -> None:
    """`size` and `answers` count the examinees and their answers, by weight."""
    items, examinees, population, scalars, headings, prior = chain
    skills, step = len(population.centres), 1 / math.sqrt(answers + 100)
    for item in range(len(items.needs) if stage == PLACING else 0):
        count = count_bits(items.needs[item])
        fill_terms(items.rules[item], count, items.seeds[item], items.terms[item])
    if stage == PLACING:
        move_shares(examinees, population, scalars, size, prior, rng)
    share, rules = _ITEM_SHARES[stage], _RULE_TRIES[stage]
    entries = (2 * skills + 2) // 3 if stage == DOUBTING else 0
    residuals = 1.0 if stage == WARMING else _SELDOM
    for _ in range(sweeps):
        soft = scalars[ROOT_SOFTNESS] ** 2 > _SOFT
        generals = 2 * _SELDOM if soft or scalars[RESIDUAL] ** 2 > _SOFT else _SELDOM
        move_examinees(items, examinees, population, scalars, (generals, residuals), rng)
        if stage > PLACING:
            move_items(items, examinees, scalars, stage == SETTLING, share, rules, entries, rng)
            move_item_priors(items, skills, scalars, prior, rng)
            move_structure(examinees, population, scalars, size, prior, rng)
        move_shares(examinees, population, scalars, size, prior, rng)
        if stage <= SETTLING:
            continue
        # An answer's information on its skills is the rise in chance times that in logits.
        own = step / math.sqrt(max(scalars[GAP] * math.tanh(scalars[GAP] / 4), 0.5))
        for which, reach, often in ((ROOT_SOFTNESS, 3 * own, 1.0), (RESIDUAL, 4 * step, residuals)):
            if rng.random() < often:
                old = headings[which]
                move_scale(
                    items, examinees, population, scalars, which, reach, headings, prior, rng
                )
                # While warming, steps grow for as long as they are accepted.
                length = max(abs(old) * (1.5 if headings[which] == old else 0.4), 1.0)
                headings[which] = math.copysign(length if stage == WARMING else 1, headings[which])
        for _ in range(2 if scalars[ROOT_SOFTNESS] ** 2 > _SOFT else 0):
            reach = 6 * own * scalars[ROOT_SOFTNESS] * math.sqrt(skills)
            move_skill(items, examinees, population, scalars, reach, size, headings, prior, rng)
