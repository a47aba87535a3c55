"""A chain's moves on the items: their chances, rules and rows, and what the items share."""

import math

import numpy as np
from numpy.random import Generator

from cdarel.cdm.flexible.answer_kernels import (
    MOST_IN_CELLS,
    count_bits,
    fill_command,
    logistic,
    score_item,
    shift_line,
)
from cdarel.cdm.flexible.population_kernels import draw_mean
from cdarel.cdm.flexible.prior import Prior
from cdarel.cdm.flexible.state_kernels import (
    ADDITIVE,
    DINO,
    DOUBT,
    GAP,
    GAP_SPREAD,
    GENERAL,
    LEVEL,
    LEVEL_SPREAD,
    NOW,
    TRIAL,
    Examinees,
    Items,
)
from cdarel.engine.jit import nonallocating
from cdarel.support.typing import Floats, Integers

# Chances stay within 1 in 3,000 of certainty, which single precision can tell from it.
_MOST_LOGIT = 8.0
_MOST_WRONG_IN_A_ROW = 2
Score = tuple[float, float, float, float, float, float]


@nonallocating
def fill_terms(rule: int, count: int, seeds: Floats, terms: Floats) -> None:
    """The terms of `fill_command` for an item of `count` attributes. Every result is monotone."""
    in_cells, total = count <= MOST_IN_CELLS, 0.0
    for place in range(len(terms)):
        terms[place] = 0
    if in_cells and rule != ADDITIVE:
        full = (1 << count) - 1
        for cell in range(1, full + 1):
            value = 1.0 if cell == full or rule == DINO else 0.0
            if rule == GENERAL and cell < full:
                below = max(terms[cell & 6], terms[cell & 5], terms[cell & 3])
                step = logistic(
                    0.7 * seeds[0] + 1.1 * seeds[cell] - math.log(count - count_bits(cell)) - 0.3
                )
                value = below + (1 - below) * step
            terms[cell] = value
        for bit in range(count):
            for cell in range(full + 1):
                if cell >> bit & 1:
                    terms[cell] -= terms[cell ^ 1 << bit]
    elif rule <= DINO:
        terms[rule] = 1
    else:
        for k in range(-2 if rule == GENERAL else 0, count):
            weight = math.exp((0.35 if rule == ADDITIVE else 1.2) * seeds[k + 2])
            weight *= count / 2 if k < 0 else 1.0
            terms[1 << k if in_cells else k + 2] = weight
            total += weight
        for place in range(len(terms)):
            terms[place] /= total


@nonallocating
def _with_prior(score: Score, bottom: float, top: float, scalars: Floats) -> Score:
    """The item's level and gap, (top + bottom) / 2 and top − bottom, are independent normals."""
    level, gap = (top + bottom) / 2 - scalars[LEVEL], top - bottom - scalars[GAP]
    a, b = scalars[LEVEL_SPREAD] ** -2, scalars[GAP_SPREAD] ** -2
    return (
        score[0] - (a * level * level + b * gap * gap) / 2,
        score[1] - a * level / 2 + b * gap, score[2] - a * level / 2 - b * gap,
        score[3] + a / 4 + b, score[4] + a / 4 - b, score[5] + a / 4 + b,
    )  # fmt: skip


@nonallocating
def follow_command(
    answers: Integers, examinees: Examinees, logits: Floats, new_logits: Floats, scalars: Floats
) -> float:
    """Shift an item's chances by as much as their least-squares fit differs between two commands.

    Those are the first two rows of `work`. Returns the log ratio of the chances' prior densities.
    """
    low, high = shift_line(answers, examinees.weights, examinees.work[0], examinees.work[1])
    nothing, log_ratio = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0), 0.0
    for end in range(2):
        old = logistic(logits[end])
        new = min(max(old + (high if end else low), 1e-5), 1 - 1e-5)
        new_logits[end] = math.log(new / (1 - new))
        log_ratio += math.log(old * (1 - old) / (new * (1 - new)))
    if not -_MOST_LOGIT < new_logits[0] < new_logits[1] < _MOST_LOGIT:
        return -np.inf
    log_ratio += _with_prior(nothing, new_logits[0], new_logits[1], scalars)[0]
    return log_ratio - _with_prior(nothing, logits[0], logits[1], scalars)[0]


