"""Columns that say who a row belongs to, however the same person was written."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from cdarel.inputs.cells import Codes, distinct, labelled, text
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import NAME
from cdarel.support.typing import Flags

_NOBODY = re.compile(r"anonym\w*( \w+)?|-+|\?+", re.IGNORECASE)
_MOST_SHARING = 200  # people under one id whom a name is compared with


@dataclass(frozen=True, eq=False)
class Identity:
    columns: list[int]
    codes: Codes  # in order of appearance; -1 where nothing is written
    labels: pd.Index

    @property
    def repeats(self) -> int:
        return int(np.count_nonzero(self.codes >= 0)) - len(self.labels)

    @property
    def is_repeated(self) -> Flags:
        return pd.Series(self.codes).duplicated(keep=False).to_numpy() & (self.codes >= 0)

    @property
    def is_complete(self) -> bool:
        return bool(self.codes.min() >= 0)


def read_identity(table: Table, columns: list[int], is_mail: bool = False) -> Identity:
    table.check_calculated(columns)
    cells, name = table.columns[columns[0]], table.names[columns[0]]
    if len(columns) > 1:
        parts = zip(*(map(text, table.columns[n]) for n in columns), strict=True)
        cells, name = np.array([" ".join(filter(None, row)) for row in parts], object), "name"
    if is_mail or name in NAME:  # capitals and spaces make no difference, and "anonymous" is nobody
        codes, written = distinct(cells)
        spellings: dict[str, str] = {}
        words = [" ".join(text(cell).split()) for cell in written]
        words = [w if ("@" in w if is_mail else not _NOBODY.fullmatch(w)) else "" for w in words]
        cells = np.array([spellings.setdefault(w.lower(), w) for w in words], object)[codes]
    codes, labels = labelled(cells)
    return Identity(columns, codes, labels.rename(name if table.has_header and name else "id"))


def split_by_name(shared: Identity, names: Identity | None, of_family: bool) -> Identity:
    """Split an id or address among the people who share it.

    Each class may number its pupils from 1, but Bob Lee and Robert Lee under one id are one person.
    A family may share an address, so there Ed Fox is the same as "ed" but not as Flo Fox.
    """
    if names is None or not shared.repeats or len(names.labels) < len(shared.labels):
        return shared

    def are_one(a: set[str], b: set[str]) -> bool:
        return a <= b or b <= a or not (of_family or a.isdisjoint(b))

    labels = np.array([*map(text, shared.labels), ""], object)[shared.codes]
    written = [*map(text, names.labels), ""]
    seen: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for row in np.flatnonzero(shared.is_repeated):
        name, users = written[names.codes[row]], seen[labels[row]]
        own = set(re.findall(r"\w+", name.casefold()))
        new = f"{labels[row]} ({name})" if users else labels[row]
        known = islice(users.items(), _MOST_SHARING)
        labels[row] = next((label for label, other in known if are_one(own, other)), new)
        users.setdefault(labels[row], own)
    codes, found = labelled(labels)
    is_split = len(found) > len(shared.labels)
    return Identity(shared.columns, codes, found.rename(shared.labels.name)) if is_split else shared
