"""Read two sittings, of one test or of two forms, as answers to the items of both."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from cdarel.cdm.anchors import Definition, definitions_of, read_items
from cdarel.inputs import (
    MISSING,
    QMatrix,
    Responses,
    read_test,
    read_weights,
)
from cdarel.inputs.cells import text
from cdarel.inputs.options import several
from cdarel.programmes.matching import ORDINALS, match
from cdarel.programmes.sittings import Sittings
from cdarel.support.errors import CdarelError, listed

_ANSWERS = {"0", "1", ""}
Form = tuple[Responses, QMatrix]


def read_sittings(
    first: Any,
    second: Any,
    qmatrix: Any,
    weights: Any,
    free: Any,
    design: list[Any],
    **options: Any,
) -> Sittings:
    """`qmatrix` covers the items of both, or is a tuple with one for each.

    `design` has what was given for the sampling design, which may name columns.
    """
    if options.get("frequencies") is not None:
        raise CdarelError("Examinees are matched one by one, so frequencies cannot apply.")
    named = [weights, *design, *several(options.get("exclude"))]
    others = [text(name) for name in named if np.isscalar(name)]
    apart = isinstance(qmatrix, tuple) and len(qmatrix) == 2 and np.ndim(qmatrix[0]) != 1
    forms = [
        _answered(*read_test(source, own, short_form=not apart, **options), others)
        for source, own in zip((first, second), qmatrix if apart else [qmatrix] * 2, strict=True)
    ]
    needs, reads = _one_test(forms, free)
    matching = match(reads[0].examinees, reads[1].examinees)
    both = matching.side_by_side(*reads)
    if weights is not None:
        given = both.labels(weights, "weights")
        both = replace(both, weights=read_weights(given, len(given)))
    notes = [
        f"In the {ordinal} sitting: {note}"
        for ordinal, read in zip(ORDINALS, reads, strict=True)
        for note in read.notes
        if not note.startswith("Found no column for")  # which is what another form is like
    ]
    before, after = (set(own.items) for _, own in forms)
    if before != after:
        notes.append(
            f"The forms share {len(before & after):,} items; {len(before - after):,} are only in "
            f"the first, and {len(after - before):,} only in the second."
        )
    sittings = Sittings.of(needs, both, [*matching.notices, *notes])
    if not sittings.attendance()[0]:
        raise CdarelError("Nobody has answers in both sittings.")
    return sittings


def _answered(read: Responses, qmatrix: QMatrix, others: list[str]) -> Form:
    """Without the items that were not on this form. The `others` are known to be no items."""
    given = read.values.max(axis=0) >= 0
    if given.all():
        return read, qmatrix
    if not given.any():
        raise CdarelError("One of the sittings has no answers.")
    for name, column in () if read.extra is None else read.extra.items():
        if (
            name not in others
            and column.notna().any()
            and set(map(text, column.unique())) <= _ANSWERS
        ):
            raise CdarelError(
                f"A sitting has no answers to {listed(compress(read.items, ~given), 4)}, and a "
                f"column {name} of 0 and 1 that the Q-matrix lacks. If that is an item, correct "
                "its name or add it to the Q-matrix; if not, name it in exclude."
            )
    items = dict(compress(definitions_of(qmatrix, qmatrix.attributes).items(), given))
    own = _joined(items, qmatrix.attributes)
    return replace(read, values=read.values[:, given], items=own.items), own


def _joined(items: dict[str, Definition], attributes: tuple[str, ...]) -> QMatrix:
    ladders, scores = zip(*items.values(), strict=True)
    binary = QMatrix(np.vstack(ladders).astype(np.int8), tuple(items), attributes)
    if set(scores) == {(0, 1)}:
        return binary
    return replace(binary, steps=tuple(map(len, ladders)), scores=scores)


def _one_test(forms: list[Form], free: Any) -> tuple[QMatrix, list[Responses]]:
    """The items of both forms, where those of one name are one item unless they are `free`."""
    (first, before), (second, after) = forms
    _check_attributes(before, after)
    if free is None and before.items == after.items and _same(before, after):
        return before, [first, second]
    untied = read_items("free", free, [item for item in before.items if item in after.items])
    names = tuple(f"{item} (second)" if item in untied else item for item in after.items)
    after = replace(after, items=names)
    definitions = [definitions_of(own, before.attributes) for own in (before, after)]
    items = definitions[0] | definitions[1]
    for item in definitions[0].keys() & definitions[1].keys():
        items[item] = _wider(item, definitions[0][item], definitions[1][item])
    needs, reads = _joined(items, before.attributes), []
    for read, own in zip((first, second), definitions, strict=True):
        values = np.full((len(read.values), len(items)), MISSING, np.int8)
        for column, (item, (_, scale)) in zip(read.values.T, own.items(), strict=True):
            places = np.append(np.searchsorted(items[item][1], scale), MISSING)
            values[:, needs.items.index(item)] = places[column]
        reads.append(replace(read, values=values, items=needs.items))
    return needs, reads


def _same(before: QMatrix, after: QMatrix) -> bool:
    alike = before.attributes == after.attributes and before.scores == after.scores
    return alike and np.array_equal(before.values, after.values)


def _check_attributes(before: QMatrix, after: QMatrix) -> None:
    needs = [
        {
            f"{name} at level {level}" if level > 1 else name
            for name, levels in zip(own.attributes, own.values.T.tolist(), strict=True)
            for level in set(levels) - {0}
        }
        for own in (before, after)
    ]
    for own, other, ordinal in zip(needs, needs[::-1], ORDINALS, strict=True):
        if absent := sorted(other - own):
            raise CdarelError(
                f"No item of the {ordinal} sitting needs {listed(absent)}. Both sittings must "
                "measure the same attributes, under the same names."
            )
    if unused := sorted(set(before.attributes) - needs[0]):
        raise CdarelError(f"Nobody answered an item that needs {listed(unused)}.")


def _wider(item: str, first: Definition, second: Definition) -> Definition:
    """A score may have gone unearned in one sitting."""
    rows, scores = first[0] + second[0], tuple(sorted({*first[1], *second[1]}))
    if len(set(rows)) == 1:
        return rows[:1] * (len(scores) - 1), scores
    if first != second:
        raise CdarelError(
            f"{item} needs other attributes in the second sitting than in the first. Correct the "
            "Q-matrices, or rename the item if it has really changed."
        )
    return first
