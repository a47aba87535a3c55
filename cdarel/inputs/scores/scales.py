"""Turn scores with partial credit into ordered scores 0, 1, 2, …."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cdarel.inputs.cells import distinct, number, text, token
from cdarel.inputs.data import MISSING, MOST_STEPS, Scale, Scores
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError, listed

# What surveys and large assessments write for not applicable, not reached and omitted.
CODES = frozenset({6, 7, 8, 9, 66, 77, 88, 96, 97, 98, 99, 777, 888, 997, 998, 999, 9999})
_ROUNDING = 0.0075  # from 0.66 to 0.667, but not to 0.67 of a finer scale


def is_share(word: str) -> bool:
    """Whether a token is written like 50%, 1/2 or 1½, as no code for a missing answer is."""
    return re.search(r"\d ?[%/⁄]", word) is not None


def _score(word: str) -> float:
    if parts := re.fullmatch(r"(\d*)(\d)⁄([1-9])", word):  # the token of ½ or 1½
        return int(parts[1] or 0) + int(parts[2]) / int(parts[3])
    return number(word[:-1].strip()) / 100 if word.endswith("%") else number(word)


class ItemScores:
    """One item's column as numbers."""

    def __init__(self, table: Table, column: int, missing: set[str], points: float | None) -> None:
        self.table, self.column, self.points = table, column, points
        self.name = table.names[column]
        self.codes, cells = distinct(table.columns[column])
        words = [token(cell) for cell in cells]
        self.amounts = np.array([np.nan if word in missing else _score(word) for word in words])
        self.counts = np.roll(np.bincount(self.codes + np.intp(1), minlength=len(cells)), -1)
        is_given = (self.counts > 0) & [word not in missing for word in words]
        if (unread := is_given & ~np.isfinite(self.amounts)).any():
            raise self.refusal(unread, "expected a score.", may_be_missing=True)
        self._given = is_given
        self.round_to(sorted(set(self.amounts[is_given].tolist())))

    def round_to(self, scores: Sequence[float]) -> None:
        """0.33 and 0.3333 are one score, written in two ways."""
        for score in (score for score in scores if score % 1):
            self.amounts[abs(self.amounts - score) < _ROUNDING] = score
        self.seen: list[float] = sorted(set(self.amounts[self._given].tolist()))

    def refusal(self, kinds: np.ndarray, fault: str, may_be_missing: bool = False) -> CdarelError:
        """An error at the first cell of the marked kinds."""
        row = int(np.argmax(kinds[self.codes]))
        found = text(self.table.columns[self.column][row])
        are_codes = all(abs(number(token(c))) in {0, 1, *CODES} for c in self.table.cells(row) if c)
        if delete := not are_codes and self.table.if_no_examinee(row):
            fault = f"{fault} {delete}"
        is_code = may_be_missing and not delete and not is_share(token(found))
        remedy = f" {self.table.if_missing(found)}" if is_code else ""
        return CdarelError(f"{self.table.place(row, self.column)}: found {found}, {fault}{remedy}")

    def refuse_codes(self, penalties: bool = False) -> None:
        """Stop at a value that may be a code for a missing answer, or a slip of the finger."""
        negative = [s for s in self.seen if s < 0 and (not penalties or self._is_code(s))]
        if negative:
            fault = "but a score cannot be negative."
            raise self.refusal(self.amounts == negative[0], fault, self._is_code(negative[0]))
        if self.points is not None:
            if self.seen and self.seen[-1] > self.points:
                fault = f"but the item's full points are {self.points:g}."
                raise self.refusal(self.amounts > self.points, fault, self.seen[-1] in CODES)
            return
        below, widest = 0.0, 0.0
        for n, score in enumerate(self.seen):
            are_codes = CODES.issuperset(self.seen[n:]) and (below > 0 or score >= 9)
            is_slip = score > 4 * below > 0 and self.counts[self.amounts >= score].sum() == 1
            if score - below > 2 * widest and (are_codes or is_slip):
                fault = (
                    f"far above the item's other scores ({_shown(self.seen[:n] or [0])}). If it "
                    f"is a score, show the item's full points in its heading, as in "
                    f"'{self.name} ({self.seen[-1]:g} points)'."
                )
                raise self.refusal(self.amounts == score, fault, are_codes)
            below, widest = score, max(widest, score - below)

    def _is_code(self, score: float) -> bool:
        return -score in CODES or (score == -1 and self.points is None)

    def ranks(self, scale: Sequence[float]) -> Scores:
        """Each cell's place among the rising scores of a scale, 0 for those below them."""
        places = np.maximum(np.searchsorted(scale, self.amounts, side="right") - 1, 0)
        return np.where(np.isnan(self.amounts), MISSING, places).astype(np.int8).take(self.codes)


