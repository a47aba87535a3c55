"""The options that say how to read a file of responses."""

from collections.abc import Iterable
from typing import Any, TypedDict

from cdarel.support.errors import CdarelError, check_choice, listed

SCORING = ("key", "correct", "pass_mark")


class LogOptions(TypedDict, total=False):
    """Those that `read_log` shares with the other readers."""

    id: Any  # the column that names the examinees
    sheet: str | int | None  # a name, or a number counted from 1
    qmatrix_sheet: str | int | None
    encoding: str | None
    missing: Any  # one code or several
    correct: Any  # the value that means correct
    omitted: str | None  # "missing" or "wrong"
    key: Any  # the right answer to each item: a path, dict or Series
    pass_mark: Any  # the lowest score that counts as right: a number, "50%", or a dict by item
    exclude: Any  # one column or several


class ReadOptions(LogOptions, total=False):
    pass


def check_options(options: ReadOptions) -> None:
    for name in options.keys() - ReadOptions.__annotations__.keys():
        check_choice("option", name, ReadOptions.__annotations__)
    if options.get("omitted") is not None:
        check_choice("omitted", options["omitted"], ("missing", "wrong"))
    if len(ways := [name for name in SCORING if options.get(name) is not None]) > 1:
        raise CdarelError(f"{listed(ways)} each say how to score the answers. Give only one.")


def several(value: Any) -> list[Any]:
    """An option that takes none, one or many values, as a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
