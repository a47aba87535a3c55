"""From a posterior over classes to mastery probabilities and decisions."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.engine.simd import NARROW, largest, load, total, zeros
from cdarel.support.typing import Floats, Integers

# Probabilities closer than this, relatively, are tied.
TIE = 1e-9


class ClassSummary(NamedTuple):
    """What the profiles within each padded class amount to."""

    attributes: Floats  # attributes × classes: the probability of having each
    purity: Floats  # the chance that two members have one profile
    peak: Floats  # the share of the likeliest profile
    winner: Integers  # the mask of that profile, after ties
    rank: Integers  # its rank in ties
    varying: Integers  # the attributes on which the likeliest profiles differ


@kernel
def summarise_classes(
    profiles: Integers, class_of: Integers, within: Floats, ranks: Integers, attributes: int,
    width: int,
) -> ClassSummary:  # fmt: skip
    floats, integers = np.empty((attributes + 2, width)), np.empty((3, width), np.int64)
    has, purity, peak = floats[:attributes], floats[attributes], floats[attributes + 1]
    winner, rank, varying = integers[0], integers[1], integers[2]
    for c in range(width):
        for row in range(attributes + 2):
            floats[row, c] = 0.0
        winner[c], rank[c], varying[c] = -1, len(profiles), 0
    for p in range(len(profiles)):
        c = class_of[p]
        purity[c] += within[p] ** 2
        peak[c] = max(peak[c], within[p])
        for k in range(attributes):
            has[k, c] += within[p] * (profiles[p] >> k & 1)
    for p in range(len(profiles)):
        c = class_of[p]
        if within[p] >= peak[c] * (1 - TIE):
            if winner[c] >= 0:
                varying[c] |= winner[c] ^ profiles[p]
            if ranks[p] < rank[c]:
                winner[c], rank[c] = profiles[p], ranks[p]
    return ClassSummary(has, purity, peak, winner, rank, varying)


@kernel
def mastery_of(posterior: Floats, attributes: Floats) -> Floats:
    rows, width = posterior.shape
    mastery, zero = np.empty((rows, len(attributes))), zeros(NARROW)
    for i in range(rows):
        for k in range(len(attributes)):
            sums = zero
            for c in range(0, width, NARROW):
                has = load(attributes, k * width + c, zero)
                sums = sums + load(posterior, i * width + c, zero) * has
            mastery[i, k] = min(total(sums), 1.0)
    return mastery


@kernel
def likeliest(posterior: Floats, classes: ClassSummary) -> tuple[Integers, Integers]:
    """Each row's likeliest profile, and the attributes on which its ties differ."""
    rows, width = posterior.shape
    decisions, undetermined = np.empty(rows, np.int64), np.empty(rows, np.int64)
    peak, winner, rank, varying = classes.peak, classes.winner, classes.rank, classes.varying
    zero = zeros(NARROW)
    for i in range(rows):
        top = 0.0
        for c in range(0, width, NARROW):
            top = max(top, largest(load(posterior, i * width + c, zero) * load(peak, c, zero)))
        top *= 1 - TIE
        # Nearly always one class stands out, which this finds without a branch.
        ties, best = 0, 0
        for c in range(width):
            tied = 1 if posterior[i, c] * peak[c] >= top else 0
            ties, best = ties + tied, best + tied * c
        differing = 0
        if ties > 1:
            best = -1
            for c in range(width):
                if posterior[i, c] * peak[c] >= top:
                    differing |= varying[c] | (winner[c] ^ winner[best] if best >= 0 else 0)
                    best = c if best < 0 or rank[c] < rank[best] else best
        decisions[i], undetermined[i] = winner[best], differing | varying[best]
    return decisions, undetermined
