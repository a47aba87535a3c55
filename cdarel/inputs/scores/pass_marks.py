"""Cut scores with partial credit into right and wrong."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.cells import number, text
from cdarel.inputs.names import locate
from cdarel.inputs.scores.scales import ItemScores
from cdarel.support.errors import CdarelError, listed


def pass_marks(items: Sequence[ItemScores], given: Any) -> tuple[list[float], list[str]]:
    """The lowest score that counts as right on each item, and notes."""
    names = [item.name for item in items]
    specs = [given] * len(items)
    if isinstance(given, Mapping | pd.Series):
        by_name = {text(name): mark for name, mark in given.items()}
        specs = [None] * len(items)
        for name, n in zip(by_name, locate(list(by_name), names, "pass_mark"), strict=True):
            if n is None:
                raise CdarelError(f"pass_mark names {name}, which is not an item.")
            specs[n] = by_name[name]
    marks, kept, unmet, guessed = [], [], [], []
    for item, spec in zip(items, specs, strict=True):
        item.refuse_codes(penalties=True)
        mark, is_binary = _mark(item, 1 if spec is None else spec), set(item.seen) <= {0, 1}
        if spec is None and not is_binary:
            raise CdarelError(f"pass_mark gives no mark for {item.name}, which has partial credit.")
        if mark > 1 and is_binary and item.points in (None, 1):
            mark = 1
            kept.append(item.name)
        elif item.seen and item.seen[-1] < mark:
            unmet.append(item.name)
        elif text(spec).endswith("%") and item.points is None and not is_binary:
            guessed.append(f"{item.name} ({item.seen[-1]:g})")
        marks.append(mark)
    sentences = {
        "Left as they are, since they hold only 0 and 1: {}.": kept,
        "Nobody reached the pass mark on {}.": unmet,
        "Took the highest score as the full points of {}.": guessed,
    }
    return marks, [form.format(listed(found, 20)) for form, found in sentences.items() if found]


def _mark(item: ItemScores, spec: Any) -> float:
    word = text(spec) if np.isscalar(spec) and not isinstance(spec, bool) else ""
    mark = number(word.removesuffix("%").strip())
    if not 0 < mark <= (100 if word.endswith("%") else np.finfo(float).max):
        raise CdarelError(
            "pass_mark must be a score above 0, a share of each item's full points such as '50%', "
            f"or a dict of those by item, not {spec!r}."
        )
    if not word.endswith("%"):
        return mark
    full = item.points or max([0, *item.seen]) or 1
    return round(mark / 100 * full, 9)
