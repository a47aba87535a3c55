"""The options that say how to read a file of responses."""

from typing import Any, TypedDict

from pandas.api.types import is_list_like

from cdarel.inputs.cells import token
from cdarel.support.errors import CdarelError, check_choice, listed

_CHOICES = {"omitted": ("missing", "wrong"), "attempt": ("first", "last", "best")}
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
    attempt: str | None  # which to keep: "first", "last" or "best"
    exclude: Any  # one column or several


class ReadOptions(LogOptions, total=False):
    item: Any  # the column of a log that names the items
    answer: Any  # the column of a log that holds the answers


def check_options(options: ReadOptions) -> None:
    for name in options.keys() - ReadOptions.__annotations__.keys():
        check_choice("option", name, ReadOptions.__annotations__)
    for name, choices in _CHOICES.items():
        if options.get(name) is not None:
            check_choice(name, options.get(name), choices)
    for name in ("id", "item", "answer"):
        if is_list_like(options.get(name)):
            raise CdarelError(f"{name} must name one column.")
    if options.get("encoding") is not None:
        check_encoding(options["encoding"])
    if len(ways := [name for name in SCORING if options.get(name) is not None]) > 1:
        raise CdarelError(f"{listed(ways)} each say how to score the answers. Give only one.")


def check_encoding(name: Any) -> None:
    try:
        "".encode(name)
    except (LookupError, TypeError, ValueError):
        raise CdarelError(f"Found the unknown encoding {name!r}. Try one such as cp1252.") from None


def missing_tokens(options: ReadOptions) -> set[str]:
    return {"", *map(token, several(options.get("missing")))}


def several(value: Any) -> list[Any]:
    """An option that takes none, one or many values, as a list."""
    if value is None:
        return []
    return list(value) if is_list_like(value) else [value]
