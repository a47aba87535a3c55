"""Read a sparse log of answers, in memory proportional to its length."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.inputs.cells import Codes, distinct, text, token
from cdarel.inputs.data import MISSING, AnswerLog, Scores
from cdarel.inputs.key import read_key
from cdarel.inputs.long import coded, roles, with_index_columns
from cdarel.inputs.margins import drop_remarks
from cdarel.inputs.options import ReadOptions, check_options
from cdarel.inputs.scoring import check_key_fits, missing_tokens, score, settle_omitted
from cdarel.inputs.sources import read_table
from cdarel.inputs.table import Table
from cdarel.support.errors import CdarelError


def read_log(
    source: Any,
    *,
    learner: Any = None,
    item: Any = None,
    answer: Any = None,
    **options: Unpack[ReadOptions],
) -> AnswerLog:
    """Read a long file or DataFrame, or a tuple of arrays (learners, items, answers).

    `learner`, `item` and `answer` name the columns, where their headings do not.
    """
    check_options(options)
    if isinstance(source, tuple):
        source = _as_frame(source)
    table = read_table(
        source, "responses", encoding=options.get("encoding"), sheet=options.get("sheet")
    )
    table = with_index_columns(drop_remarks(table))
    table.check_rows()
    learner, item, answer = roles(
        table,
        options.get("id") if learner is None else learner,
        None if item is None else table.find(item, "the items"),
        answer,
        options,
    )
    (learner_codes, learners), (item_codes, items) = coded(table, learner), coded(table, item)
    if options.get("key") is None:
        scores, notes = score(table.select([answer]), options)
        answers = scores[:, 0]
    else:
        answers = _keyed(table, answer, item_codes, items, options)
        notes = ["Scored the answers with the key.", *settle_omitted(table, answers, options)]
    given = answers != MISSING
    if not given.any():
        raise CdarelError(f"{table.source}: every answer is missing.")
    if not given.all():
        notes.append(f"Left out {len(given) - np.count_nonzero(given):,} rows without an answer.")
        learner_codes, learners = _in_use(learner_codes[given], learners)
        item_codes, items = _in_use(item_codes[given], items)
        answers = answers[given]
    return AnswerLog(learner_codes, item_codes, answers, learners, items, (*table.notes, *notes))


def _as_frame(arrays: tuple[Any, ...]) -> pd.DataFrame:
    if len(arrays) != 3 or any(np.ndim(a) != 1 or len(a) != len(arrays[0]) for a in arrays):
        raise CdarelError("A log needs three arrays of one length: learners, items and answers.")
    series = [array for array in arrays if isinstance(array, pd.Series)]
    if any(not other.index.equals(series[0].index) for other in series):
        raise CdarelError("The log's Series have different indexes. Align them, or pass arrays.")
    return pd.DataFrame(dict(zip(("learner", "item", "answer"), arrays, strict=True)), copy=False)


def _keyed(
    table: Table, answer: int, item_codes: Codes, items: pd.Index, options: ReadOptions
) -> Scores:
    key = read_key(options["key"], [text(name) for name in items], options.get("encoding"))
    codes, cells = distinct(table.columns[answer])
    words, missing = [token(cell) for cell in cells], missing_tokens(options)
    kinds = pd.factorize(np.array([*words, *key], dtype=object))[0].astype(np.int32)
    answers = (kinds[: len(words)][codes] == kinds[len(words) :][item_codes]).astype(np.int8)
    answers[np.array([word in missing for word in words])[codes]] = MISSING
    check_key_fits(table, key, set(words) - missing, bool(answers.max() == 1))
    return answers


def _in_use(codes: Codes, labels: pd.Index) -> tuple[Codes, pd.Index]:
    codes, used = pd.factorize(codes)
    return codes.astype(np.int32), labels[used]
