"""The permitted profiles as bit masks, and what each means to the user.

An attribute with levels is a chain of bits, one for reaching each level above 0.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError, check_choice
from cdarel.support.typing import Flags, Floats, Integers

MOST_PROFILES = 2**16
MOST_ATTRIBUTES = 60
# Without a hierarchy: where every profile is listed, and where none is.
MOST_LISTED_ATTRIBUTES, MOST_FREE_ATTRIBUTES = MOST_PROFILES.bit_length() - 1, 30
# A profile's label has one digit for each attribute.
HIGHEST_LEVEL = 9

Hierarchy = tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class ProfileSpace:
    """Whatever is by attribute here, or comes out of a method, is in the user's order."""

    attributes: tuple[str, ...]
    levels: tuple[int, ...]  # each attribute's highest
    first_bits: Integers  # each attribute's bit for level 1; those of higher levels follow it
    profiles: Integers  # ascending masks; empty if all are permitted and none is listed

    @staticmethod
    def of(
        qmatrix: QMatrix, hierarchy: Hierarchy, order: Integers, known: Integers | None = None,
        listed: bool = True,
    ) -> "ProfileSpace":  # fmt: skip
        """Bits follow the Q-matrix's columns with its rows in `order`, not the user's order.

        `known` (examinees × attributes) limits the profiles to theirs, to generate their answers.
        """
        names, columns = qmatrix.attributes, qmatrix.values.take(order, axis=0).T.tolist()
        levels, first_bits, width = tuple(map(max, columns)), [0] * len(names), 0
        for _, _, k in sorted(zip(columns, names, range(len(names)), strict=True)):
            first_bits[k], width = width, width + levels[k]
        check_attribute_count(width)
        if max(levels) > HIGHEST_LEVEL:
            raise CdarelError(f"The highest level is {max(levels)}; the limit is {HIGHEST_LEVEL}.")
        firsts = np.array(first_bits)
        if known is None and not (hierarchy or max(levels) > 1):
            _check_free(width, listed)
            profiles = np.arange(2**width if listed else 0)
        elif known is None:
            profiles = _permitted(names, levels, first_bits, hierarchy)
        else:
            profiles = np.union1d(((1 << known) - 1) @ (1 << firsts), [0, 2**width - 1])
        return ProfileSpace(names, levels, firsts, profiles)

    @staticmethod
    def of_masks(attributes: Sequence[str], profiles: Integers) -> "ProfileSpace":
        """Of ascending masks in which bit k is attribute k."""
        count = len(attributes)
        return ProfileSpace(tuple(attributes), (1,) * count, np.arange(count), profiles)

    @property
    def width(self) -> int:
        """The number of bits."""
        return sum(self.levels)

    @property
    def is_listed(self) -> bool:
        return len(self.profiles) > 0

    @property
    def count(self) -> int:
        """Of the permitted profiles, listed or not."""
        return len(self.profiles) or 2**self.width

    def refusal(self, task: str) -> CdarelError:
        """For a task that needs the list, where there is none."""
        remedy = "A model such as DINA keeps one."
        if self.width > MOST_LISTED_ATTRIBUTES:
            remedy = f"It takes a hierarchy, or at most {MOST_LISTED_ATTRIBUTES} attributes."
        return CdarelError(
            f"{task} needs a list of the {self.count:,} profiles, which this model of "
            f"{self.width} attributes does not keep. {remedy}"
        )

    @property
    def has_levels(self) -> bool:
        return max(self.levels) > 1

    @cached_property
    def attribute_masks(self) -> Integers:
        """Two profiles agree on an attribute if they agree on these bits."""
        return ((1 << np.array(self.levels)) - 1) << self.first_bits

    @cached_property
    def owners(self) -> Integers:
        """By bit: its attribute."""
        order = self.first_bits.argsort()
        return order.repeat(np.array(self.levels)[order])

    @cached_property
    def prerequisites(self) -> Integers:
        """By bit: the mask of those that nobody can hold it without."""
        bits = 1 << np.arange(self.width)
        if self.count == 2**self.width:
            return np.zeros_like(bits)
        holders = (self.profiles[self.profiles & bit > 0] for bit in bits)
        return np.array([np.bitwise_and.reduce(masks) for masks in holders]) ^ bits

    @cached_property
    def tie_ranks(self) -> Integers:
        """The lower rank wins a tie: fewest attributes, then those whose names sort first."""
        last_first = sorted(range(len(self.levels)), key=self.attributes.__getitem__, reverse=True)
        by_name = -self.values(self.profiles).T[last_first]
        return np.lexsort((*by_name, np.bitwise_count(self.profiles))).argsort()

    @cached_property
    def display_order(self) -> Integers:
        return self.ordered(self.profiles)

    @cached_property
    def profile_labels(self) -> list[str]:
        """In display order."""
        return self.labels(self.profiles[self.display_order])

    def ordered(self, masks: Integers) -> Integers:
        """The order by number of attributes, the user's first attributes first."""
        values = self.values(masks)
        return np.lexsort((*-values.T[::-1], values.sum(axis=1)))

    def values(self, masks: Integers) -> Integers:
        """Masks as rows of 0 and 1, or of the highest levels that they hold."""
        if not self.has_levels:
            return to_bits(masks, self.first_bits)
        own = (masks[..., None] & self.attribute_masks) >> self.first_bits
        return np.frexp(own)[1].astype(np.int64)

    def masks(self, values: Integers) -> Integers:
        """Profiles, given as rows of 0 and 1 or of levels."""
        return ((1 << values.astype(np.int64)) - 1) @ (1 << self.first_bits)

    def needs(self, rows: Integers) -> Integers:
        """Rows of a Q-matrix as masks. An item sees only whether its level is reached."""
        return (1 << rows.astype(np.int64) >> 1) @ (1 << self.first_bits)

    def touches(self, masks: Integers) -> Flags:
        """Masks × attributes: whether the mask has a bit of the attribute."""
        return masks[..., None] & self.attribute_masks > 0

    def level_shares(self, reached: Floats) -> list[Floats]:
        """By attribute, with a last axis over its levels from 0; from the chance of each bit."""
        ends = zip(self.first_bits, self.first_bits + self.levels, strict=True)
        return [np.abs(np.diff(reached[..., a:b], prepend=1, append=0)) for a, b in ends]

    def labels(self, masks: Integers) -> list[str]:
        return labels_of(self.values(masks))

    def names(self, mask: int) -> tuple[str, ...]:
        """The attributes that the mask touches."""
        pairs = zip(self.attributes, self.attribute_masks.tolist(), strict=True)
        return tuple(name for name, own in pairs if int(mask) & own)

    def requirements(self, mask: int) -> tuple[str, ...]:
        """As `names`, with the level where the attribute has several."""
        reached = zip(self.attributes, self.levels, self.values(np.array(mask)), strict=True)
        return tuple(
            f"{name} level {level}" if top > 1 else name for name, top, level in reached if level
        )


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


