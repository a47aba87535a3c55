"""The two data sets that ship with cdarel. Their credit and licence are in data/README.md."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

_PACKAGE = Path(__file__).parent
# A wheel carries the folder inside the package; a checkout has it beside the package.
_FOLDER = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


class Dataset(NamedTuple):
    """Examinees × items and items × attributes, in the order that `cdarel.fit` takes them.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
    """

    responses: pd.DataFrame
    qmatrix: pd.DataFrame


def ecpe() -> Dataset:
    """English grammar: three attributes of the ECPE (Templin & Hoffman 2013).

    Returns:
        Its `responses` and `qmatrix`.

    Example:
        >>> import cdarel
        >>> cdarel.datasets.ecpe().responses.shape
        (2922, 28)
    """
    return _load("ecpe")


def fraction() -> Dataset:
    """Tatsuoka's fraction subtraction, with the five attributes of de la Torre (2009).

    Returns:
        Its `responses` and `qmatrix`.

    Example:
        >>> import cdarel
        >>> cdarel.datasets.fraction().responses.shape
        (536, 15)
    """
    return _load("fraction")


def _load(name: str) -> Dataset:
    # copy() joins the columns into one block, which pandas hands over without converting.
    paths = (_FOLDER / f"{name}_{part}.csv" for part in Dataset._fields)
    return Dataset(*(pd.read_csv(path, index_col=0).copy() for path in paths))
