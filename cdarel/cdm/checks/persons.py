"""Person fit: whose answers are too unlikely under every profile."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.checks.examining import Checked, fixed_steps, read_source
from cdarel.cdm.checks.ordinary import steadied, with_better_rules
from cdarel.cdm.cohort import Roster
from cdarel.cdm.data import Data
from cdarel.cdm.unlisted.network import Network
from cdarel.cdm.unlisted.refitting import among
from cdarel.engine.draw import draw_answers, draw_classes
from cdarel.engine.likelihood import chunks, expected_counts, make_table, posterior
from cdarel.engine.patterns import Patterns, pack
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import CdarelError, check_between, check_count, check_flag
from cdarel.support.parallel import checkpoint, counting_steps, generator
from cdarel.support.typing import Floats, Integers

MISFIT_LEVEL = 0.01
_LEAST_LEVEL = 0.001
# Simulated examinees beyond the critical value: it then errs by a tenth of the level.
_TAIL = 100
_LEAST_TAIL = 20
# Simulated examinees × columns, beyond which the tail is made shorter.
_SIMULATED_CELLS = 2**25
# The calibration's shares count as this many examinees beside the cohort's own.
_PSEUDO_EXAMINEES = 30
# In logits. The spread of a residual ability is found between 0 and twice this.
_TRIAL_SPREAD = 0.6
_LEAST_EXAMINEES_FOR_SPREAD = 30
# So that the very examinees who are sought do not widen the spread.
_MOST_DRIFT = 2.5
_STREAM = 610


def person_fit(
    fit: Checked, *, level: float = MISFIT_LEVEL, seed: int = 0, progress: bool = True
) -> pd.DataFrame:
    """Mark the examinees whose answers fit no profile, such as those who answered at random.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for new examinees.
        level: the share of ordinary examinees who are marked by chance, from 0.001 to 0.5.
        seed: for the simulated examinees whom the real ones are compared with.
        progress: show it on standard error, once the work has taken a second.

    Returns:
        By examinee: `lz`, the standardised log-likelihood at the profile that fits best; `p`, the
        share of ordinary examinees with an `lz` as low; and `misfit`, whether `p` is within the
        level. An examinee without answers has NaN and is not marked.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> fit = cdarel.fit(responses, qmatrix)
        >>> hard_ones_only = (responses.mean() < 0.7).astype(int)
        >>> cdarel.person_fit(fit.classify(hard_ones_only))["misfit"].tolist()
        [True]
    """
    fit = read_source(fit)
    if not _LEAST_LEVEL <= check_between("level", level, 0, 1) <= 0.5:
        raise CdarelError(f"level must lie between {_LEAST_LEVEL} and 0.5, not {level!r}.")
    seed, shown = check_count("seed", seed), check_flag("progress", progress)
    responses, (lz, p) = fit.responses, np.full((2, len(fit.responses.values)), np.nan)
    answered = (responses.values >= 0).sum(axis=1)
    if answered.any():
        with counting_steps("Person fit", "steps", shown):
            scorer = _Scorer(fit, seed)
            lz = scorer.observed(responses.values)
            for rows, like in _by_length(fit.data, answered):
                null = np.sort(scorer.simulated(like, scorer.size_for(level), scorer.spread)[0])
                p[rows] = (null.searchsorted(lz[rows] + 1e-9) + 1) / (len(null) + 1)
    lz[answered == 0] = np.nan
    return pd.DataFrame({"lz": lz, "p": p, "misfit": p <= level}, responses.examinees)


def _by_length(data: Data, answered: Integers) -> Iterator[tuple[Integers, Data]]:
    """Rows with like numbers of answers, within a factor of two, and the data of such rows."""
    bands = np.log2(answered.max() / np.maximum(answered, 0.5)).astype(int)
    for band in np.unique(bands[answered > 0]):
        own = (bands == band) & (answered > 0)
        counts = data.sample.counts * own[data.sample.rows]
        whole = counts.sum() in (0, data.size)
        yield np.flatnonzero(own), data if whole else data.recounted(counts)


class _Profiles:
    """Which profile and node fit each examinee best, and the chances of ordinary examinees."""

    def __init__(self, calibration: Calibration, chances: Floats, data: Data) -> None:
        layout, nodes = calibration.layout, calibration.classifier.node_weights
        # Every profile is given the same hearing, however rare it is.
        self.table = make_table(layout.by_column(chances), nodes.repeat(layout.classes))
        self.places = layout.by_column(np.arange(chances.size).reshape(chances.shape)).T.copy()
        ordinary = with_better_rules(calibration, data)
        self.success = ordinary.layout.by_column(steadied(ordinary)[0])
        shares = ordinary.classifier.joint_shares.ravel()
        counts = expected_counts(data.patterns, make_table(self.success, shares))[0]
        self.shares = counts.classes[: len(shares)] + _PSEUDO_EXAMINEES * shares
        self.work = len(shares)

    def best_fitting(self, patterns: Patterns) -> Integers:
        """Patterns × steps: the place among the chances by cell and node."""
        return self.places[posterior(patterns, self.table).argmax(axis=1)]

    def ordinary(self, count: int, rng: np.random.Generator) -> Floats:
        """Steps × examinees."""
        return self.success.take(draw_classes(self.shares, count, rng), axis=1)


class _UnlistedProfiles(_Profiles):
    def __init__(self, network: Network, data: Data) -> None:
        self.network, self.work = among(network, data.patterns), network.work

    def best_fitting(self, patterns: Patterns) -> Integers:
        return self.network.best_fitting(patterns).T

    def ordinary(self, count: int, rng: np.random.Generator) -> Floats:
        return self.network.examinees(count, rng)[1]


class _Scorer:
    """Gives lz to real and to simulated examinees, by the same steps."""

    def __init__(self, source: Checked, seed: int) -> None:
        calibration, self.data, self.seed = source.calibration, source.data, seed
        self.layout, (chances, own_pull) = calibration.layout, steadied(calibration)
        # An examinee of the calibration has drawn each chance towards their own answer.
        own_pull *= ~fixed_steps(source)[self.layout.cell_items]
        own_pull /= self.data.squares.sum() / self.data.size
        self.real_terms, self.terms = _terms(chances, own_pull), _terms(chances, 0 * own_pull)
        self.profiles = (
            _UnlistedProfiles(calibration.classifier, self.data)
            if isinstance(calibration.classifier, Network)
            else _Profiles(calibration, chances, self.data)
        )
        self.spread = self._residual_spread()

    def size_for(self, level: float) -> int:
        affordable = _SIMULATED_CELLS / max(self.profiles.work, 4 * self.layout.steps)
        return int(np.clip(affordable, _LEAST_TAIL / level, _TAIL / min(level, MISFIT_LEVEL)))

    def observed(self, scores: Integers) -> Floats:
        patterns, row_of = pack(self.layout.ladders.to_steps(scores), order=self.layout.items.order)
        return self._score(patterns, self.real_terms)[0][row_of]

    def simulated(self, like: Data, size: int, spread: float) -> Floats:
        """As `_score`, for ordinary examinees who are given the test as those of `like` were."""
        rng, scored = generator(self.seed, _STREAM), []
        for part in chunks(size, self.layout.steps):
            roster = Roster.drawn(like, len(range(size)[part]), rng)
            own = self.profiles.ordinary(roster.size, rng)
            own /= own + (1 - own) * np.exp(-spread * rng.standard_normal(roster.size))
            data = roster.collect(draw_answers(own, np.arange(roster.size), rng))
            scored.append(self._score(data.patterns, self.terms)[:, data.row_of])
        return np.hstack(scored)

    def _score(self, patterns: Patterns, terms: Floats) -> Floats:
        """By pattern: lz, and the drift, which is the standardised excess of right answers."""
        scored = np.empty((2, len(patterns.codes)))
        for rows in chunks(len(patterns.codes), max(self.profiles.work, 4 * self.layout.steps)):
            checkpoint(1)
            part = patterns.rows(rows)
            at = 3 * self.profiles.best_fitting(part) + 1 + part.answers()
            sums = np.array([term.take(at).sum(axis=1) for term in terms])
            scored[:, rows] = ratio(sums[:2], np.sqrt(sums[2:]), 0)
        return scored

    def _residual_spread(self) -> float:
        """Of the residual ability that makes simulated examinees drift as the real ones do.

        Ordinary examinees differ in more than their profiles, and must not be marked for it.
        """
        data = self.data
        if data.size < _LEAST_EXAMINEES_FOR_SPREAD:
            return 0.0

        def drifts(scored: Floats) -> Floats:
            return np.minimum(scored[1] ** 2, _MOST_DRIFT**2)

        real = drifts(self._score(data.patterns, self.real_terms))
        size = self.size_for(MISFIT_LEVEL) // 2
        without = drifts(self.simulated(data, size, 0)).mean()
        excess = np.average(real, weights=data.patterns.weights) - without
        if excess <= 0:
            return 0.0
        rise = drifts(self.simulated(data, size, _TRIAL_SPREAD)).mean() - without
        return _TRIAL_SPREAD * float(np.sqrt(np.clip(ratio(excess, rise, 0), 0, 4)))


def _terms(chances: Floats, own_pull: Floats) -> Floats:
    """A step's terms in lz's four sums, by cell, node and answer: missing, wrong and right."""
    chances = chances[..., None]
    chances = chances + (chances - [0, 1]) * (own_pull / (1 - own_pull))[:, None, None]
    chances = chances.clip(1e-3, 1 - 1e-3)
    logits, variances = np.log(chances / (1 - chances)), chances * (1 - chances)
    excess = [0, 1] - chances
    terms = np.stack([excess * logits, excess, variances * logits**2, variances])
    return np.pad(terms, [(0, 0)] * 3 + [(1, 0)]).reshape(4, -1)
