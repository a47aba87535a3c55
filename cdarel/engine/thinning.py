"""An E-step that skips the classes whose shares are vanishing.

With many attributes, most profiles end with no examinees. The skipped classes together hold less
than the fit's tolerance of the examinees. They shrink at the rate last seen, until a whole E-step
looks at them again and takes back those that have begun to grow. The last E-step is always whole.
"""

import numpy as np

from cdarel.engine.jit import kernel
from cdarel.engine.likelihood import ClassTable, Counts, blank_counts, padded
from cdarel.engine.patterns import Patterns
from cdarel.engine.splitting import SplitExpectation
from cdarel.support.typing import Flags, Floats, Integers

_STEPS_BETWEEN_WHOLE_ONES = 9
# Below these, steering each step from Python costs more than it saves.
_LEAST_CLASSES, _LEAST_WORK, _LEAST_SHARE_SKIPPED = 256, 1_500_000, 0.1


def is_worth_thinning(patterns: Patterns, classes: int) -> bool:
    return classes >= _LEAST_CLASSES and patterns.codes.size * classes >= _LEAST_WORK


class ThinExpectation:
    """Calling it fills `counts` at the present `table`, and returns the log-likelihood."""

    def __init__(
        self, expect: SplitExpectation, table: ClassTable, counts: Counts, tol: float
    ) -> None:
        self._expect, self._table, self._counts = expect, table, counts
        self._examinees, self._negligible = expect.patterns.weights.sum(), tol / len(table.shares)
        # By class: its expected examinees for each unit of its share.
        self._rates, self._thin_steps = np.full(len(table.shares), np.inf), 0

    def __call__(self, exact: bool) -> float:
        table, counts = self._table, self._counts
        skipped = (table.shares < self._negligible) & (self._rates < self._examinees)
        is_due = exact or self._thin_steps == _STEPS_BETWEEN_WHOLE_ONES
        if is_due or np.count_nonzero(skipped) < _LEAST_SHARE_SKIPPED * len(skipped):
            loglik, self._thin_steps = self._expect(table, counts), 0
        else:
            loglik, self._thin_steps = self._without(skipped), self._thin_steps + 1
        np.divide(counts.classes, table.shares, out=self._rates, where=table.shares > 0)
        return loglik

    def _without(self, skipped: Flags) -> float:
        table, counts = self._table, self._counts
        # The last vector is filled up with classes that could be skipped.
        kept = skipped.argsort(kind="stable")[: padded(len(skipped) - np.count_nonzero(skipped))]
        thin = ClassTable(np.empty((len(table.success), len(kept))), table.shares[kept])
        _take_columns(table.success, kept, thin.success)
        found, places = blank_counts(thin), np.full(len(skipped), -1)
        loglik = self._expect(thin, found)
        places[kept] = np.arange(len(kept))
        _take_columns(found.right, places, counts.right)
        _take_columns(found.wrong, places, counts.wrong)
        np.multiply(table.shares, self._rates, out=counts.classes, where=skipped)
        counts.classes[kept] = found.classes
        # To first order, a class adds its expected examinees to the log-likelihood.
        return loglik + counts.classes.sum() - found.classes.sum()


@kernel
def _take_columns(source: Floats, columns: Integers, target: Floats) -> None:
    """Column -1 is zeros. NumPy takes several times as long."""
    for row in range(len(target)):
        for place in range(len(columns)):
            is_kept = columns[place] >= 0
            target[row, place] = is_kept * source[row, np.uint64(is_kept * columns[place])]
