"""Find who each row of a wide table belongs to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, DATE, Codes, is_number, labelled, sample, text
from cdarel.inputs.names import BACKGROUND, EMAIL, ID, NAME, PERSON, ROW_ID, STAFF, TOTAL
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError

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

    def first_repeat(self) -> tuple[int, int]:
        """The first row that repeats a label, and the earlier row with that label."""
        row = int(np.argmax(pd.Series(self.codes).duplicated() & (self.codes >= 0)))
        return row, int(np.argmax(self.codes == self.codes[row]))


def identify(
    table: Table, spare: list[int], named: int | None
) -> tuple[Identity | None, Identity | None, list[str]]:
    """What names the examinees in the results, what shows a retake, and notes.

    The two differ where a platform numbers the attempts, and only an address repeats.
    """
    if named is not None:
        chosen = _identity(table, [named])
        return chosen, chosen, []
    index = table.index
    is_indexed = index is not None and (index.dtype.kind not in "iu" or index.name is not None)
    if index is not None and spare and not index.is_unique:  # rows drawn twice, on purpose
        spare = [] if is_indexed else spare
    words = {n: sample(table.columns[n]) for n in spare if table.names[n] not in STAFF}
    kinds = {n: set(found) for n, found in words.items()}
    varied = [n for n in words if len(kinds[n]) > len(words[n]) / 10 and not kinds[n] <= {*BINARY}]
    headed = [n for n in words if table.names[n] in ID]
    headed.sort(key=lambda n: -len(kinds[n]))
    names = [n for n in words if table.names[n] in NAME and not all(map(is_number, kinds[n]))]
    names = names if set(names) & set(varied) else []
    addresses = [n for n in words if _holds_addresses(table.names[n], words[n])][:1]

    ids = [_identity(table, [n]) for n in headed if kinds[n] and n not in names]
    mail = [_identity(table, addresses, is_mail=True)] if addresses else []
    full_names = [_identity(table, names)] if names else []
    own_ids = [found for found in ids if table.names[found.columns[0]] not in ROW_ID]
    sure = [*own_ids, *mail, *ids]
    others = [] if sure or names or is_indexed else _first_column(table, words)
    person = next(iter([*sure, *full_names * (not is_indexed), *others]), None)
    if person and not person.is_complete:  # an address can stand in for an id that is not written
        person = next((found for found in sure if found.is_complete), person)

    notes = []
    if names and person is not full_names[0] and full_names[0].repeats and not (own_ids or mail):
        notes.append(
            "Some names repeat under different ids, and were read as different examinees. If they "
            f"are retakes, add {table.option('id', table.names[names[0]])} and "
            f"{table.option('attempt', 'first')}."
        )
    if is_indexed:
        return None, person, notes
    if person and person.repeats and person.is_complete:
        return person, person, notes
    usable = [found for found in (*ids, *full_names, *mail, *others) if found.is_complete]
    unique = [found for found in usable if not found.repeats]
    if ids and ids[0].is_complete:
        unique = ids
    return next(iter([*unique, *ids]), None), person, notes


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
        if is_label and not is_measure and len(kinds) > share * min(len(table), 1000):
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
    if is_mail:
        cells = np.array([w.lower() if "@" in w else "" for w in map(text, cells)], object)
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


def repeat_error(table: Table, identity: Identity, may_be_retakes: bool = True) -> CdarelError:
    row, first = identity.first_repeat()
    label = text(identity.labels[identity.codes[row]])
    remedy = (
        f"If they are different people, choose the column that tells them apart with "
        f"{table.option('id', 'COLUMN')}, or do without this one with "
        f"{table.option('exclude', table.names[identity.columns[0]])}."
    )
    if _ROUNDED.fullmatch(label):
        remedy = "A spreadsheet has rounded the ids. Export them again, as text."
    elif may_be_retakes:
        remedy = f"If these are retakes, {table.choose_attempt()} {remedy}"
    return CdarelError(
        f"{table.place(row, identity.columns[0])}: duplicate id {label}, first seen in "
        f"{table.row_name(first)}. {remedy}"
    )


def are_rounded(identity: Identity) -> bool:
    return bool(
        _ROUNDED.fullmatch(text(identity.labels[identity.codes[identity.first_repeat()[0]]]))
    )
