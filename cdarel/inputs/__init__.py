"""Files, DataFrames and arrays become validated responses and Q-matrices, checked once, here."""

from cdarel.inputs.data import MISSING, AnswerLog, QMatrix, Responses
from cdarel.inputs.logs.sparse import read_log
from cdarel.inputs.options import LogOptions, ReadOptions
from cdarel.inputs.qmatrices.reading import read_qmatrix
from cdarel.inputs.responses import read_responses, read_test
from cdarel.inputs.rows import read_weights

__all__ = [
    "MISSING",
    "AnswerLog",
    "LogOptions",
    "QMatrix",
    "ReadOptions",
    "Responses",
    "read_log",
    "read_qmatrix",
    "read_responses",
    "read_test",
    "read_weights",
]
