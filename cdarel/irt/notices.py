"""What a reader of an item response fit should be told about its items and examinees."""

from dataclasses import dataclass

import numpy as np

from cdarel.classical.keys import key_evidence, standings_on_the_rest
from cdarel.classical.rows import Rows
from cdarel.engine.em import Estimate
from cdarel.inputs import Responses
from cdarel.irt.curve_kernels import SLOPE
from cdarel.irt.curves import FLAT
from cdarel.irt.estimator import MOST_SLOPE, IrtEstimator
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import listed
from cdarel.support.typing import Flags, Floats

# The chance of doubting any key when no item goes against the others.
_KEY_LEVEL = 0.05
# With fewer right or fewer wrong answers than this, a sound item's slope can run to its bound.
_PLENTY = 100


@dataclass(frozen=True, eq=False)
class Doubts:
    items: tuple[str, ...]
    estimator: IrtEstimator
    estimate: Estimate
    rows: Rows
    abilities: Floats  # of the engine's classes

    @property
    def slopes(self) -> Floats:
        """In logits per standard deviation."""
        return self.estimate.parameters[SLOPE::3]

    def of_search(self) -> list[str]:
        estimator, notices = self.estimator, []
        remedy = 'prior="weak"' if estimator.settings.prior is None else "a simpler model"
        if not self.estimate.converged:
            notices.append(
                f"The fit did not converge in {self.estimate.iterations:,} iterations, so every "
                f"figure is provisional. Raise max_iter, or steady the fit with {remedy}."
            )
        if (steep := abs(self.slopes) > 0.999 * MOST_SLOPE).any():
            rarer = np.minimum(estimator.right, estimator.wrong)[steep]
            advice = "Look for duplicated items, or use"
            if rarer.min() / self.rows.design_effect < _PLENTY:
                advice = "On so few answers that happens to sound items too. Use more examinees or"
            notices.append(
                f"The slope of {self._names(steep)} reached the limit of {MOST_SLOPE:g} logits per "
                f"standard deviation, so it is a bound and no estimate. {advice} {remedy}."
            )
        return notices

    def of_items(self) -> list[str]:
        answered, varied = self.estimator.answered, self.estimator.varied
        falling = self.slopes < -FLAT
        miskeyed = falling & self._against_the_key() if falling.any() else falling
        cases = {
            "Nobody answered {}: no parameters.": ~answered,
            "Every answer to {} is the same, which says nothing of ability: no parameters.": (
                answered & ~varied
            ),
            "Negative discrimination for {}: abler examinees do worse. Check the scoring key.": (
                miskeyed
            ),
            "The fitted curve of {} is flat, so it gives no difficulty.": (
                varied & (abs(self.slopes) <= FLAT)
            ),
        }
        notices = [text.format(self._names(own)) for text, own in cases.items() if own.any()]
        if count := int((falling & ~miskeyed).sum()):
            items = f"{count:,} {'other ' * bool(miskeyed.any())}item{'s' * (count > 1)}"
            notices.append(
                f"The discrimination of {items} is below 0 by no more than chance can explain."
            )
        return notices

    def _against_the_key(self) -> Flags:
        right, wrong = self.estimator.right, self.estimator.wrong
        standings = standings_on_the_rest(self.rows, self.estimate.table, self.abilities[:, None])
        return key_evidence(standings, ratio(right, right + wrong, 0), _KEY_LEVEL)[1]

    def _names(self, chosen: Flags) -> str:
        return listed(self.items[item] for item in np.flatnonzero(chosen))


def of_silent_examinees(responses: Responses) -> list[str]:
    silent = responses.examinees[responses.values.max(axis=1) < 0]
    if not len(silent):
        return []
    return [
        f"No answers from examinee {listed(silent.tolist())}: left out of the fit, and given the "
        "population's mean and standard deviation as ability and error."
    ]
