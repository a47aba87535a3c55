"""Match names across tables."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from unicodedata import normalize

from cdarel.support.errors import CdarelError, listed


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """A name without case, spaces and joiners. Items 1.1 and 11 stay apart."""
    plain = normalize("NFKC", name).casefold().replace("’", "'")
    return re.sub(r"[\s_.-]+", "", re.sub(r"(?<=\d)[\s_.-]+(?=\d)", ":", plain))


def locate(wanted: Sequence[str], names: Sequence[str], where: str) -> list[int | None]:
    """The position of each wanted name: spelled exactly if possible, else loosely."""
    exact, similar = defaultdict(list), defaultdict(list)
    taken = set(wanted)
    for position, name in enumerate(names):
        exact[name].append(position)
        if name not in taken:
            similar[loose(name)].append(position)
    positions: list[int | None] = []
    for name in wanted:
        found = exact.get(name) or similar.pop(loose(name), [])
        if len(found) > 1:
            raise CdarelError(
                f"{where}: the name {name} appears {len(found)} times. Give each its own name."
            )
        positions.append(found[0] if found else None)
    return positions


def find(name: str, names: Sequence[str], where: str, purpose: str) -> int:
    """The position of a column that an option names."""
    (position,) = locate([name], names, where)
    if position is None:
        choices = f" The choices are {listed(names, 12)}." if names else ""
        raise CdarelError(f"{where}: found no column {name!r} for {purpose}.{choices}")
    return position


def overlap(wanted: Sequence[str], names: Sequence[str]) -> float:
    """The share of the wanted names that are present."""
    present = set(map(loose, names))
    return sum(loose(name) in present for name in wanted) / max(len(wanted), 1)


def numbered(prefix: str, count: int, first: int = 1) -> tuple[str, ...]:
    return tuple([f"{prefix}{number}" for number in range(first, first + count)])


def only_counts(names: Sequence[str], others: Sequence[str]) -> bool:
    """Whether names are mere positions, as pandas and R write them, that the others agree with."""
    count = len(names)
    if tuple(names) == numbered("", count, first=0):
        return not overlap(names, others)
    counted = tuple(names) in [numbered(prefix, count) for prefix in ("", "V", "X")]
    return counted and _numbers(others) == numbered("", count)


def are_shuffled(names: Sequence[str]) -> bool:
    """Whether names are numbered from 1 without a gap, but stand in another order."""
    numbers, in_order = _numbers(names), numbered("", len(names))
    return numbers != in_order and set(numbers) == set(in_order)


def _numbers(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(re.sub(r"^\D*0*|\D*$", "", name) for name in names)
