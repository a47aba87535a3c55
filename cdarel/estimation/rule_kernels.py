"""The flexible model's M-step for the items, which borrow strength and learn their rules.

In a cell, an item's success probability is about low + (high − low) × command, where the command
runs from 0 to 1 as its rule says. The item's level is the mean of the logits of low and high, and
its gap their difference. Both are normal over the items. docs/flexible.md has the reasons.
"""

import math
from typing import NamedTuple

import numpy as np

from cdarel.engine.gamma import log_rising
from cdarel.engine.jit import always_inlined, nonallocating, subkernel
from cdarel.engine.regression import EDGE, LOGIT, inverse_link
from cdarel.engine.simd import keep_loops_rolled, loop_log
from cdarel.support.typing import Floats, Integers

DINA, DINO, ADDITIVE, GENERAL = range(4)
RULES = 4
# How many answers a rule's word on a middle cell is worth. DINA and DINO leave it no freedom.
CONCENTRATIONS = np.array([np.inf, np.inf, 40.0, 6.0])
# An item with more cells keeps to its rule: each has too few answers to show a departure, and
# putting them in order would take longer than the rest of the fit.
MAX_STRAYING_CELLS = 64
# Kinds of test × rules. A test keeps to one rule nearly throughout, or mixes them evenly.
_KINDS = np.vstack([0.01 + 0.96 * np.eye(RULES), np.full(RULES, 1 / RULES)])
# Expected counts come from the present table, so they overstate the evidence for its rules. These
# powers discount it: for one item's rule, and further for the kind of test.
_ITEM_POWER = 0.75
_TEST_POWER = 0.25

# The places of the hyperparameters, which follow the success probabilities in EM's parameters.
MEAN_LEVEL, MEAN_GAP, LEVEL_SD, GAP_SD = range(4)
# Their priors: each mean is normal, and each variance scaled inverse χ².
USUAL_GAP = 2.5
MEAN_LEVEL_SD = 0.6
MEAN_GAP_SD = 1.0
_USUAL_LEVEL_SD = 0.25
_USUAL_GAP_SD = 0.45
_VARIANCE_DF = 2.0

_MAX_STEP = 1.0  # in logits


class Cells(NamedTuple):
    """The cells of one item, or of all. An item's first has none of its attributes."""

    right: Floats  # expected answers
    wrong: Floats
    progress: Floats  # the share of the item's attributes that the cell has


class RuleFits(NamedTuple):
    """Every item's posterior under every rule."""

    tables: Floats  # rules × cells
    levels: Floats  # items × rules, as are the rest
    gaps: Floats
    level_variances: Floats
    gap_variances: Floats


class RuleFit(NamedTuple):
    """An item's posterior under one rule."""

    log_evidence: float
    level: float
    gap: float
    level_variance: float
    gap_variance: float


@always_inlined
def _command(rule: int, progress: float) -> float:
    if rule == DINA:
        return 1.0 if progress == 1 else 0.0
    if rule == DINO:
        return 1.0 if progress > 0 else 0.0
    return progress


@always_inlined
def _logit(probability: float) -> float:
    return loop_log(probability / (1 - probability))


