"""Weighted sums over a block of posterior rows. Rows are padded to whole vectors."""

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.engine.simd import NARROW, add_to, load, loop_log, splat, total, zeros
from cdarel.support.typing import Floats, Integers

# Rows of the attribute moments: means of m, m², the entropy of m, and (by class) squared mean m;
# of the decision, its product with m, and (by class) its squared mean; and of being undetermined.
RATE, SQUARE, ENTROPY, PARALLEL, DECIDED, HITS, BOTH, UNDETERMINED = range(8)
# Entries of the pattern moments.
CONSISTENCY, ACCURACY, RETEST, TIED = range(4)


@kernel
def add_posteriors(
    posterior: Floats, mastery: Floats, weights: Floats, purity: Floats,
    by_class: Floats, sums: Floats, consistency: Floats,
) -> None:  # fmt: skip
    """Add to `by_class` (Σ W·m by attribute, then Σ W) and `sums`; fill each row's Σ W²."""
    (rows, width), attributes, zero = posterior.shape, mastery.shape[1], zeros(NARROW)
    for i in range(rows):
        squares = zero
        for c in range(0, width, NARROW):
            value = load(posterior, i * width + c, zero)
            squares = squares + value * value * load(purity, c, zero)
            value = value * splat(weights[i], zero)
            for k in range(attributes + 1):
                part = value * splat(mastery[i, k], zero) if k < attributes else value
                add_to(by_class, k * width + c, part)
        consistency[i] = total(squares)
    column = np.empty(rows)
    for k in range(attributes):
        for i in range(rows):
            column[i] = mastery[i, k]
        rate, square, entropy = 0.0, 0.0, 0.0
        for i in range(rows):
            m, weight = column[i], weights[i]
            rate += weight * m
            square += weight * m * m
            entropy -= weight * m * loop_log(max(m, 1e-300))
            entropy -= weight * (1 - m) * loop_log(max(1 - m, 1e-300))
        sums[RATE, k] += rate
        sums[SQUARE, k] += square
        sums[ENTROPY, k] += entropy


@kernel
def add_rows(posterior: Floats, weights: Floats, targets: Integers, sums: Floats) -> None:
    """Add each weighted row to its target row of `sums`."""
    width, zero = posterior.shape[1], zeros(NARROW)
    for i in range(len(posterior)):
        weight, start = splat(weights[i], zero), targets[i] * width
        for c in range(0, width, NARROW):
            add_to(sums, start + c, weight * load(posterior, i * width + c, zero))


@kernel
def add_decisions(joint: Floats, decisions: Integers, by_class: Floats) -> None:
    """From decisions × classes, add to `by_class` the mass for each attribute, then squares."""
    attributes = len(by_class) - 1
    for e in range(len(joint)):
        for k in range(attributes):
            for c in range(joint.shape[1] if decisions[e] >> k & 1 else 0):
                by_class[k, c] += joint[e, c]
        for c in range(joint.shape[1]):
            by_class[attributes, c] += joint[e, c] ** 2


@kernel
def finish(posteriors: Floats, decided: Floats, has: Floats, sums: Floats, pattern: Floats) -> None:
    """Sum over classes what `add_posteriors` and `add_decisions` gathered by class."""
    attributes = len(has)
    for c in range(posteriors.shape[1]):
        size = posteriors[attributes, c]
        if size > 1e-100:
            pattern[RETEST] += decided[attributes, c] / size
            for k in range(attributes):
                sums[PARALLEL, k] += posteriors[k, c] ** 2 / size
                sums[DECIDED, k] += decided[k, c]
                sums[HITS, k] += decided[k, c] * has[k, c]
                sums[BOTH, k] += decided[k, c] ** 2 / size


@kernel
def share_set(masks: Integers, weights: Floats, attributes: Integers) -> Floats:
    """The weighted share of masks that touch each attribute's mask, then that touch any."""
    shares, everyone = np.empty(len(attributes) + 1), 0.0
    for i in range(len(masks)):
        everyone += weights[i]
    for k in range(len(shares)):
        bits, weight = attributes[k] if k < len(attributes) else -1, 0.0
        for i in range(len(masks)):
            weight += weights[i] if masks[i] & bits else 0.0
        shares[k] = weight / everyone
    return shares


@kernel
def pairwise_agreement(decisions: Integers, weights: Floats, attributes: Integers) -> Floats:
    """Agreement over all pairs of administrations, by attribute's mask and then for the pattern.

    `decisions` is examinees × administrations, with each row sorted.
    """
    result, everyone, count = np.empty(len(attributes) + 1), 0.0, decisions.shape[1]
    for k in range(len(result)):
        result[k] = 0.0
    for i in range(len(decisions)):
        everyone += weights[i]
        for k in range(len(attributes)):
            rest, at_least, pairs = attributes[k], count, 0
            while at_least:
                bit, above = rest & -rest, 0
                for h in range(count if bit else 0):
                    above += decisions[i, h] & bit != 0
                pairs += (at_least - above) * (at_least - above - 1) // 2
                rest, at_least = rest - bit, above
            result[k] += weights[i] * pairs
        run, pairs = 0, 0
        for h in range(1, count):
            run = (run + 1) * (decisions[i, h] == decisions[i, h - 1])
            pairs += run
        result[len(attributes)] += weights[i] * pairs
    for k in range(len(result)):
        result[k] /= everyone * (count * (count - 1) // 2)
    return result
