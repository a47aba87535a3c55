"""Find who each row of a wide table belongs to."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.inputs.cells import BINARY, DATE, Codes, is_number, labelled, sample, text
from cdarel.inputs.examinees.identity import Identity, read_identity, split_by_name
from cdarel.inputs.names import numbered
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import BACKGROUND, EMAIL, ID, NAME, PERSON, ROW_ID, TOTAL, Heading
from cdarel.support.errors import CdarelError

Words = dict[int, list[str]]  # the first cells of each column that is no item

_ROWS = 200  # enough to tell ids from groups
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+")
_ROUNDED = re.compile(r"\d[.,]\d+e\+\d+", re.IGNORECASE)
_STAFF = Heading(".*(teacher|instructor|parent|guardian|grader|tutor|proctor|owner).*")
_PER_ATTEMPT = Heading("(submission|attempt|respon|entry|record|session).*|(unnamed:0)?")
_BIRTH = Heading(".*birth.*|dob|geburts.*|.*naissance|.*nacimiento")


class People(NamedTuple):
    """The two differ where a platform numbers the attempts, and only an address repeats."""

    label: Identity | None = None  # what names the examinees in the results
    person: Identity | None = None  # what shows a retake
    notes: tuple[str, ...] = ()


def identify(table: Table, spare: list[int], named: int | None, attempt: str | None) -> People:
    """Go by the named column, else by an id, an address, the names, or a first column."""
    if named is not None:
        chosen = read_identity(table, [named])
        return People(chosen, chosen)
    is_indexed = _is_indexed(table)
    if is_indexed and table.index is not None and not table.index.is_unique:
        return People()
    words = {n: sample(table.columns[n], _ROWS) for n in spare if table.names[n] not in _STAFF}
    ids, names = _ids_and_names(table, words)
    notes = []

    def told_apart(shared: Identity, of_family: bool) -> Identity:
        if (found := split_by_name(shared, names, of_family)) is not shared:
            fact = f"Some rows have the same {shared.labels.name} under different names"
            notes.append(_kept_apart(table, fact, shared))
        return found

    ids[:1] = [told_apart(found, False) for found in ids[:1]]
    own_ids = [found for found in ids if table.names[found.columns[0]] not in ROW_ID]
    if own_ids and own_ids[0].is_complete:
        label = ids[0] if ids[0].is_complete and not own_ids[0].repeats else own_ids[0]
        return People(None if is_indexed else label, own_ids[0], tuple(notes))

    addresses = [n for n in words if _holds_addresses(table.names[n], words[n])]
    mail = [told_apart(read_identity(table, [n], True), True) for n in addresses[:1]]
    by_name = []  # the names, if they repeat and nothing tells those rows apart
    if names and names.repeats and not (mail and _settles(mail[0], names)):
        ids, mail = ids or _roll_numbers(table, words), []
        if ids and not _are_retakes(table, words, ids[0], names, attempt):
            notes.append(_kept_apart(table, "Some names repeat under different ids", names))
        elif ids:
            by_name = [names]
    sure = [*by_name, *own_ids, *mail, *ids]
    others = [] if is_indexed else [names] if names else [] if sure else _first_column(table, words)
    person = next(iter([*(f for f in sure if f.repeats), *sure, *others]), None)
    labels = [found for found in (*ids, *others, *mail) if found.is_complete and not found.repeats]
    if person is not None and person.repeats and person.is_complete:
        labels = [person]
    return People(None if is_indexed else next(iter([*labels, *ids]), None), person, tuple(notes))


def _ids_and_names(table: Table, words: Words) -> tuple[list[Identity], Identity | None]:
    """The columns headed as ids, the most varied first, and the whole names."""
    kinds = {n: set(found) for n, found in words.items()}
    varied = {n for n in words if len(kinds[n]) > len(words[n]) / 10 and not kinds[n] <= {*BINARY}}
    names = [n for n in words if table.names[n] in NAME and not all(map(is_number, kinds[n]))]
    names = names if varied.intersection(names) else []
    headed = [n for n in words if table.names[n] in ID and kinds[n] and n not in names]
    headed = sorted([n for n in headed if n in varied] or headed, key=lambda n: -len(kinds[n]))
    ids = [read_identity(table, [n], all("@" in word for word in kinds[n])) for n in headed]
    return ids, read_identity(table, names) if names else None


def _kept_apart(table: Table, fact: str, shared: Identity) -> str:
    return (
        f"{fact}, and were read as different examinees. If they are retakes, add "
        f"{table.option('id', table.names[shared.columns[0]])} and "
        f"{table.option('attempt', 'first')}."
    )


def _settles(mail: Identity, names: Identity) -> bool:
    return bool(mail.repeats) or not (names.is_repeated & (mail.codes < 0)).any()


def _roll_numbers(table: Table, words: Words) -> list[Identity]:
    """A first column that tells namesakes apart, unless it only counts the rows of an export."""
    if not words.get(0) or table.names[0] in _PER_ATTEMPT or DATE.search(words[0][0]):
        return []
    return [found for found in _first_column(table, {0: words[0]}) if not found.repeats]


def _are_retakes(
    table: Table, words: Words, ids: Identity, names: Identity, attempt: str | None
) -> bool:
    """Whether repeated names are no namesakes, beside ids that may count attempts."""
    is_count = tuple(map(text, ids.labels[:_ROWS])) == numbered("", min(len(table), _ROWS))
    are_groups = len(names.labels) <= min(len(table) / 4, 20)
    if are_groups or not (is_count or table.names[ids.columns[0]] in _PER_ATTEMPT):
        return False
    are_full = all(" " in text(name) or not text(name).isascii() for name in names.labels[:20])
    is_timed = any(
        len(set(own)) > max(1, len(own) / 10) and DATE.search(own[0])
        for n, own in words.items()
        if table.names[n] not in _BIRTH
    )
    return bool(attempt) or (are_full and (is_timed or names.repeats >= max(3, len(table) / 10)))


def _holds_addresses(name: str, words: list[str]) -> bool:
    """One address throughout is the teacher's."""
    found = [word for word in words if _ADDRESS.fullmatch(word)]
    is_mail = name in EMAIL or 2 * len(found) > len(words)
    return is_mail and len(set(found)) > max(1, len(found) / 10)


def _first_column(table: Table, words: Words) -> list[Identity]:
    """Under a heading that is not known, a first column of labels that mostly differ.

    A time or a class may stand before it, if it holds full names.
    """
    found = []
    for n, own in words.items():
        name, kinds = table.names[n], set(own)
        are_full = n < 3 and len(kinds) > 5 and all(map(_is_full_name, table.columns[n][:5]))
        is_label = (n == 0 or are_full) and name not in TOTAL and name not in BACKGROUND
        is_measure = kinds <= set(BINARY) or any("." in word and is_number(word) for word in kinds)
        share = 0.8 if all(map(is_number, kinds)) else 0.25 if are_full else 0.5
        is_varied = len(kinds) > share * min(len(table), _ROWS)
        if (is_label or name in PERSON) and is_varied and not is_measure:
            identity = read_identity(table, [n])
            if not DATE.search(own[0]):
                return [identity]
            found = [] if identity.repeats else [identity]  # two can hand in at the same minute
    return found


def _is_full_name(cell: object) -> bool:
    return text(cell).istitle() and re.fullmatch(r"\D+ \D+", text(cell)) is not None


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