@nonallocating
def _fit_rule(
    rule: int, cells: Cells, hyperparameters: Floats, low: float, high: float, success: Floats
) -> RuleFit:
    """Laplace's approximation after a step of Fisher scoring. Fills `success`.

    One step is enough: every rule that has any weight puts the item's two ends near the present
    ones, `low` and `high`.
    """
    keep_loops_rolled()
    level = (_logit(low) + _logit(high)) / 2
    gap = _logit(high) - _logit(low)
    concentration = CONCENTRATIONS[rule] if len(success) <= MAX_STRAYING_CELLS else np.inf
    level_precision = 1 / hyperparameters[LEVEL_SD] ** 2
    gap_precision = 1 / hyperparameters[GAP_SD] ** 2
    level_score = (hyperparameters[MEAN_LEVEL] - level) * level_precision
    gap_score = (hyperparameters[MEAN_GAP] - gap) * gap_precision
    level_information = level_precision
    gap_information = gap_precision
    cross_information = 0.0
    for cell in range(len(success)):
        command = _command(rule, cells.progress[cell])
        expected = low + (high - low) * command
        answers = cells.right[cell] + cells.wrong[cell]
        variance = expected * (1 - expected)
        if 0 < command < 1:
            # A cell that may stray from the rule tells less about the two ends.
            variance *= 1 + answers / concentration
        by_low = (1 - command) * low * (1 - low)
        by_high = command * high * (1 - high)
        by_level = by_low + by_high
        by_gap = (by_high - by_low) / 2
        residual = (cells.right[cell] - answers * expected) / variance
        weight = answers / variance
        level_score += residual * by_level
        gap_score += residual * by_gap
        level_information += weight * by_level * by_level
        gap_information += weight * by_gap * by_gap
        cross_information += weight * by_level * by_gap
    determinant = level_information * gap_information - cross_information**2
    level_step = gap_information * level_score - cross_information * gap_score
    gap_step = level_information * gap_score - cross_information * level_score
    longest = abs(level_step) + abs(gap_step) / 2
    length = 1 / max(determinant, longest / _MAX_STEP)
    level += length * level_step
    gap += length * gap_step

    low = inverse_link(level - gap / 2, LOGIT)
    high = inverse_link(level + gap / 2, LOGIT)
    log_low_wrong, log_high_wrong = loop_log(1 - low), loop_log(1 - high)
    log_evidence = -loop_log(determinant) / 2
    log_evidence -= (level - hyperparameters[MEAN_LEVEL]) ** 2 * level_precision / 2
    log_evidence -= (gap - hyperparameters[MEAN_GAP]) ** 2 * gap_precision / 2
    for cell in range(len(success)):
        right = cells.right[cell]
        wrong = cells.wrong[cell]
        command = _command(rule, cells.progress[cell])
        expected = low + (high - low) * command
        success[cell] = expected
        if command == 0:
            log_evidence += right * (level - gap / 2) + (right + wrong) * log_low_wrong
        elif command == 1:
            log_evidence += right * (level + gap / 2) + (right + wrong) * log_high_wrong
        elif concentration == np.inf:
            log_evidence += right * loop_log(expected) + wrong * loop_log(1 - expected)
        else:
            prior_right = concentration * expected
            log_evidence += log_rising(prior_right, right)
            log_evidence += log_rising(concentration - prior_right, wrong)
            log_evidence -= log_rising(concentration, right + wrong)
            success[cell] = (prior_right + right) / (concentration + right + wrong)
    level_variance = gap_information / determinant
    gap_variance = level_information / determinant
    return RuleFit(log_evidence, level, gap, level_variance, gap_variance)


@nonallocating
def _to_probabilities(logs: Floats, power: float) -> None:
    keep_loops_rolled()
    largest = -np.inf
    for place in range(len(logs)):
        largest = max(largest, logs[place])
    total = 0.0
    for place in range(len(logs)):
        shortfall = largest - logs[place]
        logs[place] = math.exp(-power * shortfall) if shortfall else 1.0
        total += logs[place]
    for place in range(len(logs)):
        logs[place] /= total


@nonallocating
def _weigh_rules(log_evidence: Floats, marginals: Floats, kinds: Floats) -> None:
    """Turn items × rules into posterior probabilities, as a mean over the kinds of test.

    `marginals` has room for items × kinds, and `kinds` for one of each.
    """
    keep_loops_rolled()
    items = len(log_evidence)
    for item in range(items):
        _to_probabilities(log_evidence[item], _ITEM_POWER)
    evidence = log_evidence
    for kind in range(len(_KINDS)):
        kinds[kind] = 0.0
        for item in range(items):
            marginals[item, kind] = 0.0
            for rule in range(RULES):
                marginals[item, kind] += _KINDS[kind, rule] * evidence[item, rule]
            kinds[kind] += loop_log(marginals[item, kind])
    _to_probabilities(kinds, _TEST_POWER)
    for item in range(items):
        for rule in range(RULES):
            prior = 0.0
            for kind in range(len(_KINDS)):
                prior += kinds[kind] * _KINDS[kind, rule] / marginals[item, kind]
            evidence[item, rule] *= prior


