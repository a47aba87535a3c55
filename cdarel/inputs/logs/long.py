"""Tables with one row for each answer: find their columns, and choose among attempts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import (
    BINARY,
    Codes,
    amounts,
    differs,
    distinct,
    holds_words,
    kinds,
    labelled,
    text,
    token,
)
from cdarel.inputs.examinees.attempts import one_attempt
from cdarel.inputs.items.headings import SCORE_WORD, item_names
from cdarel.inputs.names import overlap
from cdarel.inputs.options import ReadOptions, missing_tokens, several
from cdarel.inputs.scores.key import read_key
from cdarel.inputs.table import Detail, Table, as_column
from cdarel.inputs.vocabulary import ANSWER, ATTRIBUTE, EMAIL, ID, ITEM, PERSON, ROW_ID
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Flags, Floats

NAME_COLUMNS = "--id COLUMN, --item COLUMN and --answer COLUMN (in Python, id=, item= and answer=)"


def with_index_columns(table: Table) -> Table:
    """A long DataFrame may keep its ids and items in the index."""
    index = table.index
    levels = [] if index is None else [name for name in index.names if name is not None]
    levels = [name for name in levels if text(name) not in table.names]
    if index is None or not levels:
        return table
    columns = [as_column(index.get_level_values(name)) for name in levels]
    return replace(
        table, names=[*map(text, levels), *table.names], columns=[*columns, *table.columns]
    )


def item_column(table: Table, items: Sequence[str], options: ReadOptions) -> int | None:
    """The column whose cells name the items, if the table is long."""
    if options.get("item") is not None:
        return table.find(options["item"], "the items")
    headed = [n for n, name in enumerate(table.names) if name in ITEM]
    if not items:
        return headed[0] if headed else None
    if not table.has_header and not (table.is_file and len(table.columns) == 3):
        return None
    shares = {}
    for n in headed or range(len(table.columns)):
        cells = distinct(table.columns[n])[1]
        names = [text(cell) for cell in cells] if len(cells) < 100_000 else []
        # Ids and scores can look like numbered items, so numbers need the heading.
        if headed or not all(name.isdecimal() for name in names if name):
            is_few = headed or len(names) <= 2 * len(items) + 1
            share = item_names(tuple(items)).share(names) if is_few else 0
            shares[n] = overlap(items, names), share if headed or share > 0.5 else 0
    best = max(shares, key=shares.__getitem__, default=None)
    return best if best is not None and any(shares[best]) else None


class Log:
    """A table's answers, each with its learner and item."""

    def __init__(self, table: Table, item: int | None, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.columns, is_guess = _roles(table, item, options)
        self.learner_codes, self.learners = self._coded(self.columns[0])
        self.item_codes, self.items = self._coded(self.columns[1])
        self.answers = table.select(self.columns[2:])
        learner, question, answer = table.named(self.columns)
        note = f"Read one answer from each row: column {answer}, by {learner} and {question}."
        self.notes = [note if is_guess else Detail(note)]

    def _coded(self, column: int) -> tuple[Codes, pd.Index]:
        self.table.check_calculated([column])
        codes, labels = labelled(self.table.columns[column])
        if codes.min() < 0:
            raise CdarelError(
                f"{self.table.place(int(codes.argmin()), column)}: the cell is empty."
            )
        return codes, labels.rename(self.table.names[column] if self.table.has_header else "id")

    def single_attempts(self, wanted: Flags) -> Flags:
        """Of the wanted rows, one for each learner and item."""
        table, rule = self.table, self.options.get("attempt")
        pairs = self.learner_codes.astype(np.int64) * len(self.items) + self.item_codes
        wanted = wanted & ~self._copies(pairs)
        again = np.zeros(len(table), bool)
        again[wanted] = pd.Series(pairs[wanted]).duplicated()
        if not again.any():
            return wanted
        if rule is None:
            row = int(np.argmax(again))
            raise CdarelError(
                f"{table.place(row)}: {self.learners[self.learner_codes[row]]} answers "
                f"{self.items[self.item_codes[row]]} again, as in "
                f"{table.row_name(int(np.argmax(pairs == pairs[row])))}. To keep one, "
                f"{table.choose_attempt()}"
            )
        owners, spare = np.where(wanted, pairs, -1), table.others(self.columns)
        kept, note = one_attempt(table, spare, owners, self._merit(again), rule)
        self.notes.append(note)
        return wanted & kept

    def _copies(self, pairs: np.ndarray) -> Flags:
        """Some logs repeat an answer once for each skill of its item."""
        table = self.table
        skills = [n for n in table.others(self.columns) if table.names[n] in ATTRIBUTE]
        if not skills:
            return np.zeros(len(table), bool)
        answer, skill = (distinct(table.columns[n])[0] for n in (self.columns[2], skills[0]))
        rows = pd.DataFrame({"pair": pairs, "answer": answer, "skill": skill})
        rows["skill"] = rows.groupby(list(rows)).cumcount()
        if (copies := rows.duplicated().to_numpy()).any():
            self.notes.append(f"Left out {copies.sum():,} rows that repeat an answer for a skill.")
        return copies

    def _merit(self, again: Flags) -> Floats:
        """Each row's score. What is no score ranks highest, so that it is reported."""
        options = self.options
        codes, cells = distinct(self.answers.columns[0])
        words = np.array([token(cell) for cell in cells], object)
        merit = np.nan_to_num(amounts(words), nan=np.inf)
        if options.get("correct") is not None:
            merit = words == token(options["correct"])
        merit = merit[codes].astype(float)
        if options.get("key") is not None:
            repeated = np.unique(self.item_codes[again])
            key = np.full(len(self.items), "", object)
            key[repeated] = read_key(options, [text(name) for name in self.items[repeated]])[0]
            merit = (words[codes] == key[self.item_codes]).astype(float)
        missing = missing_tokens(options)
        return np.where(np.array([word in missing for word in words])[codes], np.nan, merit)


def _roles(table: Table, item: int | None, options: ReadOptions) -> tuple[list[int], bool]:
    """The learner, item and answer columns: as named, else by heading, else the one left.

    Also tells whether another column could have been meant.
    """
    learner, answer = options.get("id"), options.get("answer")
    found = {
        "ids": None if learner is None else table.find(learner, "the ids"),
        "items": item,
        "answers": None if answer is None else table.find(answer, "the answers"),
    }
    is_guess = len(table.columns) > 3 and None in (learner, answer)
    excluded = [table.find(name, "exclude") for name in several(options.get("exclude"))]

    def choices(headings: Sequence[Any]) -> list[int]:
        free = table.others([*excluded, *found.values()])
        families = ([n for n in free if table.names[n] in heading] for heading in headings)
        return next(filter(None, families), free)

    own_ids = {name for name in table.names if name in ID and name not in ROW_ID}
    headings: dict[str, list[Any]] = {
        "items": [ITEM],
        "ids": [
            {name for name in own_ids if name.casefold().endswith("id")},
            own_ids,
            EMAIL,
            ID,
            PERSON,
        ],
        "answers": [ANSWER],
    }
    for role in [*headings] * 2:  # twice, since each role settled narrows the others
        fits = choices(headings[role])
        if role == "answers" and len(fits) > 1 and table.names[fits[0]] in ANSWER:
            is_raw = options.get("key") is not None
            fits = [n for n in fits if _are_scores(table, n) != is_raw]
        if found[role] is None and len(fits) == 1:
            found[role] = fits[0]
    if not table.has_header and len(table.columns) == 3:
        spare = table.others(found.values())
        found = {role: spare.pop(0) if n is None else n for role, n in found.items()}
    columns = [n for n in found.values() if n is not None]
    if len(set(columns)) < 3:
        unclear = [role for role, n in found.items() if n is None] or list(found)
        raise CdarelError(
            f"{table.source} has one row for each answer, but it is unclear which column holds "
            f"the {listed(unclear)} (among {listed(table.names, 20)}). Name the columns with "
            f"{NAME_COLUMNS}."
        )
    is_raw = any(options.get(name) is not None for name in ("answer", "key", "correct"))
    answers = columns[2]
    if (
        not is_raw
        and table.names[answers] not in SCORE_WORD
        and holds_words(table.columns[answers])
    ):
        spare = table.others([*columns, *excluded])
        columns[2] = next((n for n in spare if _is_earned(table, n, columns[:2])), answers)
    return columns, is_guess


def _is_earned(table: Table, column: int, pair: list[int]) -> bool:
    """Whether points vary within both learners and items, as totals and full points do not."""
    cells = table.columns[column]
    are_points = table.names[column] in SCORE_WORD and not holds_words(cells)
    return are_points and all(differs(cells, distinct(table.columns[n])[0]).any() for n in pair)


def _are_scores(table: Table, column: int) -> bool:
    """Beside a score, an "answer" of True or False is what the learner chose."""
    cells = table.columns[column]
    is_chosen = table.names[column].casefold().startswith(("answer", "resp"))
    return kinds(cells) <= set(BINARY) and not (is_chosen and holds_words(cells))
