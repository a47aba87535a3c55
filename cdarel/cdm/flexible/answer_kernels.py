"""The chance of an answer, for all examinees at once. These loops take most of a chain's time."""

import math
from typing import Any

import numpy as np

from cdarel.engine.jit import inlined, kernel, nonallocating
from cdarel.support.typing import Floats, Integers

# An item with more attributes than this mixes three simple rules, instead of having free cells.
MOST_IN_CELLS = 3
_ZERO, _ONE = np.float32(0), np.float32(1)
_SERIES = tuple(np.float32(2 / n) for n in (1, 3, 5, 7))
_LOG_2, _HALF, _SIXTH = np.float32(math.log(2)), np.float32(1 / 2), np.float32(1 / 6)
_FAR, _SHRINK = np.float32(20), np.float32(1 / 64)


@inlined
def _log(value: np.float32) -> np.float32:
    """As `loop_log`, in single precision."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    mantissa = np.int32(bits - (exponent << 23)).view(np.float32)
    z = (mantissa - _ONE) / (mantissa + _ONE)
    s = z * z
    series = _SERIES[0] + s * (_SERIES[1] + s * (_SERIES[2] + s * _SERIES[3]))
    return np.float32(exponent) * _LOG_2 + z * series


@nonallocating
def fill_effects(latent: Floats, slope: float, bounded: bool, effects: Floats) -> None:
    """exp(slope × latent), or the logistic of it if `bounded`."""
    factor = np.float32(slope)
    for i in range(len(effects)):
        y = min(max(latent[i] * factor, -_FAR), _FAR) * _SHRINK
        power = _ONE + y * (_ONE + y * (_HALF + y * _SIXTH))
        for _ in range(6):
            power *= power
        effects[i] = power / (_ONE + power) if bounded else power


@nonallocating
def count_bits(mask: int) -> int:
    count = 0
    while mask:
        mask, count = mask & (mask - 1), count + 1
    return count


@nonallocating
def logistic(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))


@nonallocating
def fill_command(needs: int, terms: Floats, effects: Floats, work: Floats, command: Floats) -> None:
    """Each examinee's command of an item, from 0 to 1. The last row of `work` is lost.

    Up to three attributes, `terms` are those of a polynomial in the degrees of mastery, by subset.
    Beyond, they weigh having all the attributes, having any, and having each.
    """
    blank = len(effects) - 2
    first, second, third, count = blank, blank, blank, 0
    for k in range(blank):
        if needs >> k & 1:
            first, second, third = (
                k if count == 0 else first, k if count == 1 else second, k if count == 2 else third
            )  # fmt: skip
            count += 1
    if count == 1:
        a = effects[first]
        for i in range(len(command)):
            command[i] = a[i]
        return
    if count <= MOST_IN_CELLS:
        a, b, c = effects[first], effects[second], effects[third]
        t1, t2, t3, t4 = terms[1], terms[2], terms[3], terms[4]
        t5, t6, t7 = terms[5], terms[6], terms[7]
        for i in range(len(command)):
            without = a[i] * t1 + b[i] * (t2 + a[i] * t3)
            command[i] = without + c[i] * (t4 + a[i] * t5 + b[i] * (t6 + a[i] * t7))
        return
    # Having any is 1 less the product of what is lacking. A term of 0 is skipped.
    product, place = work[-1], 2
    for i in range(len(command)):
        command[i] = terms[1]
    for lacking in range(2):
        if terms[lacking]:
            start, sign, factor = np.float32(lacking), np.float32(1 - 2 * lacking), terms[lacking]
            a, b, c = effects[first], effects[second], effects[third]
            for i in range(len(command)):
                pair = (start + sign * a[i]) * (start + sign * b[i])
                product[i] = sign * factor * pair * (start + sign * c[i])
            for k in range(third + 1, blank):
                if needs >> k & 1:
                    a = effects[k]
                    for i in range(len(command)):
                        product[i] *= start + sign * a[i]
            for i in range(len(command)):
                command[i] += product[i]
    for k in range(blank if terms[2] else 0):
        if needs >> k & 1:
            a, term = effects[k], terms[place]
            for i in range(len(command)):
                command[i] += term * a[i]
            place += 1


@nonallocating
def compare(
    answers: Integers, logits: Floats, command: Floats, odds: Floats, new_logits: Floats,
    new_command: Floats, new_odds: Floats, ratios: Floats,
) -> None:  # fmt: skip
    """Multiply each ratio by the likelihood of the answer under the new values over the old."""
    low, new_low = np.float32(logistic(logits[0])), np.float32(logistic(new_logits[0]))
    rise = np.float32(logistic(logits[1])) - low
    new_rise = np.float32(logistic(new_logits[1])) - new_low
    for i in range(len(ratios)):
        old, new = low + rise * command[i], new_low + new_rise * new_command[i]
        old_right, new_right = old * odds[i], new * new_odds[i]
        above = (new_right if answers[i] > 0 else _ONE - new) * (old_right + _ONE - old)
        below = (old_right if answers[i] > 0 else _ONE - old) * (new_right + _ONE - new)
        ratios[i] *= above / below if answers[i] >= 0 else _ONE


@nonallocating
def compare_skill(
    answers: Integers, logits: Floats, needs: int, terms: Floats, effects: Floats, skill: int,
    degrees: Floats, ratios: Floats,
) -> None:  # fmt: skip
    """As `compare`, for new `degrees` of one skill of an item with cells, in half the time."""
    # The chance is a line in this skill. An attribute that the item lacks has terms of 0.
    below = count_bits(needs & (1 << skill) - 1)
    own, first, second = 1 << below, 1 if below else 2, 2 if below == 2 else 4
    others = needs ^ 1 << skill
    last = others & others - 1
    a = effects[skill]
    b = effects[count_bits((others ^ last) - 1) if others else skill]
    c = effects[count_bits(last - 1) if last else skill]
    low = np.float32(logistic(logits[0]))
    rise, odds = np.float32(logistic(logits[1])) - low, effects[-1]
    t1, t2, t3 = rise * terms[first], rise * terms[second], rise * terms[first | second]
    t4, t5, t6 = rise * terms[own], rise * terms[own | first], rise * terms[own | second]
    t7 = rise * terms[7]
    for i in range(len(ratios)):
        base = low + b[i] * t1 + c[i] * (t2 + b[i] * t3)
        slope = t4 + b[i] * t5 + c[i] * (t6 + b[i] * t7)
        old, new, excess = base + slope * a[i], base + slope * degrees[i], odds[i] - _ONE
        above = (new if answers[i] > 0 else _ONE - new) * (_ONE + excess * old)
        under = (old if answers[i] > 0 else _ONE - old) * (_ONE + excess * new)
        ratios[i] *= above / under if answers[i] >= 0 else _ONE


@inlined
def _line(count: Any, right: Any, held: Any, squares: Any, both: Any) -> tuple[Any, Any]:
    mean = np.float64(held) / count
    slope = (both - mean * right) / (squares - mean * held)
    return right / count - slope * mean, right / count + slope * (1 - mean)


@nonallocating
def shift_line(answers: Integers, weights: Floats, old: Floats, new: Floats) -> tuple[Any, Any]:
    """How an item's least-squares chances, at no command and at full, move with the command."""
    # One examinee at each end, with a chance of 0.2 and of 0.8, keeps the line defined.
    count, right, both = np.float32(2), _ONE, np.float32(0.8)
    held, squares, new_held, new_squares, new_both = _ONE, _ONE, _ONE, _ONE, both
    for i in range(len(weights)):
        weight = weights[i] if answers[i] >= 0 else _ZERO
        answer = weights[i] if answers[i] > 0 else _ZERO
        part, new_part = weight * old[i], weight * new[i]
        count, right = count + weight, right + answer
        held, squares, both = held + part, squares + part * old[i], both + answer * old[i]
        new_held, new_squares = new_held + new_part, new_squares + new_part * new[i]
        new_both += answer * new[i]
    low, high = _line(count, right, held, squares, both)
    new_low, new_high = _line(count, right, new_held, new_squares, new_both)
    return new_low - low, new_high - high


