"""What cdarel raises and warns with, and the checks of plain arguments."""

import sys
from collections.abc import Collection, Hashable, Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from types import UnionType
from typing import Any


class CdarelError(ValueError):
    """The base of every error that a user can cause.

    Example:
        >>> import cdarel
        >>> try:
        ...     cdarel.fit(*cdarel.datasets.ecpe(), model="dinna")
        ... except cdarel.CdarelError as error:
        ...     print(error)
        Unknown model 'dinna'. ... Did you mean 'dina'?
    """


class CdarelWarning(UserWarning):
    """A result that needs the user's attention, such as a fit that did not converge.

    Example:
        >>> import cdarel, warnings
        >>> with warnings.catch_warnings(action="ignore", category=cdarel.CdarelWarning):
        ...     cdarel.fit(*cdarel.datasets.ecpe(), max_iter=2).converged
        False
    """


def listed(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message: "a, b and c", cut short when there are many."""
    texts = [str(name) for name in names]
    if len(texts) > most:
        texts[most - 1 :] = [f"{len(texts) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def check_choice(what: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    close = get_close_matches(str(value).lower(), list(choices), n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise CdarelError(f"Unknown {what} {value!r}. The choices are {listed(choices, 40)}.{hint}")


def _shown(value: object, style: str = "") -> str:
    """Python refuses to write out a whole number of thousands of digits."""
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number of over 30 digits"
    return format(value, style) if style else repr(value)


def check_count(what: str, value: object, least: int = 0, most: int | None = None) -> int:
    """Every count that costs time or memory needs a `most`; a seed does not."""
    if not isinstance(value, (int, Integral)) or isinstance(value, bool) or int(value) < least:
        raise CdarelError(
            f"{what} must be a whole number of at least {least}, not {_shown(value)}."
        )
    if most is not None and int(value) > most:
        raise CdarelError(f"{what} is {_shown(int(value), ',')}, and the limit is {most:,}.")
    return int(value)


def check_flag(what: str, value: object) -> bool:
    if type(value) is not bool and not (isinstance(value, Hashable) and value in {True, False}):
        raise CdarelError(f"{what} must be true or false, not {_shown(value)}.")
    return bool(value)


def check_type(what: str, value: object, kind: type | UnionType, expected: str) -> None:
    """`expected` names the kind in the user's words, such as "the result of cdarel.fit"."""
    if not isinstance(value, kind):
        raise CdarelError(f"{what} must be {expected}, not {type(value).__name__}.")


def _is_between(value: Any, low: float, high: float) -> bool:
    """A whole number may be too large for a float."""
    return bool(low < value < high and abs(value) <= sys.float_info.max)


def check_between(what: str, value: object, low: float, high: float) -> float:
    """Accept a number strictly between the bounds."""
    if (
        isinstance(value, (float, Real))
        and not isinstance(value, bool)
        and _is_between(value, low, high)
    ):
        return float(value)
    raise CdarelError(f"{what} must be a number between {low:g} and {high:g}, not {_shown(value)}.")