@nonallocating
def _whiten(score: Score) -> tuple[float, float, float, float, float]:
    """The information's Cholesky factor, and the gradient through its inverse."""
    first = math.sqrt(score[3])
    cross = score[4] / first
    second = math.sqrt(score[5] - cross * cross)
    return first, cross, second, score[1] / first, (score[2] - cross * score[1] / first) / second


@nonallocating
def _move_chances(
    answers: Integers, weights: Floats, command: Floats, odds: Floats, logits: Floats,
    scalars: Floats, settling: bool, rng: Generator,
) -> float:  # fmt: skip
    """Metropolis and Hastings, proposing from a step of Fisher scoring. Returns the likelihood."""
    bottom, top = logits[0], logits[1]
    plain = score_item(answers, weights, command, odds, bottom, top)
    old = _with_prior(plain, bottom, top, scalars)
    # Overshooting the mode speeds the chain along ridges; falling short frees it in the tails.
    reach = 1.0 if settling else 1.6 if rng.random() < 0.8 else 0.4
    variance = reach * (2 - reach)
    first, cross, second, pull, top_pull = _whiten(old)
    noise, top_noise = rng.standard_normal(), rng.standard_normal()
    rise = (reach * top_pull + math.sqrt(variance) * top_noise) / second
    shift = (reach * pull + math.sqrt(variance) * noise - cross * rise) / first
    if settling:
        shift, rise = min(max(shift, -0.5), 0.5), min(max(rise, -0.5), 0.5)
    bottom, top = bottom + shift, top + rise
    if not -_MOST_LOGIT < bottom < top < _MOST_LOGIT:
        return plain[0]
    log_ratio = (noise**2 + top_noise**2) / 2 - math.log(first * second) - old[0]
    new_plain = score_item(answers, weights, command, odds, bottom, top)
    new = _with_prior(new_plain, bottom, top, scalars)
    first, cross, second, pull, top_pull = _whiten(new)
    back = (first * shift + cross * rise + reach * pull) ** 2 + (
        second * rise + reach * top_pull
    ) ** 2
    log_ratio += new[0] + math.log(first * second) - back / (2 * variance)
    if settling or math.log(rng.random()) < log_ratio:
        logits[0], logits[1] = bottom, top
        return new_plain[0]
    return plain[0]


@nonallocating
def _draw_rule(shares: Floats, rng: Generator) -> int:
    rule, rest = 0, rng.random() - shares[0]
    while rest > 0 and rule < GENERAL:
        rule += 1
        rest -= shares[rule]
    return rule


@nonallocating
def _nearby_row(needs: int, skills: int, rng: Generator) -> int:
    """With one entry flipped, or now and then with one moved to another attribute."""
    moving, flipped = rng.random() < 0.3, 1 << int(rng.random() * skills)
    if not moving:
        return needs ^ flipped
    rest = needs
    for _ in range(int(rng.random() * count_bits(needs))):
        rest &= rest - 1
    return 0 if needs & flipped else needs ^ flipped ^ (rest & -rest)


@nonallocating
def _move_rule(
    items: Items, item: int, examinees: Examinees, scalars: Floats, loglik: float,
    doubting: np.bool_, rng: Generator,
) -> float:  # fmt: skip
    """The rule or its seeds, or if `doubting` an entry of the row. Returns the likelihood."""
    effects, work = examinees.effects[NOW], examinees.work
    answers, logits, seeds = items.answers[item], items.logits[NOW, item], items.seeds[-1]
    needs, rule, stated = items.needs[item], items.rules[item], items.stated[item]
    # Steps of many sizes on the seeds, all of which leave their normal prior as it is.
    step, log_ratio, terms = math.exp(-2.5 * rng.random()), 0.0, items.terms[-1]
    if doubting:
        before = count_bits(needs ^ stated)
        needs = _nearby_row(needs, len(effects) - 2, rng)
        after = count_bits(needs ^ stated)
        if not needs or after > _MOST_WRONG_IN_A_ROW:
            return loglik
        log_ratio = (after - before) * math.log(scalars[DOUBT] / (1 - scalars[DOUBT]))
        rule, step = _draw_rule(items.rule_shares, rng), 1.0
    elif not needs & (needs - 1):
        return loglik
    elif rng.random() < 0.3:
        # Even proposals let a rule that no item has yet come back.
        rule, step = (rule + 1 + int(rng.random() * GENERAL)) % (GENERAL + 1), 1.0
        log_ratio = math.log(items.rule_shares[rule] / items.rule_shares[items.rules[item]])
    elif rule <= DINO:
        return loglik
    count = count_bits(needs)
    for place in range(1 << count if count <= MOST_IN_CELLS else count + 2):
        kept = math.sqrt(1 - step * step) * items.seeds[item, place]
        seeds[place] = kept + step * rng.standard_normal()
    fill_terms(rule, count, seeds, terms)
    fill_command(needs, terms, effects, work, work[1])
    bottom, top, trial = logits[0], logits[1], items.logits[TRIAL, item]
    # In a small sample the fitted line is too rough to be followed every time.
    if rng.random() < 0.7:
        log_ratio += follow_command(answers, examinees, logits, trial, scalars)
        bottom, top = trial[0], trial[1]
    new = score_item(answers, examinees.weights, work[1], effects[-1], bottom, top)[0]
    if not math.log(rng.random()) < log_ratio + new - loglik:
        return loglik
    logits[0], logits[1] = bottom, top
    items.needs[item], items.rules[item] = needs, rule
    for place in range(len(terms)):
        items.seeds[item, place], items.terms[item, place] = seeds[place], terms[place]
    fill_command(needs, terms, effects, work, work[0])
    return new