@nonallocating
def _normal_population(
    weights: Floats,
    values: Floats,
    variances: Floats,
    sd: float,
    prior: tuple[float, float, float],
) -> tuple[float, float]:
    """One EM step for the mean and `sd` of uncertain values, each items × rules.

    `prior` holds the mean's own mean and standard deviation, and the usual `sd`.
    """
    keep_loops_rolled()
    usual_mean, mean_sd, usual_sd = prior
    count = total = squares = 0.0
    for item in range(len(weights)):
        for rule in range(RULES):
            weight = weights[item, rule]
            count += weight
            total += weight * values[item, rule]
            squares += weight * (values[item, rule] ** 2 + variances[item, rule])
    prior_weight = (sd / mean_sd) ** 2
    mean = (total + prior_weight * usual_mean) / (count + prior_weight)
    squares += mean * (count * mean - 2 * total)
    return mean, math.sqrt((squares + _VARIANCE_DF * usual_sd**2) / (count + _VARIANCE_DF))


@nonallocating
def _fit_rules(
    cells: Cells,
    cell_starts: Integers,
    success: Floats,
    hyperparameters: Floats,
    fits: RuleFits,
    log_evidence: Floats,
) -> None:
    keep_loops_rolled()
    for item in range(len(log_evidence)):
        first, end = cell_starts[item], cell_starts[item + 1]
        of_item = Cells(cells.right[first:end], cells.wrong[first:end], cells.progress[first:end])
        low, high = success[first], success[end - 1]
        for rule in range(RULES):
            table = fits.tables[rule, first:end]
            # With two cells the rules are all alike, so one fit serves them all.
            if rule == 0 or len(table) > 2:
                fit = _fit_rule(rule, of_item, hyperparameters, low, high, table)
            else:
                table[0] = fits.tables[0, first]
                table[1] = fits.tables[0, first + 1]
            log_evidence[item, rule] = fit.log_evidence
            fits.levels[item, rule] = fit.level
            fits.gaps[item, rule] = fit.gap
            fits.level_variances[item, rule] = fit.level_variance
            fits.gap_variances[item, rule] = fit.gap_variance


@subkernel
def update_items(
    cells: Cells,
    cell_starts: Integers,
    success: Floats,
    hyperparameters: Floats,
    rule_probabilities: Floats,
) -> None:
    """Replace `success`, by cell, with its posterior mean over the rules; then update the prior."""
    keep_loops_rolled()
    items = len(rule_probabilities)
    room = np.empty((4, items, RULES))
    fits = RuleFits(np.empty((RULES, len(success))), room[0], room[1], room[2], room[3])
    _fit_rules(cells, cell_starts, success, hyperparameters, fits, rule_probabilities)
    _weigh_rules(rule_probabilities, np.empty((items, len(_KINDS))), np.empty(len(_KINDS)))

    # An item that nobody answered tells nothing about the others.
    weights = np.empty((items, RULES))
    for item in range(items):
        answers = 0.0
        for cell in range(cell_starts[item], cell_starts[item + 1]):
            answers += cells.right[cell] + cells.wrong[cell]
            mean = 0.0
            for rule in range(RULES):
                mean += rule_probabilities[item, rule] * fits.tables[rule, cell]
            success[cell] = min(max(mean, EDGE), 1 - EDGE)
        for rule in range(RULES):
            weights[item, rule] = rule_probabilities[item, rule] if answers > 0 else 0.0

    level_prior = (0.0, MEAN_LEVEL_SD, _USUAL_LEVEL_SD)
    hyperparameters[MEAN_LEVEL], hyperparameters[LEVEL_SD] = _normal_population(
        weights, fits.levels, fits.level_variances, hyperparameters[LEVEL_SD], level_prior
    )
    gap_prior = (USUAL_GAP, MEAN_GAP_SD, _USUAL_GAP_SD)
    hyperparameters[MEAN_GAP], hyperparameters[GAP_SD] = _normal_population(
        weights, fits.gaps, fits.gap_variances, hyperparameters[GAP_SD], gap_prior
    )
