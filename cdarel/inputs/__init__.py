"""Files, DataFrames and arrays become validated responses and Q-matrices, checked once, here."""

from cdarel.inputs.data import MISSING, QMatrix, Responses
from cdarel.inputs.options import ReadOptions
from cdarel.inputs.responses import read_qmatrix, read_responses, read_test, read_weights

__all__ = [
    "MISSING",
    "QMatrix",
    "ReadOptions",
    "Responses",
    "read_qmatrix",
    "read_responses",
    "read_test",
    "read_weights",
]
