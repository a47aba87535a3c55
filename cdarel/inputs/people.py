"""Find who each row of a wide table belongs to."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, DATE, Codes, distinct, is_number, labelled, sample, text
from cdarel.inputs.names import (
    BACKGROUND,
    EMAIL,
    ID,
    NAME,
    PERSON,
    ROW_ID,
    STAFF,
    TOTAL,
    Heading,
    loose,
    numbered,
)
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags

_ROWS = 200  # enough to tell ids from groups
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")
_NOBODY = re.compile(r"anonym\w*( \w+)?|-+|\?+", re.IGNORECASE)
_PER_ATTEMPT = Heading(r"(submission|attempt|response|entry|record|session).*|(unnamed:0)?")
_BIRTH = Heading(".*birth.*|dob|geburts.*|.*naissance|.*nacimiento")
_DIFFERENT = "and were read as different examinees. If they are retakes, add {} and {}."
_NAMESAKES = f"Some names repeat under different ids, {_DIFFERENT}"
_SHARED = f"Some rows have the same {{}} under different names, {_DIFFERENT}"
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
    def is_repeated(self) -> Flags:
        return pd.Series(self.codes).duplicated(keep=False).to_numpy() & (self.codes >= 0)

    @property
    def is_complete(self) -> bool:
        return bool(self.codes.min() >= 0)


class People(NamedTuple):
    """The two differ where a platform numbers the attempts, and only an address repeats."""

    label: Identity | None = None  # what names the examinees in the results
    person: Identity | None = None  # what shows a retake
    notes: tuple[str, ...] = ()


def identify(table: Table, spare: list[int], named: int | None, attempt: str | None) -> People:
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
    full_names = [_identity(table, names)] if names else []
    addresses = [n for n in words if _holds_addresses(table.names[n], words[n])]
    notes = []

    def told_apart(found: Identity, are_one: Callable[[set[str], set[str]], bool]) -> Identity:
        split = _by_name(found, full_names[0], are_one) if full_names and found.repeats else found
        notes.extend(
            [_SHARED.format(found.labels.name, *_as_retakes(table, found))] * (split is not found)
        )
        return split

    # Each class may number its pupils from 1. One word in common may be Bob Lee and Robert Lee.
    ids[:1] = [
        told_apart(found, lambda a, b: not (a and b and a.isdisjoint(b))) for found in ids[:1]
    ]
    own_ids = [found for found in ids if table.names[found.columns[0]] not in ROW_ID]
    if own_ids and own_ids[0].is_complete:
        label = ids[0] if ids[0].is_complete and not own_ids[0].repeats else own_ids[0]
        return People(None if is_indexed else label, own_ids[0], tuple(notes))

    # Ed Fox and Flo Fox may share an address. Ed Fox and "ed" are one person.
    mail = [
        told_apart(_identity(table, [n], True), lambda a, b: a <= b or b <= a)
        for n in addresses[:1]
    ]
    has_repeated_names = bool(full_names) and full_names[0].repeats
    if has_repeated_names and mail:
        unaddressed = full_names[0].is_repeated & (mail[0].codes < 0)
        mail = [] if unaddressed.any() and not mail[0].repeats else mail
    if has_repeated_names and not ids and not mail:
        ids = _roll_numbers(table, words)
    sure = [*own_ids, *mail, *ids]
    others = [] if is_indexed else full_names or ([] if sure else _first_column(table, words))
    person = next(iter([*(f for f in sure if f.repeats), *sure, *others]), None)
    if has_repeated_names and not mail:
        is_timed = any(DATE.search(words[n][0]) and table.names[n] not in _BIRTH for n in varied)
        if ids and _are_retakes(table, ids[0], full_names[0], is_timed, attempt):
            person = full_names[0]
        elif person is not full_names[0]:
            notes.append(_NAMESAKES.format(*_as_retakes(table, full_names[0])))
    labels = [found for found in (*ids, *others, *mail) if found.is_complete and not found.repeats]
    if person is not None and person.repeats and person.is_complete:
        labels = [person]
    return People(None if is_indexed else next(iter([*labels, *ids]), None), person, tuple(notes))


def _as_retakes(table: Table, identity: Identity) -> tuple[str, str]:
    return table.option("id", table.names[identity.columns[0]]), table.option("attempt", "first")


def _by_name(
    shared: Identity, names: Identity, are_one: Callable[[set[str], set[str]], bool]
) -> Identity:
    """Split an id or address among the people who share it, by the words of their names."""
    labels = np.array([*map(text, shared.labels), ""], object)[shared.codes]
    written = [*map(text, names.labels), ""]
    seen: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for row in np.flatnonzero(shared.is_repeated):
        name, users = written[names.codes[row]], seen[labels[row]]
        own = set(re.findall(r"\w+", name.casefold()))
        new = f"{labels[row]} ({name})" if users else labels[row]
        known = islice(users.items(), _ROWS)
        labels[row] = next((label for label, other in known if are_one(own, other)), new)
        users.setdefault(labels[row], own)
    codes, found = labelled(labels)
    is_split = len(found) > len(shared.labels)
    return Identity(shared.columns, codes, found.rename(shared.labels.name)) if is_split else shared


def _roll_numbers(table: Table, words: dict[int, list[str]]) -> list[Identity]:
    """A first column that tells namesakes apart, unless it only counts the rows of an export."""
    is_roll = (
        bool(words.get(0)) and table.names[0] not in _PER_ATTEMPT and not DATE.search(words[0][0])
    )
    found = _first_column(table, {0: words[0]}) if is_roll else []
    return [identity for identity in found if not identity.repeats]


def _are_retakes(
    table: Table, ids: Identity, names: Identity, is_timed: bool, attempt: str | None
) -> bool:
    """Whether repeated full names are no namesakes, beside ids that may count attempts."""
    repeats = np.count_nonzero(names.codes >= 0) - len(names.labels)
    are_full = all(" " in text(name) or not text(name).isascii() for name in names.labels[:20])
    is_count = tuple(map(text, ids.labels[:_ROWS])) == numbered("", min(len(table), _ROWS))
    may_count = is_count or loose(table.names[ids.columns[0]]).startswith("respon")
    are_many = bool(repeats >= max(3, len(table) / 10))
    are_people = len(names.labels) > min(len(table) / 4, 20)  # rather than a few schools
    return (
        may_count and are_people and (attempt is not None or (are_full and (is_timed or are_many)))
    )


def _holds_addresses(name: str, words: list[str]) -> bool:
    """One address throughout is the teacher's."""
    found = [word for word in words if _ADDRESS.fullmatch(word)]
    is_mail = name in EMAIL or 2 * len(found) > len(words)
    return is_mail and len(set(found)) > max(1, len(found) / 10)


