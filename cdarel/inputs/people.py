"""Find who each row of a wide table belongs to."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, DATE, Codes, is_number, labelled, sample, text
from cdarel.inputs.names import (
    BACKGROUND,
    EMAIL,
    ID,
    NAME,
    PERSON,
    ROW_ID,
    STAFF,
    TOTAL,
    loose,
    numbered,
)
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

_ROWS = 200  # enough to tell ids from groups
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")
_ROUNDED = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Identity:
    """Columns that together say who a row belongs to."""

    columns: list[int]
    codes: Codes  # in order of appearance; -1 where nothing is written
    labels: pd.Index

    @property
    def repeats(self) -> bool:
        return int(np.count_nonzero(self.codes >= 0)) > len(self.labels)

    @property
    def is_complete(self) -> bool:
        return bool(self.codes.min() >= 0)


class People(NamedTuple):
    """The two differ where a platform numbers the attempts, and only an address repeats."""

    label: Identity | None = None  # what names the examinees in the results
    person: Identity | None = None  # what shows a retake
    notes: tuple[str, ...] = ()


def identify(table: Table, spare: list[int], named: int | None) -> People:
    """Go by the named column, else by an id, an address, the names, or a first column."""
    if named is not None:
        chosen = _identity(table, [named])
        return People(chosen, chosen)
    is_indexed = _is_indexed(table)
    if is_indexed and table.index is not None and not table.index.is_unique:
        return People()
    words = {n: sample(table.columns[n], _ROWS) for n in spare if table.names[n] not in STAFF}
    kinds = {n: set(found) for n, found in words.items()}
    varied = {n for n in words if len(kinds[n]) > len(words[n]) / 10 and not kinds[n] <= {*BINARY}}
    names = [n for n in words if table.names[n] in NAME and not all(map(is_number, kinds[n]))]
    names = names if varied.intersection(names) else []
    headed = [n for n in words if table.names[n] in ID and kinds[n] and n not in names]
    headed = sorted([n for n in headed if n in varied] or headed, key=lambda n: -len(kinds[n]))
    ids = [_identity(table, [n], all("@" in word for word in kinds[n])) for n in headed]
    own_ids = [found for found in ids if table.names[found.columns[0]] not in ROW_ID]
    if own_ids and own_ids[0].is_complete:
        label = ids[0] if ids[0].is_complete and not own_ids[0].repeats else own_ids[0]
        return People(None if is_indexed else label, own_ids[0])

    addresses = [n for n in words if _holds_addresses(table.names[n], words[n])]
    mail = [_identity(table, [n], is_mail=True) for n in addresses[:1]]
    full_names = [_identity(table, names)] if names else []
    sure = [*own_ids, *mail, *ids]
    others = [] if is_indexed else full_names or ([] if sure else _first_column(table, words))
    person = next(iter([*(f for f in sure if f.repeats), *sure, *others]), None)
    if ids and full_names and not mail and _are_retakes(table, ids[0], full_names[0]):
        person = full_names[0]
    notes = []
    if full_names and person is not full_names[0] and full_names[0].repeats and not mail:
        notes.append(
            "Some names repeat under different ids, and were read as different examinees. If they "
            f"are retakes, add {table.option('id', table.names[names[0]])} and "
            f"{table.option('attempt', 'first')}."
        )
    labels = [found for found in (*ids, *others, *mail) if found.is_complete and not found.repeats]
    if person is not None and person.repeats and person.is_complete:
        labels = [person]
    return People(None if is_indexed else next(iter([*labels, *ids]), None), person, tuple(notes))


def _are_retakes(table: Table, ids: Identity, names: Identity) -> bool:
    """Whether too many full names repeat to be namesakes, beside ids that may count attempts."""
    repeats = np.count_nonzero(names.codes >= 0) - len(names.labels)
    are_full = all(" " in text(name) or not text(name).isascii() for name in names.labels[:20])
    is_count = tuple(map(text, ids.labels[:_ROWS])) == numbered("", min(len(table), _ROWS))
    may_count = is_count or loose(table.names[ids.columns[0]]).startswith("respon")
    return bool(repeats >= max(3, len(table) / 10)) and are_full and may_count


def _holds_addresses(name: str, words: list[str]) -> bool:
    """One address throughout is the teacher's."""
    found = [word for word in words if _ADDRESS.fullmatch(word)]
    is_mail = name in EMAIL or 2 * len(found) > len(words)
    return is_mail and len(set(found)) > max(1, len(found) / 10)


