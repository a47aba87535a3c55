"""A test as a graph in which factors, each of one or more steps, join the bits that they need."""

from functools import lru_cache
from itertools import chain

import numpy as np

from cdarel.cdm.profiles import bits_of, subsets_of
from cdarel.cdm.unlisted.belief_kernels import Graph
from cdarel.support.typing import Integers

# Two factors that share two bits form a loop, round which evidence would count twice. They are
# joined if they then have at most this many bits, or no more than the larger had.
_JOINED_BITS = 4
# More answers in one factor could underflow their likelihood.
_MOST_MEMBERS = 32
# The decimal digits that all the messages to one bit may add to its odds, short of overflowing.
_DIGITS = 270


@lru_cache(maxsize=8)
def graph_of(needs: tuple[int, ...], used: tuple[bool, ...]) -> Graph:
    """Of the `used` steps. Factors with few bits come first, as their messages are the surest."""
    factors = sorted(_factors(needs, used), key=lambda factor: factor[0].bit_count())
    masks, members = [mask for mask, _ in factors], [steps for _, steps in factors]
    bits = list(map(bits_of, masks))
    firsts = starts_of([1 << mask.bit_count() for mask in needs])
    cells = (
        firsts[step] + subsets_of(needs[step]).searchsorted(subsets_of(mask) & needs[step])
        for mask, steps in factors
        for step in steps
    )
    edge_bits = np.fromiter(chain(*bits), np.int64)
    return Graph(
        starts_of(list(map(len, bits))),
        edge_bits,
        starts_of([1 << len(own) for own in bits]),
        starts_of(list(map(len, members))),
        np.fromiter(chain(*members), np.int64),
        np.concatenate([np.empty(0, np.int64), *cells]),
        10 ** (_DIGITS / max(np.bincount(edge_bits).max(initial=0), 3)),
    )


def starts_of(sizes: list[int] | Integers) -> Integers:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def _factors(needs: tuple[int, ...], used: tuple[bool, ...]) -> list[tuple[int, list[int]]]:
    """Each step, the widest first, joins the factor that it shares most with and widens least."""
    masks, members = np.zeros(len(needs), np.int64), np.zeros(len(needs), np.int64)
    factors: list[list[int]] = []
    for step in sorted(np.flatnonzero(used).tolist(), key=lambda step: -needs[step].bit_count()):
        own, known = needs[step], masks[: len(factors)]
        shared, joined = (np.bitwise_count(each).astype(int) for each in (known & own, known | own))
        fits = (known == own) | (shared > 1) & ((joined <= _JOINED_BITS) | (known | own == known))
        fits &= members[: len(factors)] < _MOST_MEMBERS
        factor = int((fits * (64 * shared - joined)).argmax()) if fits.any() else len(factors)
        factors += [[]] * (factor == len(factors))
        factors[factor].append(step)
        masks[factor] |= own
        members[factor] += 1
    return list(zip(masks.tolist(), factors, strict=False))
