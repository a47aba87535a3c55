"""What the tests of the items found, in words."""

import numpy as np

from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.cdm.groups.purifying import LARGE, MODERATE
from cdarel.support.errors import listed

COMPARED_IN_DRIFT = ("the calibration", "this cohort")
# A shift of the whole test is told from this size and at this level: it accuses no item, and
# samples that differ in ability mostly show a little.
_WHOLE_SIZE, _WHOLE_LEVEL = 0.03, 0.01
# Below so many effective examinees in a group, even large DIF mostly goes unnoticed.
_TELLING_EXAMINEES = 200


def flagged_items(tests: ItemTests, if_harder: tuple[str, ...]) -> str:
    """Such as "item2 (harder for a, large)", given the words for each group; empty if none."""
    table = tests.table(if_harder).set_axis(tests.fit.base.layout.ladders.names)
    found = table[table["flagged"]].sort_values("size", ascending=False, kind="stable")
    grades = np.array(["small", "moderate", "large"])[np.digitize(found["size"], [MODERATE, LARGE])]
    parts = zip(found.index, found["harder_for"], grades, strict=True)
    return listed((f"{item} ({how}, {grade})" for item, how, grade in parts), 12)


def dif_problems(tests: ItemTests, groups: tuple[str, ...]) -> list[str]:
    """For a list of problems to act on; empty if no item is flagged."""
    items = flagged_items(tests, tuple(f"harder for {name}" for name in groups))
    advice = "Review them, since they sway diagnoses by group and not by mastery."
    return [f"Some items work differently between the groups: {items}. {advice}"] if items else []


def drift_sentences(tests: ItemTests) -> list[str]:
    """Empty if nothing has drifted."""
    sentences = []
    if items := flagged_items(tests, ("easier now", "harder now")):
        sentences.append(
            f"Drifted since the calibration: {items}. The diagnoses still use the old chances. To "
            "renew them, fit again with the saved model as anchors and these items free."
        )
    return sentences + whole_test_shift(tests, COMPARED_IN_DRIFT)


def whole_test_shift(tests: ItemTests, groups: tuple[str, ...]) -> list[str]:
    base, overall = tests.fit.base, tests.overall
    common = ~tests.flagged[base.layout.cell_items]
    weights = tests.cell_shares * common / max(np.count_nonzero(~tests.flagged), 1)
    chances = tests.fit.cells.mean(axis=0)
    moved = overall.shifts() * chances * (1 - chances) * weights
    size = np.abs(moved[:, None] - moved).sum(axis=2).max()
    if size < _WHOLE_SIZE or overall.tests().p[0] > _WHOLE_LEVEL:
        return []
    order = moved.sum(axis=1).argsort()
    return [
        f"Over the whole test, the chances of examinees with one profile differ by about "
        f"{size:.2f} between {groups[order[-1]]} (higher) and {groups[order[0]]}. Either ability "
        "is more than the attributes, or most items differ alike. No test of single items can tell "
        "which, and in the second case the mastery rates are not comparable."
    ]


def little_power(tests: ItemTests, groups: tuple[str, ...]) -> list[str]:
    sizes = zip(groups, tests.samples.sizes, strict=True)
    if small := [group for group, size in sizes if size < _TELLING_EXAMINEES]:
        return [
            f"With fewer than {_TELLING_EXAMINEES} effective examinees in {listed(small)}, even an "
            "item that works quite differently there may pass."
        ]
    return []
