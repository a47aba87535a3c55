"""The Rasch model with fixed effects: nothing is assumed of how abilities are distributed."""

import warnings
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.classical.pairs import count_pairs
from cdarel.engine.patterns import pack
from cdarel.engine.regression import EDGE
from cdarel.engine.sample import take_sample
from cdarel.inputs import ReadOptions, Responses
from cdarel.irt import tallies
from cdarel.irt.ability_kernels import solve_abilities
from cdarel.irt.covariance import MOST_ITEMS
from cdarel.irt.curves import Curves, logistic
from cdarel.irt.linkage import linked, status_notices, statuses
from cdarel.irt.rasch_likelihood import ScoreGroups, information, maximise
from cdarel.irt.reading import read_answers
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, CdarelWarning, check_choice
from cdarel.support.parallel import counting_steps
from cdarel.support.typing import Flags, Floats, Integers


def fit_rasch(
    responses: Any,
    method: str = "conditional",
    *,
    standard: str = "first",
    weights: Any = None,
    frequencies: Any = None,
    **options: Unpack[ReadOptions],
) -> "RaschFit":
    """Fit the Rasch model with one free ability for each examinee.

    Args:
        responses: a DataFrame, an array (NaN is missing) or a path, of at most 2,000 items.
        method: "conditional", which is consistent, or "joint", which is left uncorrected and
            stretches the difficulties by about J / (J − 1) on a test of J items.
        standard: what has difficulty 0: the "first" item that has an estimate, an item named, or
            the "mean" of the items.
        weights: sampling weights, whose scale does not matter. A column name, Series or array.
        frequencies: how many examinees each row stands for.
        **options: how to read the responses, such as `id=`, `missing=` and `key=`.

    Returns:
        The difficulties and abilities, with their errors and fit.

    Example:
        >>> import cdarel
        >>> fit = cdarel.irt.fit_rasch(cdarel.datasets.ecpe().responses)
        >>> fit.items.difficulty.head(2).round(2).tolist()
        [0.0, -0.2]
    """
    method = check_choice("method", method, ["conditional", "joint"])
    data = read_answers(responses, weights=weights, frequencies=frequencies, **options)
    check_choice("standard", standard, ["first", "mean", *data.items])
    if len(data.items) > MOST_ITEMS:
        raise CdarelError(
            f"The limit is {MOST_ITEMS:,} items, and this test has {len(data.items):,}. "
            "Use cdarel.irt.fit_sparse."
        )
    result = RaschFit(data, method, standard)
    if not result.converged:
        warnings.warn(result.notices[0], CdarelWarning, stacklevel=2)
    return result


def _right_and_wrong(answers: Integers, axis: int) -> tuple[Integers, Integers]:
    return (answers > 0).sum(axis=axis), (answers == 0).sum(axis=axis)


def _mixed(answers: Integers) -> Flags:
    return (answers > 0).any(axis=1) & (answers == 0).any(axis=1)


