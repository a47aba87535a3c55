"""95% intervals: the estimate ± Student's t × its standard deviation over refits."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cdarel.cdm.data import Data
from cdarel.reliability.formulas.catalogue import MEANINGS
from cdarel.reliability.formulas.indices import Values
from cdarel.support.typing import Floats

_SIGNED = ("tetrachoric", "kappa", "youden")


def margin(variance: Floats, freedom: float) -> Floats:
    from scipy.special import stdtrit  # slow to import, and needed only after refits

    return stdtrit(freedom, 0.975) * np.sqrt(variance)


class Spread(NamedTuple):
    """How a variance over refits becomes the margin of an interval."""

    refits: int
    freedom: float
    inflation: float = 1.0

    @staticmethod
    def of(data: Data, replicates: int) -> "Spread":
        """Replicate weights say themselves how many refits there are."""
        if not data.replicates:
            return Spread(replicates, min(replicates - 1, data.freedom or replicates))
        factors, scale, freedom, _ = data.replicates
        return Spread(len(factors), freedom, scale * (len(factors) - 1))

    def margin(self, values: Floats) -> Floats:
        """Over the first axis. A figure that is undefined in half of the refits gets none."""
        known = np.isfinite(values)
        count = np.where(known.sum(0) > max(len(values) / 2, 1), known.sum(0), np.nan)
        deviations = values - np.where(known, values, 0).sum(0) / count
        variance = np.where(known, deviations**2, 0).sum(0) / (count - 1)
        return margin(self.inflation * variance, self.freedom)

    def margins(self, refits: Values) -> Values:
        return refits.map(self.margin)


@dataclass(frozen=True)
class Intervals:
    """The ends of each index that has an interval."""

    lower: Values = field(default_factory=lambda: Values({}, {}))
    upper: Values = field(default_factory=lambda: Values({}, {}))

    @staticmethod
    def around(values: Values, margins: Values, cut: bool = True) -> "Intervals":
        """`cut` keeps intervals within an index's range, which does not hold for differences."""
        found = Intervals()
        for estimates, widths, lower, upper in zip(
            values, margins, found.lower, found.upper, strict=True
        ):
            for name, width in widths.items():
                estimate = estimates[name]
                lower[name], upper[name] = estimate - width, estimate + width
                # The range of a user's own index is unknown.
                if cut and name in MEANINGS:
                    least = np.minimum(estimate, -1 if name.endswith(_SIGNED) else 0)
                    most = np.inf if name == "mean_level" else np.maximum(estimate, 1)
                    lower[name], upper[name] = np.clip([lower[name], upper[name]], least, most)
        return found

    def update(self, other: "Intervals") -> None:
        self.lower.update(other.lower)
        self.upper.update(other.upper)
