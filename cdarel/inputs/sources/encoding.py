"""The encoding of a text file."""

import codecs
import re
from pathlib import Path

from cdarel.support.errors import CdarelError

NAME_IT = "name its encoding with --encoding (in Python, encoding=)"
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# Those in which spreadsheet programs save CSV files.
_CODE_PAGES = (
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874",
    "gb18030", "big5", "cp932", "cp949", "mac-roman", "cp850",
)  # fmt: skip
# A reading that chardet rates at this share of its best one is as likely to be right.
_CLOSE = 0.8


def encoding_of(path: Path, data: bytes, given: str | None) -> str:
    """One option serves all of a run's files, so it yields to a file that is plainly Unicode."""
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    import chardet

    unicode = chardet.detect(
        data, max_bytes=len(data), include_encodings=_UNICODE, no_match_encoding=None
    )["encoding"]
    codec = codecs.lookup(unicode or given or _code_page(path, data)).name
    if b"\0" in data and not codec.startswith(("utf-16", "utf-32")):
        raise _not_text(path)
    return codec


def _code_page(path: Path, data: bytes) -> str:
    import chardet

    # Among thousands of answers, a few names would carry no weight.
    lines = b"\n".join(line for line in data.splitlines() if not line.isascii())
    words = b"\n".join(cell for cell in re.split(rb'[\t,;"\n]+', lines) if not cell.isascii())
    rated = chardet.detect_all(words, ignore_threshold=True, include_encodings=_CODE_PAGES)
    close = [
        found["encoding"]
        for found in rated
        if found["encoding"] and found["confidence"] >= _CLOSE * rated[0]["confidence"]
    ]
    if not close or b"\0" in data:
        raise _not_text(path)
    for word in dict.fromkeys(words.split()):
        readings = {word.decode(name, "replace"): codecs.lookup(name).name for name in close[::-1]}
        if len(readings) > 1:
            choices = ", or ".join(f"{text!r} in {name}" for text, name in readings.items())
            raise CdarelError(
                f"{path} does not say how it is encoded, and a word in it may be {choices}. "
                f"Save it as CSV UTF-8, or {NAME_IT}."
            )
    return close[0]


def _not_text(path: Path) -> CdarelError:
    return CdarelError(
        f"{path} is not a text file, a workbook, or a file of R, SPSS, Stata or SAS with its usual "
        f"ending. Save it as CSV or, if it is text, {NAME_IT}."
    )
