"""One item's curve from counts at known abilities, and whether groups share that curve."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.irt.arguments import read_model, read_numbers, read_scaling
from cdarel.irt.curve_kernels import GUESS, SLOPE, Prior, improve_curve
from cdarel.irt.curves import MOST_GUESS, PARAMETERS, TITLES, Curves
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats

_FREE_PARAMETERS = {"rasch": 1, "1pl": 1, "2pl": 2, "3pl": 3}
# The likelihood of a curve with guessing can have several peaks.
_START_GUESSES = (0.0, 0.1, 0.3, 0.5)
_MAX_ITER = 2000
_TOL = 1e-18
# In logits per standard deviation of ability.
_MOST_SLOPE = 100.0


class _Counts(NamedTuple):
    ability: Floats
    correct: Floats
    total: Floats


@dataclass(frozen=True, eq=False, repr=False)
class ItemCurve(Displayable):
    """The result of `fit_curve`.

    Attributes:
        model: "rasch", "1pl", "2pl" or "3pl".
        discrimination: a, beside the `difficulty` b and the `guessing` c.
        standard_errors: of those three; NaN for one that is fixed or on a bound.
        loglik: the log-likelihood of the answers.
        chi_squared: Pearson's, over the points, with its `df` and `p_value` (NaN if df is 0).
        points: `ability`, `correct`, `total`, `proportion` and `fitted`.

    Example:
        >>> from cdarel.irt import fit_curve
        >>> fit_curve([-1, 0, 1], [5, 10, 15], 20).points.fitted.round(2).tolist()
        [0.25, 0.5, 0.75]
    """

    model: str
    discrimination: float
    difficulty: float
    guessing: float
    standard_errors: pd.Series
    loglik: float
    chi_squared: float
    df: int
    p_value: float
    points: pd.DataFrame

    def blocks(self, full: bool) -> list[Block]:
        estimates = pd.Series({name: getattr(self, name) for name in PARAMETERS})
        return [
            f"{TITLES[self.model]} curve through {len(self.points):,} points: {_verdict(self)}",
            pd.DataFrame({"estimate": estimates, "se": self.standard_errors}),
            *[self.points] * full,
        ]


@dataclass(frozen=True, eq=False, repr=False)
class Invariance(Displayable):
    """The result of `check_invariance`.

    Attributes:
        curves: each group's own curve.
        pooled: one curve for all of them.
        chi_squared: the likelihood ratio of separate curves to the pooled one, with its `df`.
        p_value: a small one says that the groups do not share one curve.

    Example:
        >>> from cdarel.irt import check_invariance
        >>> test = check_invariance([-1, 0, 0, 1], [5, 10, 10, 15], 20, ["a", "a", "b", "b"])
        >>> list(test.table.index)
        ['a', 'b', 'pooled']
    """

    curves: dict[Any, ItemCurve]
    pooled: ItemCurve
    chi_squared: float
    df: int
    p_value: float

    @property
    def table(self) -> pd.DataFrame:
        """The parameters of each group, and of the pooled curve."""
        curves = [*self.curves.values(), self.pooled]
        rows = [[getattr(curve, name) for name in PARAMETERS] for curve in curves]
        return pd.DataFrame(rows, pd.Index([*self.curves, "pooled"], name="group"), PARAMETERS)

    def blocks(self, full: bool) -> list[Block]:
        return [f"One curve for {len(self.curves):,} groups: {_verdict(self)}", self.table]


def fit_curve(
    ability: Any, correct: Any, total: Any, model: str = "2pl", *, D: float = 1.0
) -> ItemCurve:
    """Fit one item's curve by maximum likelihood to counts at known abilities.

    Args:
        ability: each group's ability.
        correct: each group's right answers.
        total: each group's size, or one size for all.
        model: "rasch", "1pl", "2pl" or "3pl". The abilities set the scale, so the first two
            both have a = 1.
        D: the constant in the logit D·a(θ − b), usually 1 or 1.702.

    Returns:
        The parameters, their errors, and a test of the fit.

    Example:
        >>> from cdarel.irt import fit_curve
        >>> round(fit_curve([-1, 0, 1], [5, 10, 15], 20).discrimination, 3)
        1.099
    """
    return _fit(_read_counts(ability, correct, total), read_model(model), read_scaling(D))


def check_invariance(
    ability: Any, correct: Any, total: Any, groups: Any, model: str = "2pl", *, D: float = 1.0
) -> Invariance:
    """Fit the curve in each group and in all together, and test the difference.

    Args:
        ability: each point's ability.
        correct: each point's right answers.
        total: each point's examinees, or one number for all.
        groups: a label for each point; None leaves that point out.
        model: "rasch", "1pl", "2pl" or "3pl".
        D: the constant in the logit D·a(θ − b), usually 1 or 1.702.

    Returns:
        The curves, and a likelihood-ratio test of their being one.

    Example:
        >>> from cdarel.irt import check_invariance
        >>> test = check_invariance([-1, 0, 0, 1], [5, 10, 10, 15], 20, ["a", "a", "b", "b"])
        >>> round(test.p_value, 2)
        1.0
    """
    counts, model, D = _read_counts(ability, correct, total), read_model(model), read_scaling(D)
    groups = np.array(groups, object)
    if groups.shape != counts.ability.shape or not all(isinstance(g, Hashable) for g in groups):
        raise CdarelError(f"groups needs a label for each of {len(counts.ability)} abilities.")
    group_of, labels = pd.factorize(groups)
    if len(labels) < 2:
        raise CdarelError(f"Invariance compares at least 2 groups, and found {len(labels)}.")
    curves = {}
    for group, label in enumerate(labels):
        try:
            curves[label] = _fit(_Counts(*np.array(counts)[:, group_of == group]), model, D)
        except CdarelError as error:
            raise CdarelError(f"Group {label}: {error}") from error
    pooled = _fit(_Counts(*np.array(counts)[:, group_of >= 0]), model, D)
    statistic = max(2 * (sum(curve.loglik for curve in curves.values()) - pooled.loglik), 0.0)
    df = _FREE_PARAMETERS[model] * (len(labels) - 1)
    return Invariance(curves, pooled, statistic, df, _p_value(statistic, df))


def _verdict(test: ItemCurve | Invariance) -> str:
    chance = f"p = {test.p_value:.3g}" if test.df else "so there is no test"
    return f"χ² = {test.chi_squared:.2f} on {test.df} degrees of freedom, {chance}"


def _p_value(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic)) if df else math.nan


def _read_counts(ability: Any, correct: Any, total: Any) -> _Counts:
    counts = _Counts(*map(read_numbers, _Counts._fields, (ability, correct, total)))
    size = len(counts.ability)
    if len(counts.correct) != size or len(counts.total) not in (1, size):
        raise CdarelError(
            f"Found {size} abilities, {len(counts.correct)} counts correct and "
            f"{len(counts.total)} totals. Give one of each per group, or one total for all."
        )
    counts = counts._replace(total=np.broadcast_to(counts.total, size))
    fractional = (counts.correct % 1 != 0) | (counts.total % 1 != 0)
    for row in np.flatnonzero((counts.correct < 0) | (counts.correct > counts.total) | fractional):
        raise CdarelError(
            f"Ability {counts.ability[row]:g} has {counts.correct[row]:g} correct out of "
            f"{counts.total[row]:g}. Give whole counts from 0 to the total, not proportions."
        )
    return counts


def _check_estimable(counts: _Counts, model: str) -> None:
    free = _FREE_PARAMETERS[model]
    right, wrong = counts.ability[counts.correct > 0], counts.ability[counts.correct < counts.total]
    if not (len(right) and len(wrong)):
        raise CdarelError("A curve needs both right and wrong answers. Add examinees.")
    if (levels := len(np.unique(counts.ability))) < free:
        raise CdarelError(
            f"The {TITLES[model]} curve needs at least {free} different abilities, and found "
            f"{levels}. Add groups, or choose a simpler model."
        )
    if free > 1 and (right.min() >= wrong.max() or right.max() <= wrong.min()):
        raise CdarelError(
            "One ability separates the right answers from the wrong ones, so the discrimination "
            'is infinite. Add examinees near it, or use model="rasch".'
        )


def _fit(counts: _Counts, model: str, scaling: float) -> ItemCurve:
    counts = _Counts(*np.array(counts)[:, counts.total > 0])
    _check_estimable(counts, model)
    ability, correct, total = counts
    # Standardised abilities make the search the same on any scale.
    centre, spread = ability.mean(), ability.std() or 1.0
    lower, upper = np.array([-np.inf, -_MOST_SLOPE, 0]), np.array([np.inf, _MOST_SLOPE, 0])
    if _FREE_PARAMETERS[model] == 1:
        lower[SLOPE] = upper[SLOPE] = scaling * spread
    standard = counts._replace(ability=(ability - centre) / spread)
    loglik, curve, information = _climb(standard, np.zeros(3), lower, upper)
    if model == "3pl":
        upper[GUESS] = MOST_GUESS
        starts = [np.append(curve[:GUESS], guess) for guess in _START_GUESSES]
        climbs = (_climb(standard, start, lower, upper) for start in starts)
        loglik, curve, information = max(climbs, key=lambda climb: climb[0])
    moving = np.ix_(*[(lower < curve) & (curve < upper)] * 2)
    pinned = lower[SLOPE] < upper[SLOPE] == abs(curve[SLOPE])
    if pinned or np.linalg.cond(information[moving]) > 1e10:
        raise CdarelError(
            f"These counts do not determine a {TITLES[model]} curve: its likelihood has no peak. "
            "Add groups where the curve rises, or choose a simpler model."
        )
    covariance = np.zeros((3, 3))
    covariance[moving] = np.linalg.inv(information[moving])
    to_scale = np.array([[1, -centre / spread, 0], [0, 1 / spread, 0], [0, 0, 1]])
    curves = Curves(*(to_scale @ curve)[:, None])
    errors = curves.traditional_errors((to_scale @ covariance @ to_scale.T)[None], scaling)[0]
    fitted = curves.success(ability)[0]
    chi_squared = float(((correct - total * fitted) ** 2 / (total * fitted * (1 - fitted))).sum())
    df = len(ability) - _FREE_PARAMETERS[model]
    a, b, c = curves.traditional(scaling)[0].tolist()
    return ItemCurve(
        model, a, b, c, pd.Series(errors, PARAMETERS), loglik,
        chi_squared, df, _p_value(chi_squared, df),
        pd.DataFrame(counts._asdict()).assign(proportion=correct / total, fitted=fitted),
    )  # fmt: skip


def _climb(
    counts: _Counts, start: Floats, lower: Floats, upper: Floats
) -> tuple[float, Floats, Floats]:
    """The log-likelihood, curve and information at the peak above `start`."""
    nodes, right, total = (values[counts.ability.argsort()] for values in counts)
    curve, information = start.clip(lower, upper), np.zeros((3, 3))
    live = Curves(*curve[:, None])  # a view, which follows `curve`
    for _ in range(_MAX_ITER):
        arguments = nodes, live.success(nodes)[0], right, total - right, Prior(), lower, upper
        if improve_curve(curve, *arguments, information) < _TOL:
            break
    success = live.success(nodes)[0]
    loglik = right @ np.log(success) + (total - right) @ np.log1p(-success)
    return float(loglik), curve, information + np.tril(information, -1).T
