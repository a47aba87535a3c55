"""The penalised 1PL for a log of answers, in memory proportional to the log's length."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.engine.anderson import POINT, start_search
from cdarel.inputs import AnswerLog, LogOptions, read_log
from cdarel.inputs.cells import text
from cdarel.irt.arguments import read_max_iter
from cdarel.irt.curves import logistic
from cdarel.irt.linkage import linked, status_notices, statuses
from cdarel.irt.sparse_kernels import Problem, advance, gather
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, CdarelWarning, check_between
from cdarel.support.parallel import checkpoint, counting_steps
from cdarel.support.typing import Floats, Integers


@dataclass(frozen=True, eq=False, repr=False)
class SparseFit(Displayable):
    """P(correct) = logistic(ability − difficulty). Each `se` takes the other side as known.

    Attributes:
        abilities: by learner, `ability`, `se`, `answers` and `status`.
        items: by item, `difficulty`, `se`, `answers` and `status`.
        typical_difficulty: what the penalty shrinks difficulties towards.
        loglik: the log-likelihood of the `n_answers` fitted, without the penalty.
        converged: whether the search reached its tolerance, which took `iterations`.
        notices: what a reader should know, and how the input was read.

    Example:
        >>> from cdarel.irt import fit_sparse
        >>> fit_sparse((["ana", "ana", "ben"], ["q1", "q2", "q1"], [1, 1, 0])).n_answers
        3
    """

    abilities: pd.DataFrame
    items: pd.DataFrame
    typical_difficulty: float
    loglik: float
    n_answers: int
    converged: bool
    iterations: int
    notices: list[str]

    def predict(self, learners: Any, items: Any) -> Floats:
        """P(correct) for each learner and item in turn.

        A learner or item that is not in the log counts as a typical one.

        Args:
            learners: their names, or a single name.
            items: a name for each learner, or a single name.

        Returns:
            A probability for each pair.

        Example:
            >>> from cdarel.irt import fit_sparse
            >>> fit = fit_sparse((["ana", "ana", "ben"], ["q1", "q2", "q1"], [1, 1, 0]))
            >>> fit.predict(["ana", "ben"], "q1").round(1)
            array([0.7, 0.5])
        """
        ability = _look_up(self.abilities.ability, learners, 0.0)
        difficulty = _look_up(self.items.difficulty, items, self.typical_difficulty)
        if len(ability) != len(difficulty) and 1 not in (len(ability), len(difficulty)):
            raise CdarelError(
                f"Found {len(ability):,} learners and {len(difficulty):,} items. Give one item "
                "for each learner, or a single learner or item."
            )
        return logistic(ability - difficulty)

    def blocks(self, full: bool) -> list[Block]:
        return [
            f"Sparse 1PL: {self.n_answers:,} answers, {len(self.abilities):,} learners, "
            f"{len(self.items):,} items",
            f"Log-likelihood {self.loglik:.2f}, {self.loglik / self.n_answers:.3f} per answer",
            *[self.items] * full,
            *self.notices,
        ]


def fit_sparse(
    log: Any,
    *,
    l1: float = 0.0,
    l2: float = 1.0,
    learner: Any = None,
    item: Any = None,
    answer: Any = None,
    tol: float = 1e-6,
    max_iter: int = 2000,
    **options: Unpack[LogOptions],
) -> SparseFit:
    """Maximise the log-likelihood less l1 Σ|x| + l2 Σx² / 2.

    x runs over the abilities, and over the difficulties' distances from the typical difficulty.

    Args:
        log: a path or DataFrame with a row for each answer, or (learners, items, answers) as a
            tuple of arrays. A learner may attempt an item many times.
        l1: the penalty on absolute values.
        l2: the penalty on squares. The default, a standard normal prior, gives everyone a finite
            estimate.
        learner: the column of learners, where its heading does not tell.
        item: the column of items, likewise.
        answer: the column of answers, likewise.
        tol: the search stops when no parameter moves by this much.
        max_iter: or after this many iterations, at most 1,000,000.
        **options: how to read the log, such as `missing=` and `correct=`.

    Returns:
        The abilities and difficulties, which can `predict` other answers.

    Example:
        >>> from cdarel.irt import fit_sparse
        >>> fit = fit_sparse((["ana", "ana", "ben"], ["q1", "q2", "q1"], [1, 1, 0]))
        >>> fit.abilities.ability.idxmax()
        'ana'
    """
    l1, l2 = _read_penalty("l1", l1), _read_penalty("l2", l2)
    tol, max_iter = check_between("tol", tol, 0, 1), read_max_iter(max_iter)
    data = read_log(log, learner=learner, item=item, answer=answer, **options)
    result = _fit(data, l1, l2, tol, max_iter)
    if not result.converged:
        warnings.warn(result.notices[0], CdarelWarning, stacklevel=2)
    return result


def _read_penalty(what: str, value: object) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and not value < 0 and value < 1e300:
        return float(value)
    raise CdarelError(f"{what} must be a finite number of at least 0, not {value!r}.")


def _look_up(values: pd.Series, names: Any, unknown: float) -> Floats:
    try:
        codes, distinct = pd.factorize(pd.Series(names if np.ndim(names) else [names]))
    except (TypeError, ValueError, OverflowError) as error:
        raise CdarelError(
            "Give learners and items as flat lists, a pair for each answer."
        ) from error
    if (codes < 0).any():
        raise CdarelError(f"The name at position {codes.argmin()} is missing. Leave that pair out.")
    places = values.index.get_indexer(distinct)
    if (places < 0).any():
        # A file's ids may have been read as numbers, and be asked for as text, or the reverse.
        by_text = {text(name): place for place, name in enumerate(values.index)}
        places[places < 0] = [by_text.get(text(name), -1) for name in distinct[places < 0]]
    return np.append(values.to_numpy(), unknown)[places][codes]


def _tally(problem: Problem, size: int) -> Integers:
    """Right and wrong answers, of each learner and then of each item."""
    sides = problem.learners, problem.items
    given = sum(np.bincount(side, minlength=size) for side in sides)
    right = sum(np.bincount(side[problem.correct > 0], minlength=size) for side in sides)
    return np.array([right, given - right])


def _fit(data: AnswerLog, l1: float, l2: float, tol: float, max_iter: int) -> SparseFit:
    if data.answers.min() == data.answers.max():
        raise CdarelError("Every answer in the log is the same. Check the column and its coding.")
    split, size = len(data.learners), len(data.learners) + len(data.items)
    problem = Problem(data.learner_codes, data.item_codes + split, data.answers, split, l1, l2)
    overall = among_linked = _tally(problem, size)
    kept = np.ones(size, bool)
    if not (l1 or l2):
        learners, items, right = problem.learners, problem.items, problem.correct > 0
        winners, losers = np.where(right, learners, items), np.where(right, items, learners)
        kept = linked(winners, losers, size, "A penalty, such as l2=1, always gives estimates.")
        touching = _only(problem, kept[learners] | kept[items])
        among_linked = _tally(touching, size)
        problem = _only(problem, kept[learners] & kept[items])
        place = (kept.cumsum() - 1).astype(np.int32)
        problem = problem._replace(
            learners=place[problem.learners],
            items=place[problem.items],
            n_learners=int(kept[:split].sum()),
        )
    unbounded = np.full(kept.sum() + 1, np.inf)
    search = start_search(np.zeros(len(unbounded)), -unbounded, unbounded)
    converged, iterations = False, 0
    with counting_steps("Fitting", "iterations"):
        while not converged and iterations < max_iter:
            converged, iterations = advance(problem, search, tol), iterations + 1
            checkpoint(1)
    point, sums = search.vectors[POINT], np.empty((2, len(unbounded), 2))
    loglik = gather(problem, point, problem.learners, sums[0])
    gather(problem, point, problem.items, sums[1])
    values, errors = np.full((2, size), np.nan)
    values[kept], errors[kept] = point[:-1], (sums[:, :-1, 1].sum(axis=0) + l2) ** -0.5
    values[split:] += point[-1]
    status = statuses(kept, overall, among_linked)
    columns = {"value": values, "se": errors, "answers": overall.sum(axis=0), "status": status}
    table = pd.DataFrame(columns)
    abilities = table[:split].set_axis(data.learners).rename(columns={"value": "ability"})
    by_item = table[split:].set_axis(data.items).rename(columns={"value": "difficulty"})
    unfinished = f"The fit did not converge in {max_iter:,} iterations. Raise max_iter or l2."
    notices = [
        *[unfinished] * (not converged),
        *status_notices("learners", abilities.status),
        *status_notices("items", by_item.status),
        *data.notes,
    ]
    answers = len(problem.correct)
    return SparseFit(
        abilities, by_item, float(point[-1]), loglik, answers, converged, iterations, notices
    )


def _only(problem: Problem, chosen: np.ndarray) -> Problem:
    learners, items = problem.learners[chosen], problem.items[chosen]
    return problem._replace(learners=learners, items=items, correct=problem.correct[chosen])