@nonallocating
def move_items(
    items: Items, examinees: Examinees, scalars: Floats, settling: bool, share: float,
    rules: int, entries: int, rng: Generator,
) -> None:  # fmt: skip
    """For a `share` of the items: their chances, then so many tries of `rules` and of `entries`."""
    effects, weights, command = examinees.effects[NOW], examinees.weights, examinees.work[0]
    for item in range(len(items.needs)):
        if rng.random() < share:
            answers, logits, odds = items.answers[item], items.logits[NOW, item], effects[-1]
            fill_command(items.needs[item], items.terms[item], effects, examinees.work, command)
            loglik = _move_chances(answers, weights, command, odds, logits, scalars, settling, rng)
            for turn in range(rules + entries):
                doubting = np.bool_(turn >= rules)
                loglik = _move_rule(items, item, examinees, scalars, loglik, doubting, rng)


@nonallocating
def _oddity(scalars: Floats, prior: Prior) -> float:
    """Without this penalty, answers to a pre-test also fit a class of masters who mostly fail."""
    low = max(prior.least_top - scalars[LEVEL] - scalars[GAP] / 2, 0.0)
    high = max(scalars[LEVEL] - scalars[GAP] / 2 - prior.most_bottom, 0.0)
    return (low * low + high * high) / (2 * prior.leeway**2)


@nonallocating
def move_item_priors(
    items: Items, attributes: int, scalars: Floats, prior: Prior, rng: Generator
) -> None:
    """Draws of the items' mean level and gap, their spreads, and the rules' shares."""
    count, logits = len(items.needs), items.logits[NOW]
    for place, centre, sd, spread, low, high in (
        (LEVEL, 0.0, prior.level_sd, prior.level_spread, 0.5, 0.5),
        (GAP, prior.gap, prior.gap_sd, prior.gap_spread, -1.0, 1.0),
    ):
        total = squares = 0.0
        for item in range(count):
            value = low * logits[item, 0] + high * logits[item, 1]
            total, squares = total + value, squares + (value - scalars[place]) ** 2
        squares += prior.spread_freedom * spread**2
        variance = squares / (2 * rng.standard_gamma((count + prior.spread_freedom) / 2))
        scalars[place + 1] = math.sqrt(variance)
        old, before = scalars[place], _oddity(scalars, prior)
        scalars[place] = draw_mean(total, count, scalars[place + 1], centre, sd, rng)
        if math.log(rng.random()) > before - _oddity(scalars, prior):
            scalars[place] = old

    total, wrong = 0.0, 0
    for rule in range(GENERAL + 1):
        holders = prior.rule_weight
        for item in range(count):
            holders += items.rules[item] == rule and count_bits(items.needs[item]) > 1
        items.rule_shares[rule] = rng.standard_gamma(holders) + 1e-12
        total += items.rule_shares[rule]
    for rule in range(GENERAL + 1):
        items.rule_shares[rule] /= total
    for item in range(count):
        wrong += count_bits(items.needs[item] ^ items.stated[item])
    doubt = rng.standard_gamma(prior.wrong_entries + wrong) + 1e-12
    trust = rng.standard_gamma(prior.right_entries + count * attributes - wrong)
    scalars[DOUBT] = doubt / (doubt + trust)
