"""A Q-matrix as it was written, and its checks."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from cdarel.inputs.data import QMatrix, Scale
from cdarel.inputs.names import numbered
from cdarel.inputs.vocabulary import ATTRIBUTE, ITEM, NUMBERED_ITEM
from cdarel.support.errors import CdarelError, listed


def step_names(items: Iterable[str], steps: Iterable[int]) -> list[str]:
    pairs = zip(items, steps, strict=True)
    return [f"{item}, step {n + 1}" for item, count in pairs for n in range(count)]


@dataclass(frozen=True, eq=False)
class Grid:
    """A Q-matrix as written, before it is known which way round it is."""

    source: str
    values: NDArray[np.int8]
    rows: tuple[str, ...]  # empty if they have no names
    columns: tuple[str, ...]
    corner: str = ""  # the heading above the rows' names
    notes: tuple[str, ...] = ()
    steps: tuple[int, ...] = ()  # if there is a row for each step; `rows` still names the items
    scales: tuple[Scale, ...] = ()  # if it was a QMatrix already
    points: Mapping[str, float] = field(default_factory=dict)  # by item, if it has such a column
    is_listed: bool = False  # whether it was made from lists of skills, a log or a QMatrix

    @property
    def is_oriented(self) -> bool:
        return self.is_listed or bool(self.steps)

    @property
    def item_count(self) -> int:
        return len(self.steps or self.values)

    @property
    def looks_transposed(self) -> bool:
        are_items = bool(self.columns) and all(name in NUMBERED_ITEM for name in self.columns)
        is_headed = self.corner in ATTRIBUTE or (are_items and self.corner not in ITEM)
        return is_headed and not self.is_oriented

    def transposed(self) -> "Grid":
        notes = (*self.notes, "The Q-matrix has its attributes in rows, so it was transposed.")
        return Grid(self.source, self.values.T, self.columns, self.rows, notes=notes)

    def without(self, items: Sequence[int], note: str) -> "Grid":
        kept = [n not in items for n in range(self.item_count)]
        values = self.values[np.repeat(kept, self.steps or 1)]
        attributes = self.columns or numbered("A", values.shape[1])
        if lost := [name for name, n in zip(attributes, values.any(0), strict=True) if not n]:
            raise CdarelError(
                f"{self.source}: only the excluded items need attribute {listed(lost)}. Keep one "
                "of them, or remove the attribute from the Q-matrix."
            )
        return replace(
            self,
            values=values,
            rows=tuple(compress(self.rows, kept)),
            steps=tuple(compress(self.steps, kept)),
            scales=tuple(compress(self.scales, kept)),
            notes=(*self.notes, note),
        )

    def checked(self, items: Sequence[str] = (), scales: tuple[Scale, ...] = ()) -> QMatrix:
        """The responses may supply the names of the items, and their scales."""
        items = tuple(items) or self.rows or numbered("item", self.item_count)
        attributes = self.columns or numbered("A", self.values.shape[1])
        self._check_names("item", items)
        self._check_names("attribute", attributes)
        if not (used := self.values.max(1)).all():
            rows = step_names(items, self.steps) if self.steps else items
            raise self._unused(
                "no attribute is marked for", "item", compress(rows, (used == 0).tolist())
            )
        highest = self.values.max(0).tolist()
        if 0 in highest:
            unused = (name for name, top in zip(attributes, highest, strict=True) if not top)
            raise self._unused("no item needs", "attribute", unused)
        if max(highest) > 1:
            self._check_levels(attributes)
        scales = scales or tuple(tuple(map(float, range(count + 1))) for count in self.steps)
        if all(scale == (0, 1) for scale in scales):
            scales = ()
        steps = tuple(len(scale) - 1 for scale in scales)
        values = self.values.repeat(steps, axis=0) if steps and not self.steps else self.values
        return QMatrix(np.ascontiguousarray(values), items, attributes, self.notes, steps, scales)

    def _check_names(self, kind: str, names: tuple[str, ...]) -> None:
        if "" in names:
            raise CdarelError(f"{self.source}: {kind} {names.index('') + 1} has no name.")
        if len(set(names)) < len(names):
            repeated = (name for name, count in Counter(names).items() if count > 1)
            raise CdarelError(f"{self.source}: {kind} {listed(repeated)} appears twice.")

    def _unused(self, fault: str, kind: str, names: Iterable[str]) -> CdarelError:
        return CdarelError(
            f"{self.source}: {fault} {kind} {listed(names)}. Put a 1 where it belongs, or remove "
            f"the {kind}."
        )

    def _check_levels(self, attributes: Sequence[str]) -> None:
        for name, needed in zip(attributes, self.values.T.tolist(), strict=True):
            if absent := set(range(1, max(needed))).difference(needed):
                level = min(absent)
                raise CdarelError(
                    f"{self.source}: no item asks for level {level} of {name}, so it cannot be "
                    f"told from level {level - 1}. Number the levels 1, 2, 3, … without gaps."
                )
