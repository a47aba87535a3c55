"""How far a sample supports a claim about the reliability of its abilities.

Fitted curves follow their sample's noise. That noise looks like information, while it makes the
abilities worse, so the usual marginal reliability is too high. docs/irt.md gives the formulas.
"""

import math
from typing import NamedTuple

# A figure whose likely error is larger is withheld.
_MOST_ERROR = 0.03
# Optimism up to this stays in, so that a large sample gives the figure that other programs do.
_NEGLIGIBLE = 0.005
# Claimed information exceeds the real by about this × items / (examinees × reliability).
_NOISE_OF_SLOPE = 3.0
_NOISE_OF_DIFFICULTY = 0.5
# The correction's own error, as a share of it.
_DOUBT = 1 / 3
# With fewer answers for each item, estimates run to their bounds and no correction holds.
_LEAST_ANSWERS = {"rasch": 10, "1pl": 10, "2pl": 50, "3pl": 50}
# Below this, a reliability of 0.8 would pass only in the samples that overstate it.
_LEAST_EXAMINEES = 120
_NORMAL_95 = 1.96


class Design(NamedTuple):
    examinees: float  # under weights, how many equally weighted ones would tell as much
    items: int  # that anyone answered
    length: float  # items for each examinee, on average

    @property
    def answers_per_item(self) -> float:
        return self.examinees * self.length / self.items

    @property
    def relative_error(self) -> float:
        """The standard error of a reliability, over 1 − that reliability."""
        return math.sqrt(2 * self.length / max(self.length - 1, 0.1) / max(self.examinees - 1, 0.1))


class Reliability(NamedTuple):
    """NaN for what the sample does not support."""

    plain: float
    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


def judge_reliability(plain: float, model: str, design: Design) -> Reliability:
    if design.answers_per_item < _LEAST_ANSWERS[model] or not 0 < plain < 1:
        return Reliability(plain)
    # An error in a difficulty cancels between examinees who took the same items.
    noise = _NOISE_OF_DIFFICULTY * (1 - design.length / design.items)
    noise = (_NOISE_OF_SLOPE if model in ("2pl", "3pl") else noise) * design.items
    noise /= design.examinees
    # The real information S solves S + noise × (1 + S) / S = claimed.
    middle = (plain / (1 - plain) - noise) / 2
    if middle < math.sqrt(noise):
        return Reliability(plain)
    information = middle + math.sqrt(middle**2 - noise)
    optimism = plain - information / (1 + information)
    estimate = plain - max(optimism - _NEGLIGIBLE, 0)
    of_correction = math.hypot(_NEGLIGIBLE, _DOUBT * optimism)
    spread = math.hypot(design.relative_error, of_correction / (1 - estimate))
    # The error is taken at a low value, or the samples that look best would be the ones shown.
    error = (1 - estimate) * math.exp(spread) * spread
    sure = error <= _MOST_ERROR and design.examinees >= _LEAST_EXAMINEES
    return Reliability(plain, estimate if sure else math.nan, *interval(estimate, spread))


def interval(reliability: float, spread: float) -> tuple[float, float]:
    """95%, symmetric in the logarithm of 1 − reliability, whose standard error is `spread`."""
    factor = math.exp(_NORMAL_95 * spread)
    return min(max(1 - (1 - reliability) * factor, 0), reliability), 1 - (1 - reliability) / factor


def why_withheld(reliability: Reliability, model: str, design: Design) -> list[str]:
    """A notice, if the estimate is withheld."""
    if not math.isnan(reliability.estimate):
        return []
    opening = "The marginal reliability and the accuracy of pass/fail decisions are withheld"
    if not math.isnan(reliability.lower):
        return [
            f"{opening}: this sample places the reliability only between {reliability.lower:.2f} "
            f"and {reliability.upper:.2f}. More examinees would narrow that."
        ]
    simpler = ", or fit the Rasch model, which needs fewer" * (model in ("2pl", "3pl"))
    return [
        f"{opening}: with about {design.answers_per_item:,.0f} answers for each item, the curves "
        "may follow noise as much as ability. The information and the abilities' standard errors "
        f"then look better than they are. Add examinees{simpler}."
    ]
