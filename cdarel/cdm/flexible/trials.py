"""Trying a classifier on new examinees from each world of the posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.posterior import CHAINS, Posterior
from cdarel.cdm.flexible.world import World
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import checkpoint, generator, in_threads
from cdarel.support.typing import Floats, Integers

# New examinees for each world: as many as the chains saw, within these limits.
_LEAST_NEWCOMERS, _MOST_NEWCOMERS = 400, 1500
# Fewer, down to the last figure, where they times the cells of a table would pass this.
_MOST_WORK, _FEWEST_NEWCOMERS = 6 * 10**7, 100
# One in so many of them are enough for a difference between two diagnoses of the same answers.
_FEW = 3
_ANSWERS_PER_BATCH = 2**18
_STREAM = 510

# From the true masks and two diagnoses, each worlds × examinees, to values with a row per world.
Statistic = Callable[[Integers, Integers, Integers], Floats]


class Judged(NamedTuple):
    """A posterior mean with its 95% interval."""

    estimate: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class Trials:
    """Masks, as worlds × examinees."""

    truth: Integers
    first: Integers
    second: Integers
    design_effect: float = 1.0  # on the variance, of a sample that is not a simple random one
    freedom: int = 20  # about as many independent draws as the worlds are worth

    def judge(self, statistic: Statistic, least: float = 0, most: float = 1) -> Judged:
        """The statistic may be NaN in some worlds. Its interval is cut to `least` and `most`."""
        return self.combine(self.tabulated(statistic), least, most)

    def tabulated(self, statistic: Statistic) -> list[Floats]:
        """Of all examinees, and of each half of them, whose difference shows the noise."""
        return [
            statistic(self.truth[:, part], self.first[:, part], self.second[:, part])
            for part in (slice(None), slice(0, None, 2), slice(1, None, 2))
        ]

    def combine(self, tabulated: list[Floats], least: float, most: float) -> Judged:
        """Each side has its own spread, less the noise of trying only so many examinees."""
        from scipy.special import stdtrit  # slow to import

        values, even, odd = tabulated
        mean, noise = _mean(values), _mean((even - odd) ** 2) / 4
        squares = (values - mean) ** 2
        variance = _mean(squares)
        real = np.maximum(variance - noise, variance / 4) * self.design_effect
        chains = _mean(values.reshape(CHAINS, -1, *values.shape[1:]).swapaxes(0, 1))
        real += _mean((chains - mean) ** 2) / (CHAINS - 1)
        below, above = (
            np.sqrt(np.nan_to_num(_mean(np.where(side, squares, np.nan))))
            for side in (values < mean, values > mean)
        )
        width = 2 * stdtrit(self.freedom, 0.975) * np.sqrt(real) / (below + above + 1e-300)
        return Judged(mean, *np.clip([mean - width * below, mean + width * above], least, most))


@dataclass(frozen=True, eq=False)
class Newcomers:
    """New examinees from each world, who have sat the test twice, as `like` was given it."""

    truth: Integers  # worlds × examinees
    sittings: list[list[tuple[Patterns, Integers]]]  # by batch and sitting, with each one's row

    @staticmethod
    def of(posterior: Posterior, like: Data, work: int, seed: int, jobs: int) -> "Newcomers":
        """`work` is that of the classifier to be tried."""
        layout, worlds = posterior.layout, posterior.worlds
        count = min(max(posterior.mixing.examinees, _LEAST_NEWCOMERS), _MOST_NEWCOMERS)
        affordable = _MOST_WORK // (layout.steps * (work + 32))
        count = max(min(count, affordable), _FEWEST_NEWCOMERS)
        size = max(_ANSWERS_PER_BATCH // (count * layout.steps), 1)

        def sit(first: int) -> tuple[Integers, list[tuple[Patterns, Integers]]]:
            checkpoint()
            rng = generator(seed, _STREAM, first)
            cohort = cohort_of(worlds[first : first + size], like, count, rng)
            sittings = cohort.administer(rng), cohort.administer(rng)
            return cohort.profiles, [(sitting.patterns, sitting.row_of) for sitting in sittings]

        truths, sittings = zip(*in_threads(sit, range(0, len(worlds), size), jobs), strict=True)
        truth = np.concatenate(truths).reshape(len(worlds), count)
        return Newcomers(truth, list(sittings))

    def few(self) -> "Newcomers":
        """The first of each world, with their first sitting alone."""
        count = self.truth.shape[1]
        kept, batches = max(count // _FEW, _FEWEST_NEWCOMERS), []
        for (patterns, row_of), *_ in self.sittings:
            rows = row_of.reshape(-1, count)[:, :kept].ravel()
            batches.append([(patterns.rows(rows), np.arange(len(rows)))])
        return Newcomers(self.truth[:, :kept], batches)

    def diagnose(self, classifier: Classifier, rule: Rule, sitting: int, jobs: int) -> Integers:
        """Worlds × examinees, from their first sitting (0) or their second (1)."""

        def decide(batch: list[tuple[Patterns, Integers]]) -> Integers:
            checkpoint()
            patterns, row_of = batch[sitting]
            return classifier.decide(patterns, rule)[0][row_of]

        masks = np.concatenate(list(in_threads(decide, self.sittings, jobs)))
        return masks.reshape(self.truth.shape)

    def trials(self, classifier: Classifier, rule: Rule, jobs: int) -> Trials:
        first, second = (self.diagnose(classifier, rule, sitting, jobs) for sitting in (0, 1))
        return Trials(self.truth, first, second)


def cohort_of(worlds: Sequence[World], like: Data, count: int, rng: np.random.Generator) -> Cohort:
    """So many new examinees from each world in turn."""
    masks, success = zip(*(world.examinees(count, rng) for world in worlds), strict=True)
    roster = Roster.drawn(like, count * len(worlds), rng)
    return Cohort(roster, np.hstack(success), np.arange(roster.size), np.concatenate(masks))


def _mean(values: Floats) -> Floats:
    """Over the first axis, of the values that are not NaN."""
    known = np.isfinite(values)
    return np.where(known, values, 0).sum(axis=0) / np.where(known.any(0), known.sum(0), np.nan)