class RaschFit(Displayable):
    """The result of `fit_rasch`. What has no finite estimate is NaN, and its `status` says why.

    Attributes:
        method: "conditional" or "joint".
        standard: what has difficulty 0.
        loglik: the method's log-likelihood.
        converged: whether the search reached its tolerance.
        n_examinees: how many have an estimate, and `n_items` likewise.

    Example:
        >>> import cdarel
        >>> fit = cdarel.irt.fit_rasch(cdarel.datasets.ecpe().responses)
        >>> sorted(fit.abilities.status.unique())
        ['all right', 'estimated']
    """

    def __init__(self, responses: Responses, method: str, standard: str) -> None:
        self._responses, self.method = responses, method
        self._sample = take_sample(responses.values, responses.weights, responses.frequencies)
        patterns, self._row_of = self._sample.pack()
        self._answers = patterns.answers()
        pairs = count_pairs(patterns._replace(weights=np.ones(len(patterns.codes))))
        winners, losers = pairs[1, 0].nonzero()
        self._kept = linked(winners, losers, patterns.items, "Or fit the marginal Rasch model.")
        self.standard, self._origin = self._read_standard(standard)
        self._used = _mixed(self._answers[:, self._kept])
        self._inner = self._answers[self._used][:, self._kept]
        self._weights = patterns.weights[self._used]
        # Sorting puts the right answers last, which gives a score group one set of answers.
        alike, given = self._inner.copy(), self._inner >= 0
        ordered = np.sort(self._inner, axis=1)
        alike[given] = ordered[ordered >= 0]
        merged, self._group_of = pack(alike, self._weights)
        answers = np.ascontiguousarray(merged.answers())
        self._groups = ScoreGroups(answers, merged.weights, self._weights @ (self._inner > 0))
        with counting_steps("Fitting", "iterations"):
            self._found, self.converged = maximise(self._groups, method == "conditional")
        self.loglik: float = self._found.loglik
        self.n_examinees = int(self._sample.counts[self._used[self._row_of]].sum())
        self.n_items = int(self._kept.sum())
        self._difficulties = self._found.difficulties - self._origin @ self._found.difficulties

    @cached_property
    def items(self) -> pd.DataFrame:
        """By item: difficulty, se, odds_ratio, infit, outfit and status.

        The odds ratio is anyone's odds on the standard item over their odds on this one.
        """
        names = tallies.item_index(self._responses.items)
        found, difficulty = self._found, self._difficulties
        success = logistic(found.abilities - found.difficulties[:, None]).clip(EDGE, 1 - EDGE)
        counts = tallies.count_by_group(self._inner, self._weights, self._group_of)
        table = pd.DataFrame(
            {"difficulty": difficulty, "se": self._errors(), "odds_ratio": np.exp(difficulty)},
            names[self._kept],
        )
        table = table.join(tallies.mean_squares(table.index, *counts, success)).reindex(names)
        overall, among_used = (
            _right_and_wrong(answers, 0) for answers in (self._answers, self._answers[self._used])
        )
        return table.assign(status=statuses(self._kept, overall, among_used))

    @cached_property
    def abilities(self) -> pd.DataFrame:
        """By examinee: the maximum likelihood ability, se, odds on the standard, and status."""
        values = self._responses.values
        inner = values[:, self._kept]
        patterns, row_of = pack(inner)
        curves = Curves(-self._difficulties, np.ones(self.n_items), np.zeros(self.n_items))
        solved = np.zeros((2, len(patterns.codes)))
        solve_abilities(np.ascontiguousarray(patterns.answers()), curves, 0.0, False, *solved)
        ability, error = solved[:, row_of]
        status = statuses(_mixed(inner), _right_and_wrong(values, 1), _right_and_wrong(inner, 1))
        columns = {"ability": ability, "se": error, "odds": np.exp(ability), "status": status}
        return pd.DataFrame(columns, self._responses.examinees)

    @cached_property
    def notices(self) -> list[str]:
        """What a reader should know, and how the input was read."""
        unfinished = "The fit did not converge, so its figures are provisional. Try another method."
        return [
            *[unfinished] * (not self.converged),
            *status_notices("items", self.items.status),
            *status_notices("examinees", self.abilities.status),
            *self._responses.notes,
        ]

    def blocks(self, full: bool) -> list[Block]:
        return [
            f"Rasch by {self.method} likelihood: {self.n_examinees:,} examinees and "
            f"{self.n_items:,} items with estimates",
            f"Log-likelihood {self.loglik:.2f}; the standard is {self.standard}",
            *[self.items] * full,
            *self.notices,
        ]

    def _read_standard(self, standard: str) -> tuple[str, Floats]:
        """Its name, and the weights of the items in the origin."""
        names = np.array(self._responses.items, object)[self._kept]
        if standard not in self._responses.items:
            if standard == "mean":
                return "the mean item", np.full(len(names), 1 / len(names))
            standard = names[0]
        if standard not in names:
            raise CdarelError(
                f"{standard} has no finite difficulty, so it cannot be the standard. "
                f"Choose another, such as {names[0]}."
            )
        return standard, (names == standard).astype(float)

    def _errors(self) -> Floats:
        curvature = information(self._groups, self._found, self.method == "conditional")
        covariance = np.linalg.inv(curvature + curvature.diagonal().mean() / self.n_items)
        if (squares := self._sample.squares_by_pattern(self._row_of)) is not None:
            residuals: Floats = (self._inner > 0) - self._found.expected[self._group_of]
            covariance = covariance @ (residuals.T * squares[self._used]) @ residuals @ covariance
        contrasts = np.eye(self.n_items) - self._origin
        return np.sqrt(np.maximum(((contrasts @ covariance) * contrasts).sum(axis=1), 0))
