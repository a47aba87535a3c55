"""A test laid out for the engine: its items and attributes in a canonical order, and its classes.

Inside the package, arrays by item and the bits of masks follow this order. Results are put back
in the user's order at the last moment.
"""

from copy import copy
from functools import cached_property

import numpy as np

from cdarel.cdm.layout_kernels import item_signatures, lay_out
from cdarel.cdm.profiles import labels_of, permitted_profiles, tie_ranks, to_bits, to_masks
from cdarel.cdm.settings import RULES, Settings
from cdarel.engine.patterns import by_item
from cdarel.engine.sample import Sample
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Floats, Integers

MOST_TABLE_CELLS = 2**25


class Layout:
    """`sample` decides the order, so that no reordering of the input changes any arithmetic.

    `known` (examinees × attributes) limits the profiles to theirs, for generating their answers.
    """

    def __init__(
        self,
        qmatrix: QMatrix,
        settings: Settings,
        sample: Sample | None = None,
        known: Integers | None = None,
    ) -> None:
        self.qmatrix, self.settings = qmatrix, settings
        count = len(qmatrix.items)
        signatures = (
            item_signatures(by_item(sample.answers), sample.counts) if sample else np.ones(count)
        )
        order = _ranked(signatures.tolist(), qmatrix.items)
        self.item_order: Integers = np.array(order)
        self.answered: Flags = signatures[self.item_order] > 0
        columns = qmatrix.values.take(self.item_order, axis=0).T
        attribute_order = _ranked(columns.tolist(), qmatrix.attributes)
        self.attributes = tuple(qmatrix.attributes[k] for k in attribute_order)
        # For each of the user's attributes, its bit.
        self.bits: Integers = np.array(attribute_order).argsort()

        if known is None:
            self.profiles = permitted_profiles(self.attributes, settings.hierarchy)
        else:
            self.profiles = np.union1d(known @ (1 << self.bits), [0, 2 ** len(self.bits) - 1])
        if count * len(self.profiles) > MOST_TABLE_CELLS:
            raise CdarelError(
                f"{count:,} items × {len(self.profiles):,} profiles is more than the limit of "
                f"{MOST_TABLE_CELLS:,}. Split the test, merge attributes, or state a hierarchy."
            )
        self.needs: Integers = (1 << self.bits) @ columns
        kinds = [RULES[settings.rules[item]] for item in order]
        self.groupings: Integers = np.array([kind[0] for kind in kinds])
        self.links: Integers = np.array([kind[1] for kind in kinds])
        self.class_of, self.sizes, self.cell_of, self.cell_starts, self.cell_masks = lay_out(
            self.profiles, self.needs, self.groupings, self.answered
        )
        self.classes = len(self.sizes)

    def with_settings(self, settings: Settings) -> "Layout":
        """The same layout under settings that have the same rules and hierarchy."""
        other = copy(self)
        other.settings = settings
        return other

    @cached_property
    def item_positions(self) -> Integers:
        """For each of the user's items, its place here."""
        return self.item_order.argsort()

    @cached_property
    def cell_items(self) -> Integers:
        return np.repeat(np.arange(len(self.needs)), np.diff(self.cell_starts))

    def cell_progress(self) -> Floats:
        """The share of its item's attributes that each cell has."""
        counts = self.cell_starts[1:] - self.cell_starts[:-1]
        return np.bitwise_count(self.cell_masks) / np.bitwise_count(self.needs).repeat(
            counts
        ).astype(float)

    @cached_property
    def cell_by_class(self) -> Integers:
        """Items × classes: the index among all cells."""
        return self.cell_of[:, : self.classes] + self.cell_starts[:-1, None]

    @cached_property
    def tie_ranks(self) -> Integers:
        return tie_ranks(self.profiles, self.attributes)

    @cached_property
    def display_order(self) -> Integers:
        """Profiles by their number of attributes, the user's first attributes first."""
        bits = self.users_bits(self.profiles)
        return np.lexsort((-to_masks(bits[:, ::-1]), bits.sum(axis=1)))

    @cached_property
    def profile_labels(self) -> list[str]:
        """In display order."""
        return self.labels(self.profiles[self.display_order])

    @cached_property
    def inseparable(self) -> tuple[str, ...]:
        """The attributes on which profiles of one class differ."""
        member = np.empty(self.classes, np.int64)
        member[self.class_of] = self.profiles
        return self.names(np.bitwise_or.reduce(self.profiles ^ member[self.class_of]))

    def users_bits(self, masks: Integers) -> Integers:
        """Masks as rows of 0 and 1 in the Q-matrix's column order."""
        return to_bits(masks, self.bits)

    def labels(self, masks: Integers) -> list[str]:
        return labels_of(self.users_bits(masks))

    def names(self, mask: int) -> tuple[str, ...]:
        pairs = zip(self.qmatrix.attributes, self.bits.tolist(), strict=True)
        return tuple(name for name, bit in pairs if int(mask) >> bit & 1)

    def cells_of(self, item: int) -> slice:
        return slice(self.cell_starts[item], self.cell_starts[item + 1])

    def cells_of_item(self, users_item: int) -> slice:
        return self.cells_of(self.item_positions[users_item])


def _ranked(keys: list, names: tuple[str, ...]) -> list[int]:
    return [entry[2] for entry in sorted(zip(keys, names, range(len(names)), strict=True))]
