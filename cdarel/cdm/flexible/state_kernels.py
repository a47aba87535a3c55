"""What a chain holds."""

from typing import NamedTuple

from cdarel.cdm.flexible.prior import Prior
from cdarel.support.typing import Floats, Integers

DINA, DINO, ADDITIVE, GENERAL = range(4)

# The places in `Chain.scalars`. The items' means are followed by their spreads.
(
    ROOT_SOFTNESS, RESIDUAL, LEVEL, LEVEL_SPREAD, GAP, GAP_SPREAD, CENTRE, LOADING,
    CONCENTRATION, DOUBT, SCALARS,
) = range(11)  # fmt: skip
# The last two rows of `Examinees.latent`, after one for each skill.
GENERAL_ROW, RESIDUAL_ROW = -2, -1
NOW, TRIAL = 0, 1


class Items(NamedTuple):
    answers: Integers  # items × examinees, int8, negative where missing
    stated: Integers  # the masks of the Q-matrix's rows
    needs: Integers  # the same, unless the Q-matrix is in doubt
    rules: Integers
    logits: Floats  # (now, trial) × items × 2: of success with no command, and with full
    seeds: Floats  # items × terms: standard normals, which a rule turns into `terms`
    terms: Floats  # items × terms, float32: see `fill_command`
    rule_shares: Floats


class Examinees(NamedTuple):
    """Single precision, with examinees along the last axis, so that every loop vectorises."""

    weights: Floats  # 0 for those who only pad the arrays
    latent: Floats  # (now, trial) × (skills, general ability, residual ability)
    effects: Floats  # the same: degrees of mastery, a row of 0, and the factor on the odds
    masks: Integers  # (now, trial)
    tilts: Floats  # (now, trial): those of the masks
    work: Floats  # scratch rows
    noise: Floats  # (normals, uniforms): a pool, read from a random start


class Population(NamedTuple):
    profiles: Integers  # ascending masks; with none, the higher-order structure is all there is
    prerequisites: Integers  # by skill: the mask of those that nobody can hold it without
    centres: Floats  # by attribute: the skill's mean, with mastery above 0
    loadings: Floats  # by attribute: the skill's correlation with the general ability
    shares: Floats  # by profile
    tilts: Floats  # by profile: its share over what the general ability alone would give it
    smooth: Floats  # scratch, by profile
    expected: Floats  # likewise
    sides: Floats  # scratch, by node: two rows for each skill, and one more


class Chain(NamedTuple):
    items: Items
    examinees: Examinees
    population: Population
    scalars: Floats
    headings: Floats  # ±1: where the softness, the residual, each centre and each loading go next
    prior: Prior