@nonallocating
def sum_logs(values: Floats, weights: Floats) -> float:
    total = _ZERO
    for i in range(len(values)):
        total += weights[i] * _log(values[i])
    return np.float64(total)


@nonallocating
def score_item(
    answers: Integers, weights: Floats, command: Floats, odds: Floats, bottom: float, top: float
) -> tuple[Any, ...]:
    """An item's log-likelihood, its gradient in the two logits, and their 2 × 2 information."""
    guess, sure = logistic(bottom), logistic(top)
    low, rise = np.float32(guess), np.float32(sure - guess)
    loglik = slope = top_slope = curve = mixed_curve = top_curve = _ZERO
    for i in range(len(weights)):
        weight, held = weights[i] if answers[i] >= 0 else _ZERO, command[i]
        chance = low + rise * held
        right, wrong = chance * odds[i], _ONE - chance
        inverse = _ONE / ((right + wrong) * chance * wrong)
        scale = inverse * chance * wrong
        loglik += weight * _log((right if answers[i] > 0 else wrong) * scale)
        pull = weight * inverse * (wrong if answers[i] > 0 else -right)
        bend = weight * inverse * scale * odds[i]
        slope, top_slope = slope + pull, top_slope + pull * held
        curve, mixed_curve = curve + bend, mixed_curve + bend * held
        top_curve += bend * held * held
    a, b = guess * (1 - guess), sure * (1 - sure)
    return (
        np.float64(loglik), a * (slope - top_slope), b * top_slope,
        a * a * (curve - 2 * mixed_curve + top_curve), a * b * (mixed_curve - top_curve),
        b * b * top_curve,
    )  # fmt: skip


@kernel
def fill_success(
    needs: Integers, logits: Floats, terms: Floats, effects: Floats, work: Floats, success: Floats
) -> None:
    """Items × examinees: the chance of a right answer."""
    odds, command = effects[-1], work[0]
    for item in range(len(needs)):
        fill_command(needs[item], terms[item], effects, work, command)
        low, high, row = logistic(logits[item, 0]), logistic(logits[item, 1]), success[item]
        for i in range(len(row)):
            chance = low + (high - low) * command[i]
            row[i] = chance * odds[i] / (chance * odds[i] + 1 - chance)