def _first_column(table: Table, words: dict[int, list[str]]) -> list[Identity]:
    """Under a heading that is not known, a first column of labels that mostly differ.

    A time or a class may stand before it, if it holds full names.
    """
    found = []
    for n, own in words.items():
        name, kinds = table.names[n], set(own)
        are_full = n < 3 and all(
            " " in (w := text(c)) and w.istitle() for c in table.columns[n][:5]
        )
        are_full &= len(kinds) > 5 and not any(map(str.isdigit, "".join(own[:5])))
        is_label = name in PERSON or (
            (n == 0 or are_full) and name not in TOTAL and name not in BACKGROUND
        )
        is_measure = kinds <= set(BINARY) or any("." in word and is_number(word) for word in kinds)
        share = 0.8 if all(map(is_number, kinds)) else 0.25 if are_full else 0.5
        if is_label and not is_measure and len(kinds) > share * min(len(table), _ROWS):
            identity = _identity(table, [n])
            if not DATE.search(own[0]):
                return [identity]
            found = [] if identity.repeats else [identity]  # two can hand in at the same minute
    return found


def _identity(table: Table, columns: list[int], is_mail: bool = False) -> Identity:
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
    if attempt and (known := person or label):
        return None, [f"Found no retakes: nobody repeats in column {known.labels.name}."]
    if attempt and index is None:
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
