"""Split cells that list several skills, however the list is written."""

import re
from collections import Counter

from cdarel.inputs.names import loose

_BRACKETED = re.compile(r"(?:c\(|[\[({])(.*)[\])}]", re.DOTALL)
_QUOTED = re.compile(r"'([^']+)'|\"([^\"]+)\"")
_SURE_MARKS = r"~~|[;|\n；、]"
_LIKELY_MARKS = r"[,，]|\s\+\s"
_UNLIKELY_MARKS = ("[+/&]| and ", r"[_\s]")


def split_lists(cells: set[str]) -> dict[str, list[str]]:
    """Each cell's skills.

    A skill's own name may hold a comma or "and". Such marks split it only where the other cells
    show that its parts are skills.
    """
    members = {cell: _surely(cell) for cell in cells}
    for marks in (_LIKELY_MARKS, *_UNLIKELY_MARKS):
        parts = _by_evidence({name for names in members.values() for name in names}, marks)
        members = {cell: [p for name in own for p in parts[name]] for cell, own in members.items()}
    return members


def _surely(cell: str) -> list[str]:
    if (inner := _BRACKETED.fullmatch(cell)) is None:
        return _parts(cell, _SURE_MARKS)
    quoted = ["".join(pair) for pair in _QUOTED.findall(inner[1])]
    return quoted or _parts(inner[1], ";" if ";" in cell else ",")


def _by_evidence(names: set[str], marks: str) -> dict[str, list[str]]:
    parts = {name: _parts(name, marks) for name in names}
    alone = set(map(loose, names))
    counts = Counter(word for own in parts.values() for word in set(map(loose, own)))

    def is_list(words: list[str]) -> bool:
        are_codes = all(map(str.isdecimal, words))
        if marks == _LIKELY_MARKS:
            return are_codes or any(counts[word] > 1 for word in words)
        return alone.issuperset(words) or (are_codes and not alone.isdisjoint(words))

    return {
        name: own if own and is_list(list(map(loose, own))) else [name]
        for name, own in parts.items()
    }


def _parts(cell: str, marks: str) -> list[str]:
    return [word for part in re.split(marks, cell) if (word := part.strip(" \t'\""))]
