"""Attribute profiles as bit masks: which are permitted, and how they are labelled."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from cdarel.support.errors import CdarelError, check_choice
from cdarel.support.typing import Integers

MOST_PROFILES = 2**16
MOST_ATTRIBUTES = 60

Hierarchy = tuple[tuple[str, str], ...]


def read_hierarchy(pairs: object, attributes: Sequence[str]) -> Hierarchy:
    """Validate (prerequisite, attribute) pairs."""
    if pairs is None:
        return ()
    if not isinstance(pairs, list | tuple | set) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs
    ):
        raise CdarelError(
            "A hierarchy is a list of pairs with the prerequisite first, such as "
            f'[("{attributes[0]}", "{attributes[-1]}")], not {pairs!r}.'
        )
    what = "attribute in the hierarchy"
    return tuple(
        (check_choice(what, str(first), attributes), check_choice(what, str(then), attributes))
        for first, then in pairs
    )


def permitted_profiles(attributes: Sequence[str], hierarchy: Hierarchy = ()) -> Integers:
    """Ascending masks, bit k for attribute k, of the profiles that have their prerequisites."""
    check_attribute_count(len(attributes))
    if not hierarchy:
        _check_size(2 ** len(attributes), len(attributes))
        return np.arange(2 ** len(attributes))
    bit = {name: 1 << k for k, name in enumerate(attributes)}
    before = {name: {first for first, then in hierarchy if then == name} for name in attributes}
    try:
        order = list(TopologicalSorter(before).static_order())
    except CycleError as error:
        raise CdarelError(
            f"The hierarchy has a cycle: {' > '.join(error.args[1])}. Remove one of its links."
        ) from None
    profiles = np.zeros(1, np.int64)
    for name in order:
        needs = sum(bit[first] for first in before[name])
        profiles = np.concatenate([profiles, profiles[profiles & needs == needs] | bit[name]])
        _check_size(len(profiles), len(attributes))
    return np.sort(profiles)


def check_attribute_count(count: int) -> None:
    if count > MOST_ATTRIBUTES:
        raise CdarelError(
            f"{count} attributes are too many: the limit is {MOST_ATTRIBUTES} under "
            f"a hierarchy and {MOST_PROFILES.bit_length() - 1} without."
        )


def _check_size(profiles: int, attributes: int) -> None:
    if profiles > MOST_PROFILES:
        raise CdarelError(
            f"{attributes} attributes give more profiles than the limit of {MOST_PROFILES:,} "
            f"({MOST_PROFILES.bit_length() - 1} free attributes). Merge attributes, split the "
            "test, or state a hierarchy."
        )


def to_masks(bits: Integers) -> Integers:
    """Rows of 0 and 1 as masks."""
    return bits @ (1 << np.arange(bits.shape[-1]))


def to_bits(masks: Integers, positions: Integers) -> Integers:
    """Masks as rows of 0 and 1, with a column for each bit position."""
    return (masks[..., None] >> positions) & 1


def labels_of(bits: Integers) -> list[str]:
    characters = np.ascontiguousarray(bits + ord("0"), np.uint32)
    return characters.view(f"U{bits.shape[1]}")[:, 0].tolist()


def tie_ranks(profiles: Integers, attributes: Sequence[str]) -> Integers:
    """The lower rank wins a tie: fewest attributes, then having those whose names sort first."""
    last_first = sorted(range(len(attributes)), key=attributes.__getitem__, reverse=True)
    by_name = to_masks(to_bits(profiles, np.array(last_first)))
    return np.lexsort((-by_name, np.bitwise_count(profiles))).argsort()
