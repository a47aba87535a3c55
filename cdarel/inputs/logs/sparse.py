"""Read a sparse log of answers, in memory proportional to its length."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.inputs.cells import Codes, is_flat, text
from cdarel.inputs.data import MISSING, AnswerLog
from cdarel.inputs.logs.long import Log, item_column, with_index_columns
from cdarel.inputs.margins.text_rows import drop_remarks
from cdarel.inputs.options import LogOptions, ReadOptions, check_options
from cdarel.inputs.scores.key import read_key
from cdarel.inputs.scores.scoring import score, score_by_key
from cdarel.inputs.sources.files import Wanted
from cdarel.inputs.sources.opening import read_table
from cdarel.inputs.table import sorted_notes
from cdarel.support.errors import CdarelError


def read_log(
    source: Any,
    *,
    learner: Any = None,
    item: Any = None,
    answer: Any = None,
    **shared: Unpack[LogOptions],
) -> AnswerLog:
    """Read a long file or DataFrame, or a tuple of arrays (learners, items, answers).

    `learner`, `item` and `answer` name the columns, where their headings do not. Every attempt
    is kept, unless `attempt` chooses one.
    """
    options: ReadOptions = {**shared, "item": item, "answer": answer}
    if learner is not None:
        options["id"] = learner
    check_options(options)
    if isinstance(source, tuple):
        source = _as_frame(source)
    table = read_table(source, Wanted("responses", options.get("encoding"), options.get("sheet")))
    table = with_index_columns(drop_remarks(table))
    table.check_rows()
    log = Log(table, None if item is None else item_column(table, (), options), options)
    if options.get("key") is None:
        scores, notes = score(log.answers, options, may_grade=False)
    else:
        key, key_notes = read_key(options, [text(name) for name in log.items])
        scores, notes = score_by_key(log.answers, options, key, log.item_codes)
        notes += key_notes
    answers, learners, items = (
        scores[:, 0],
        (log.learner_codes, log.learners),
        (log.item_codes, log.items),
    )
    given = answers != MISSING
    if not given.any():
        raise CdarelError(f"{table.source}: every answer is missing.")
    if not given.all():
        notes.append(f"Left out {len(given) - np.count_nonzero(given):,} rows without an answer.")
    if options.get("attempt") is not None:
        given = log.single_attempts(given)
    if not given.all():
        answers, learners, items = answers[given], _in_use(*learners, given), _in_use(*items, given)
    read = AnswerLog(learners[0], items[0], answers, learners[1], items[1])
    return replace(read, **sorted_notes([*table.notes, *log.notes, *notes]))


def _as_frame(arrays: tuple[Any, ...]) -> pd.DataFrame:
    if len(arrays) != 3 or not all(is_flat(a) and len(a) == len(arrays[0]) for a in arrays):
        raise CdarelError("A log needs three arrays of one length: learners, items and answers.")
    series = [array for array in arrays if isinstance(array, pd.Series)]
    if any(not other.index.equals(series[0].index) for other in series):
        raise CdarelError("The log's Series have different indexes. Align them, or pass arrays.")
    columns = dict(zip(("learner", "item", "answer"), arrays, strict=True))
    try:
        return pd.DataFrame(columns, copy=False)
    except OverflowError as error:
        raise CdarelError("The log holds a number that is too large to read.") from error


def _in_use(codes: Codes, labels: pd.Index, rows: np.ndarray) -> tuple[Codes, pd.Index]:
    codes, used = pd.factorize(codes[rows])
    return codes.astype(np.int32), labels[used]
