"""Read the data files of R, SPSS, Stata and SAS."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdarel.inputs.table import Table, from_frame
from cdarel.support.errors import CdarelError

R_FILES = (".rda", ".rdata", ".rds")
READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}
_UNICODE_STATA = (b"<release>118", b"<release>119")


def read_statistical(path: Path, encoding: str | None) -> Table:
    try:
        import pyreadstat
    except ImportError:
        raise CdarelError(f"Reading {path} needs pyreadstat: pip install pyreadstat.") from None
    read = getattr(pyreadstat, READERS[path.suffix.lower()])
    try:
        is_open = encoding and not _declares_encoding(path, read)
        # No date is ever an answer, and one that Python cannot hold would refuse the whole file.
        frame, _ = read(
            str(path),
            disable_datetime_conversion=True,
            **({"encoding": encoding} if is_open else {}),
        )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise CdarelError(
            f"{path} cannot be read as an SPSS, Stata or SAS file: {error}."
        ) from None
    return _table(frame, str(path))


def _declares_encoding(path: Path, read: Any) -> bool:
    with path.open("rb") as file:
        start = file.read(40)
    if path.suffix.lower() in (".dta", ".xpt"):
        return any(release in start for release in _UNICODE_STATA)
    return path.suffix.lower() == ".por" or bool(
        read(str(path), metadataonly=True)[1].file_encoding
    )


def read_r(path: Path, encoding: str | None) -> dict[str, Table]:
    """Every data frame and matrix in the file, also inside lists, by its name in R."""
    import rdata

    with warnings.catch_warnings(action="ignore"):  # of classes such as tibble, read as their base
        try:
            parsed = rdata.parser.parse_file(path)
        except Exception as error:  # rdata has no exception of its own
            raise CdarelError(f"{path} cannot be read as a file of R: {error}") from None
        objects = {}
        for name, stored in _stored_objects(parsed.object):
            try:
                objects[name] = rdata.conversion.convert(
                    replace(parsed, object=stored), default_encoding=encoding
                )
            except Exception:  # a workspace also holds functions, which rdata may fail on
                continue
    frames = dict(_frames(objects, ""))
    if not frames:
        raise CdarelError(f"{path} holds no data frame or matrix that can be read.")
    return {
        name: _table(frame, f"{path}, object {name}" if len(frames) > 1 else str(path))
        for name, frame in frames.items()
    }


def _stored_objects(stored: Any) -> Iterator[tuple[str, Any]]:
    """An .rds file holds one object, and an .rda file a chain of named ones."""
    if stored.tag is None:
        yield "", stored
    while stored.tag is not None:
        symbol = stored.tag.referenced_object or stored.tag
        yield symbol.value.value.decode(errors="replace"), stored.value[0]
        stored = stored.value[1]


def _frames(value: Any, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(value, Mapping | list):
        for part, inner in value.items() if isinstance(value, Mapping) else enumerate(value, 1):
            yield from _frames(inner, f"{name}${part}" if name else str(part))
    elif getattr(value, "ndim", 0) == 2:
        yield name, value.to_pandas() if hasattr(value, "to_pandas") else pd.DataFrame(value)


def _table(frame: pd.DataFrame, source: str) -> Table:
    table = from_frame(frame.rename_axis(index=None, columns=None), source)
    if frame.index.dtype.kind not in "iu":  # R's row names, as write.csv would give them
        columns = [frame.index.to_numpy(object), *table.columns]
        table = replace(table, names=["", *table.names], columns=columns)
    return replace(table, index=None, lines=np.arange(1, len(table) + 1), is_file=True)
