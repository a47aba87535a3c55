"""Keep one attempt of those that an examinee made at a test, or at an item of a log."""

import re
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cdarel.inputs.cells import DATE, number, sample, text, token
from cdarel.inputs.table import Table
from cdarel.inputs.vocabulary import ATTEMPT, SEQUENCE
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Floats, Integers

_ZONE = re.compile(r"\s+(?!AM|PM)[A-Z]{2,4}([+-]\d\d?(:\d\d)?)?$")


def one_attempt(
    table: Table, spare: Sequence[int], owners: Integers, merit: Floats, rule: str
) -> tuple[Flags, str]:
    """Which rows to keep, and a note.

    Rows with the same owner compete. `merit` is a row's score, or NaN if it holds no answer: such
    a row is kept only where there is no other.
    """
    rows = np.flatnonzero(pd.Series(owners).duplicated(keep=False) & (owners >= 0))
    owners, merit = owners[rows], merit[rows]
    by, orders = next(_orders(table, spare, rows, owners), ("the order of the rows", [rows]))
    winners = []
    for order in orders:
        sign = -1 if rule == "last" else 1
        best = -np.nan_to_num(merit) * (rule == "best")
        ranked = np.lexsort((sign * rows, sign * order, best, np.isnan(merit), owners))
        winners.append(rows[ranked[np.diff(owners[ranked], prepend=-1) != 0]])
    if not np.array_equal(winners[0], winners[-1]):
        raise CdarelError(
            f"{table.source}: the dates in {by} may have the day or the month first, so the order "
            "of the attempts is unclear. Write them as 2031-03-04, or add a column headed attempt."
        )
    kept = np.ones(len(table), bool)
    kept[rows], kept[winners[0]] = False, True
    left_out = len(rows) - len(winners[0])
    basis = "the score" if rule == "best" else by
    return kept, f"Kept the {rule} attempt, going by {basis}, and left out {left_out:,} more."


def _orders(
    table: Table, spare: Sequence[int], rows: Integers, owners: Integers
) -> Iterator[tuple[str, list[np.ndarray]]]:
    """Columns that put attempts in order, the surest first, with each way to read them."""
    counted = [n for n in spare if table.names[n] in ATTEMPT]
    dated = [n for n in spare if any(map(DATE.search, sample(table.columns[n], 5)))]
    for n in (*counted, *dated, *(n for n in spare if table.names[n] in SEQUENCE)):
        codes, cells = pd.factorize(table.columns[n][rows], use_na_sentinel=False)
        readings = _dates(cells) if n in dated else [np.array([number(token(c)) for c in cells])]
        orders = [reading[codes] for reading in readings if not np.isnan(reading).all()]
        if orders and pd.Series(orders[0]).groupby(owners).nunique().max() > 1:
            # An attempt without a time is still going on.
            yield f"column {table.names[n]}", [np.nan_to_num(o, nan=np.inf) for o in orders]


def _dates(cells: Sequence[object]) -> list[Floats]:
    """Seconds, with the month first and with the day first, where every date allows it."""
    words = pd.Series([_ZONE.sub("", text(cell)) for cell in cells])
    words = words.where(words.str.contains(DATE))
    # pandas settles each date by itself, so 13/3 would not tell it how to read 4/3.
    starts = words.str.extract(r"^(\d\d?)[./-](\d\d?)[./-]").astype(float).max()
    readings = []
    for day_first in [False] if starts.isna().all() else [d for d in (0, 1) if starts[d] <= 12]:
        with warnings.catch_warnings(action="ignore"):  # of words that it passes over
            dates = pd.to_datetime(
                words, errors="coerce", dayfirst=bool(day_first), utc=True, format="mixed"
            )
        if dates.count() == words.count():
            readings.append((dates - dates.min()).dt.total_seconds().to_numpy())
    return readings
