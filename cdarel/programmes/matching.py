"""The examinees of two sittings, matched by id."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.inputs import MISSING, Responses
from cdarel.inputs.cells import text, token
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Integers

ORDINALS = ("first", "second")


class Matching(NamedTuple):
    """Those of the first sitting in their order, then those who sat only the second."""

    examinees: pd.Index
    rows: Integers  # sittings × examinees: the row there, or -1
    notices: list[str]

    def side_by_side(self, first: Responses, second: Responses) -> Responses:
        """The first's items, then the second's. A further column prefers the first's."""
        values = np.hstack(
            [
                np.where(rows[:, None] < 0, np.int8(MISSING), read.values[rows])
                for read, rows in zip((first, second), self.rows, strict=True)
            ]
        )
        extras = [
            read.extra.iloc[rows[rows >= 0]].set_axis(np.flatnonzero(rows >= 0))
            for read, rows in zip((first, second), self.rows, strict=True)
            if read.extra is not None
        ]
        extra = None
        if extras:
            extras = [own.loc[:, ~own.columns.duplicated()] for own in extras]
            extra = extras[0].combine_first(extras[-1]).reindex(range(len(values)))
        return replace(
            first, values=values, examinees=self.examinees, items=first.items + second.items,
            weights=None, frequencies=None, extra=extra, indexes=(self.examinees,),
        )  # fmt: skip


def match(first: pd.Index, second: pd.Index) -> Matching:
    numbered = [_only_counts(first), _only_counts(second)]
    if all(numbered) and len(first) == len(second):
        notice = "The sittings have no ids, so their rows were matched in order."
        return Matching(first, np.tile(np.arange(len(first)), (2, 1)), [notice])
    if all(numbered) or (any(numbered) and (first.name or second.name)):
        lacking = "Neither sitting has" if all(numbered) else f"The {ORDINALS[numbered[1]]} has no"
        raise CdarelError(
            f"{lacking} ids, so their {len(first):,} and {len(second):,} rows cannot be matched. "
            "Give both a column of ids, and name it with id."
        )
    keys = [first, second]
    if first.dtype != second.dtype or first.dtype.kind not in "iu":
        keys = [pd.Index(list(map(text, ids.tolist())), object) for ids in keys]
    for own, ordinal in zip(keys, ORDINALS, strict=True):
        if not own.is_unique:
            raise CdarelError(
                f"In the {ordinal} sitting, the id {listed(own[own.duplicated()].unique(), 5)} "
                "stands in several rows. Keep one row for each examinee."
            )
    in_second = keys[1].get_indexer(keys[0])
    late = np.setdiff1d(np.arange(len(second)), in_second, assume_unique=True)
    _check_strays(keys[0][in_second < 0], keys[1][late], (in_second >= 0).any())
    in_first = np.append(np.arange(len(first)), np.full(len(late), -1))
    examinees = first.append(second[late]).set_names(first.names) if len(late) else first
    return Matching(examinees, np.array([in_first, np.append(in_second, late)]), [])


def _only_counts(ids: pd.Index) -> bool:
    return isinstance(ids, pd.RangeIndex) and ids.name is None and ids.start < 2 and ids.step == 1


def _check_strays(first: pd.Index, second: pd.Index, any_matched: bool) -> None:
    """Of the ids that only one sitting has."""
    spellings = {token(own): own for own in first}
    for own in second:
        if token(own) in spellings:
            raise CdarelError(
                f"The id {spellings[token(own)]} of the first sitting is written {own} in the "
                "second. Write the ids alike in both."
            )
    if not any_matched:
        raise CdarelError(
            f"No id is in both sittings: the first has {listed(first, 4)}, and the second "
            f"{listed(second, 4)}. Name the column of ids with id, and write them alike in both."
        )