def _first_column(table: Table, words: dict[int, list[str]]) -> list[Identity]:
    """Under a heading that is not known, a first column of labels that mostly differ."""
    for n, found in words.items():
        name, kinds = table.names[n], set(found)
        is_label = name in PERSON or (n == 0 and name not in TOTAL and name not in BACKGROUND)
        is_measure = kinds <= set(BINARY) or any("." in word and is_number(word) for word in kinds)
        share = 0.8 if all(map(is_number, kinds)) else 0.5
        if is_label and not is_measure and len(kinds) > share * min(len(table), _ROWS):
            identity = _identity(table, [n])
            # Two people can hand in at the same minute.
            return [] if identity.repeats and DATE.search(found[0]) else [identity]
    return []


def _identity(table: Table, columns: list[int], is_mail: bool = False) -> Identity:
    table.check_calculated(columns)
    cells = table.columns[columns[0]]
    if len(columns) > 1:
        parts = zip(*(map(text, table.columns[n]) for n in columns), strict=True)
        cells = np.array([" ".join(filter(None, row)) for row in parts], object)
    if is_mail:  # capitals make no difference, and "anonymous" is nobody
        cells = np.array([word * ("@" in word) for word in map(text, cells)], object)
        spellings = {word.lower(): word for word in cells[::-1]}
        cells = np.array([spellings[word.lower()] for word in cells], object)
    codes, labels = labelled(cells)
    name = table.names[columns[0]] if len(columns) == 1 else "name"
    return Identity(columns, codes, labels.rename(name if table.has_header and name else "id"))


def examinee_ids(table: Table, identity: Identity) -> pd.Index:
    """One id for each row."""
    column = identity.columns[0]
    if not identity.is_complete:
        raise CdarelError(
            f"{table.place(int(identity.codes.argmin()), column)}: no id. Give the examinee one, "
            f"or choose another column with {table.option('id', 'COLUMN')}. If the row is not an "
            "examinee, delete it."
        )
    return identity.labels.take(identity.codes) if identity.repeats else identity.labels


def owners(table: Table, people: People, attempt: str | None) -> tuple[Codes | None, list[str]]:
    """Who each row belongs to, if there are attempts to choose from, and notes."""
    label, person, _ = people
    for identity in (person, label):
        if identity is not None and identity.repeats:
            _refuse_repeats(table, identity, attempt)
            return identity.codes, []
    index = table.index if label is None and _is_indexed(table) else None
    if index is not None and attempt and not index.is_unique:
        return labelled(index.to_numpy())[0], []
    if index is not None and index.name is not None and not index.is_unique:
        # A DataFrame's rows may have been drawn twice on purpose, as in a bootstrap.
        return None, [
            "Some labels of the index repeat, and each row was read as an examinee. If they are "
            f"retakes, {table.choose_attempt()}"
        ]
    if attempt and index is None and not (label or person):
        raise CdarelError(
            f"{table.source}: found no column that says whose attempt each row is. Name it with "
            f"{table.option('id', 'COLUMN')}."
        )
    return None, []


def _is_indexed(table: Table) -> bool:
    """Whether a DataFrame's index names the examinees, rather than counting rows."""
    index = table.index
    return index is not None and (index.dtype.kind not in "iu" or index.name is not None)


def _refuse_repeats(table: Table, identity: Identity, attempt: str | None) -> None:
    row = int(np.argmax(pd.Series(identity.codes).duplicated() & (identity.codes >= 0)))
    first = int(np.argmax(identity.codes == identity.codes[row]))
    label = text(identity.labels[identity.codes[row]])
    if _ROUNDED.fullmatch(label):
        remedy = "A spreadsheet has rounded the ids. Export them again, as text."
    elif attempt is None:
        remedy = (
            f"If these are retakes, {table.choose_attempt()} If they are different people, name "
            f"the column that tells them apart with {table.option('id', 'COLUMN')}, or do without "
            f"this one with {table.option('exclude', table.names[identity.columns[0]])}."
        )
    else:
        return
    raise CdarelError(
        f"{table.place(row, identity.columns[0])}: duplicate id {label}, first seen in "
        f"{table.row_name(first)}. {remedy}"
    )
