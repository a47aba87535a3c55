"""An item's success probabilities as an intercept, main effects and interactions."""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import ANY
from cdarel.engine.regression import IDENTITY, LOG, LOGIT
from cdarel.support.errors import check_choice
from cdarel.support.typing import Floats, Integers

_LINKS = {"identity": IDENTITY, "logit": LOGIT, "log": LOG}


class Term(NamedTuple):
    """Terms sort by their number of attributes, then by name."""

    size: int
    name: str
    cell: int  # counted from the item's first


class Effects:
    """The effects of the user's item at `place`, on `link` or on the item's own."""

    def __init__(self, layout: Layout, place: int, link: str | None) -> None:
        item, self.cells = layout.items.positions[place], layout.cells_of_item(place)
        own = LOGIT if layout.rules[item] == "lcdm" else layout.links[item] or IDENTITY
        self.link: int = own if link is None else _LINKS[check_choice("link", link, _LINKS)]
        masks, joint = (
            layout.cell_masks[self.cells],
            " or " if layout.groupings[item] == ANY else " × ",
        )
        self.below: list[Integers] = [
            np.flatnonzero(masks[:c] & ~mask == 0) for c, mask in enumerate(masks)
        ]
        self.terms: list[Term] = []
        for cell, mask in enumerate(masks):
            # Under a hierarchy an attribute comes only with its prerequisites.
            new = mask & ~np.bitwise_or.reduce(masks[self.below[cell]], initial=0)
            # On its own link, an additive item has no interactions.
            if new or not cell or layout.links[item] != self.link:
                names = layout.space.requirements(new or mask)
                self.terms.append(Term(len(names), joint.join(names) or "intercept", cell))
        self.terms.sort()

    def of(self, by_cell: Floats) -> Floats:
        """By term: what its cell adds to the effects below it."""
        effects = by_cell.copy()
        for cell, below in enumerate(self.below):
            effects[cell] -= effects[below].sum(axis=0)
        return effects[[term.cell for term in self.terms]]