def _permitted(
    names: Sequence[str], levels: Sequence[int], first_bits: Sequence[int], hierarchy: Hierarchy
) -> Integers:
    """Ascending masks of the profiles in which level 1 of an attribute has its prerequisites'."""
    bit, top = dict(zip(names, first_bits, strict=True)), dict(zip(names, levels, strict=True))
    before = {name: {first for first, then in hierarchy if then == name} for name in names}
    try:
        order = list(TopologicalSorter(before).static_order())
    except CycleError as error:
        raise CdarelError(
            f"The hierarchy has a cycle: {' > '.join(error.args[1])}. Remove one of its links."
        ) from None
    profiles = np.zeros(1, np.int64)
    for name in order:
        needs = sum(1 << bit[first] for first in before[name])
        able, chains = profiles[profiles & needs == needs], (2 << np.arange(top[name])) - 1
        profiles = np.concatenate([profiles, (able | chains[:, None] << bit[name]).ravel()])
        _check_size(len(profiles), len(names))
    return np.sort(profiles)


def check_attribute_count(count: int) -> None:
    if count > MOST_ATTRIBUTES:
        raise CdarelError(
            f"{count} attributes are too many: the limit is {MOST_ATTRIBUTES} under "
            f"a hierarchy and {MOST_FREE_ATTRIBUTES} without."
        )


def _check_free(attributes: int, listed: bool) -> None:
    if attributes > MOST_FREE_ATTRIBUTES:
        raise CdarelError(
            f"{attributes} attributes are more than the limit of {MOST_FREE_ATTRIBUTES} without a "
            "hierarchy. Merge attributes, split the test, or state a hierarchy."
        )
    if listed and attributes > MOST_LISTED_ATTRIBUTES:
        raise CdarelError(
            f"{attributes} attributes give more profiles than the limit of {MOST_PROFILES:,} "
            f"({MOST_LISTED_ATTRIBUTES} free attributes) for a model that lists them. Choose "
            f'model="auto" or "flexible", which take up to {MOST_FREE_ATTRIBUTES} attributes, or '
            "state a hierarchy."
        )


def _check_size(profiles: int, attributes: int) -> None:
    if profiles > MOST_PROFILES:
        raise CdarelError(
            f"{attributes} attributes give more profiles than the limit of {MOST_PROFILES:,} "
            "under a hierarchy or with levels. Merge attributes or split the test. Without "
            f"either, the flexible model takes up to {MOST_FREE_ATTRIBUTES} attributes."
        )


def bits_of(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def subsets_of(mask: int) -> Integers:
    """Ascending."""
    subsets = [0]
    for bit in bits_of(mask):
        subsets += [subset | 1 << bit for subset in subsets]
    return np.array(subsets)


def to_masks(bits: Integers) -> Integers:
    """Rows of 0 and 1 as masks."""
    return bits @ (1 << np.arange(bits.shape[-1]))


def to_bits(masks: Integers, positions: Integers) -> Integers:
    """Masks as rows of 0 and 1, with a column for each bit position."""
    return (masks[..., None] >> positions) & 1


def labels_of(values: Integers) -> list[str]:
    characters = np.ascontiguousarray(values + ord("0"), np.uint32)
    return characters.view(f"U{values.shape[1]}")[:, 0].tolist()