@dataclass(frozen=True)
class Grading:
    """What is known of the items' scores before they are read."""

    steps: tuple[int, ...] = ()  # if the Q-matrix declares them
    scales: tuple[Scale, ...] = ()  # if a saved model fixes them


def find_scales(
    items: Sequence[ItemScores], grading: Grading, blank_is_zero: bool
) -> tuple[tuple[Scale, ...], list[str]]:
    """Each item's scores in rising order, and notes on those that are not 0, 1, 2, …."""
    if grading.scales:
        for item, scale in zip(items, grading.scales, strict=True):
            item.round_to(scale)
            if unknown := [score for score in item.seen if score not in scale]:
                fault = f"but the model knows only the scores {_shown(scale)} for this item."
                is_code = abs(unknown[0]) in CODES or unknown[0] == -1
                raise item.refusal(item.amounts == unknown[0], fault, is_code)
        return grading.scales, []
    steps: Sequence[int | None] = grading.steps or [None] * len(items)
    pairs = list(zip(items, steps, strict=True))
    answered = [(item, count) for item, count in pairs if item.seen]
    # Without a single 0, and with scores to spare, the whole test is counted from 1.
    from_one = not blank_is_zero and all(
        item.seen[0] == 1 and len(item.seen) > (count or 1) for item, count in answered
    )
    scales = tuple(
        _scale(item, count, float(from_one and bool(item.seen))) for item, count in pairs
    )
    recoded, unreached = [], []
    for item, scale in zip(items, scales, strict=True):
        if scale != tuple(range(len(scale))):
            recoded.append(f"{item.name} ({', '.join(f'{score:g}' for score in scale)})")
        if len(scale) > 2 and item.seen and (absent := [s for s in scale if s not in item.seen]):
            unreached.append(f"{_shown(absent)} on {item.name}")
    notes = [f"Read as ordered scores 0, 1, 2, …: {listed(recoded, 20)}."] if recoded else []
    if unreached:
        notes.append(
            f"Nobody scored {'; '.join(unreached)}, so the steps beside those scores cannot be "
            "estimated well."
        )
    return scales, notes


def _scale(item: ItemScores, steps: int | None, lowest: float) -> Scale:
    if steps is not None and set(item.seen) <= set(range(steps + 1)):
        return tuple(map(float, range(steps + 1)))
    item.refuse_codes()
    scale = sorted({lowest, *item.seen})
    if item.points is not None and len(scale) == (steps or 1):
        scale = sorted({*scale, item.points})
    if steps is None:
        if len(scale) > MOST_STEPS + 1:
            raise CdarelError(
                f"{item.table.source}: {item.name} has {len(scale):,} different scores, and the "
                f"limit is {MOST_STEPS + 1}. Round them to fewer."
            )
        return tuple(scale) if len(scale) > 1 else (0.0, 1.0)
    declared = f"the Q-matrix gives the item {steps} step{'s' * (steps > 1)}"
    if len(scale) > steps + 1:
        fault = (
            f"but {declared}, and its scores are {_shown(scale)}. Correct the score, or give the "
            "Q-matrix a row for each step."
        )
        odd = [s for s in scale if s not in range(steps + 1)]
        raise item.refusal(item.amounts == odd[-1], fault, odd[-1] in CODES)
    if len(scale) <= steps:
        raise CdarelError(
            f"{item.table.source}: {item.name} has the scores {_shown(scale)}, but {declared}, so "
            f"it is unclear which step each score ends on. Write the scores as 0 to {steps}."
        )
    return tuple(scale)


def _shown(scores: Sequence[float]) -> str:
    return listed((f"{score:g}" for score in scores), 12)
