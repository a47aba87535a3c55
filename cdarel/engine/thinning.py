"""An E-step that skips the classes whose shares are vanishing.

With many attributes, most profiles end with no examinees. The skipped classes together hold less
than the fit's tolerance of the examinees. They shrink at the rate last seen, until a whole E-step
looks at them again and takes back those that have begun to grow. The last E-step is always whole.
"""

import numpy as np

from cdarel.engine.likelihood import ClassTable, Counts
from cdarel.engine.splitting import Expectation

_STEPS_BETWEEN_WHOLE_ONES = 9


class ThinExpectation:
    """`expect` must be quicker for a class whose share is 0."""

    def __init__(self, expect: Expectation, examinees: float, classes: int, tol: float) -> None:
        self._expect, self._examinees, self._negligible = expect, examinees, tol / classes
        # By class: its expected examinees for each unit of its share.
        self._rates, self._thin_steps = np.full(classes, examinees), 0

    def __call__(self, table: ClassTable, counts: Counts, last: bool) -> float:
        skipped = (table.shares < self._negligible) & (self._rates < self._examinees)
        self._thin_steps += 1
        if last or self._thin_steps > _STEPS_BETWEEN_WHOLE_ONES:
            skipped[:], self._thin_steps = False, 0
        kept = table.shares * ~skipped
        loglik = self._expect(table._replace(shares=kept), counts)
        np.divide(counts.classes, kept, out=self._rates, where=kept > 0)
        guessed = table.shares * self._rates * skipped
        np.add(counts.classes, guessed, out=counts.classes)
        # To first order, a class adds its expected examinees to the log-likelihood.
        return loglik + guessed.sum()
