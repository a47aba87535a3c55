"""The moments of a model that lists no profiles: from marginals, and from simulated examinees."""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.classifier import Rule
from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.trials import Trials
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.patterns import Patterns
from cdarel.reliability.formulas import moment_kernels as kernels
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats, Integers

# So many examinees leave an error of at most 0.004 in a share. A refit gets twice its own number,
# within these limits, and the same random numbers, so that its noise hardly widens an interval.
_EXAMINEES, _LEAST_EXAMINEES = 16_000, 2000
# The chance of a profile is worked out for so many patterns.
_WEIGHED = 2000
# Beyond both of these, the cells of the factors cut those numbers in proportion, down to a quarter.
_CHEAP_CELLS, _USUAL_CELLS_PER_STEP, _LEAST_PART = 2500, 16, 0.25
_STREAM = 110


def examinees_for(network: Network, refitted_to: int | None = None) -> int:
    """How many to simulate. `refitted_to` is the size of a refit's sample."""
    count = np.clip(2 * refitted_to, _LEAST_EXAMINEES, _EXAMINEES) if refitted_to else _EXAMINEES
    return _afforded(network, count)


def _afforded(network: Network, count: int) -> int:
    """Unlike its `work`, a network's cells are the same in every refit."""
    usual = max(_CHEAP_CELLS, _USUAL_CELLS_PER_STEP * len(network.parameters.needs))
    return int(count * max(usual / max(network.graph.cell_starts[-1], usual), _LEAST_PART))


class Rehearsal(NamedTuple):
    """New examinees from the model itself, who have sat the test twice."""

    trials: Trials  # of one world
    correlations: Floats  # by bit, between the two sittings' probabilities of mastery
    accuracy: float  # of the whole profile
    consistency: float

    @staticmethod
    def of(network: Network, like: Data, rule: Rule, count: int) -> "Rehearsal":
        rng = generator(0, _STREAM)
        (truth, success), masteries, diagnoses = network.examinees(count, rng), [], []
        cohort = Cohort(Roster.drawn(like, count, rng), success, np.arange(count), truth)
        for sitting in (cohort.administer(rng), cohort.administer(rng)):
            mastery, decisions, _ = network.survey(sitting.patterns, rule)
            masteries.append(mastery[sitting.row_of] - mastery.mean(axis=0))
            diagnoses.append(decisions[sitting.row_of])
        (a, b), accuracy = masteries, float(np.equal(diagnoses, truth).mean())
        both, first, second = (np.einsum("ik,ik->k", *pair) for pair in ((a, b), (a, a), (b, b)))
        # A profile's chance is only approximate, by a factor that this ratio cancels.
        weighed = _afforded(network, _WEIGHED)
        some = sitting.patterns.rows(sitting.row_of[:weighed])
        masks = np.array([truth, diagnoses[1]])[:, :weighed]
        true, diagnosed = network.chances_of(masks, some).mean(axis=1)
        return Rehearsal(
            Trials(truth[None], diagnoses[0][None], diagnoses[1][None]),
            ratio(both, np.sqrt(first * second), 0),
            accuracy,
            min(float(ratio(accuracy * true, diagnosed, 0)), 1),
        )

    def complete(self, sums: Floats, pattern: Floats) -> None:
        """Add to moments by bit, which the real examinees gave, those that need two sittings."""
        trials, bits = self.trials, 1 << np.arange(sums.shape[1])
        changes = (trials.first ^ trials.second)[0]
        changed = kernels.share_set(changes, np.ones(len(changes)), bits)
        rate, square, decided = sums[[kernels.RATE, kernels.SQUARE, kernels.DECIDED]]
        sums[kernels.PARALLEL] = rate**2 + self.correlations * (square - rate**2)
        sums[kernels.BOTH] = np.maximum(decided - changed[:-1] / 2, np.maximum(2 * decided - 1, 0))
        pattern[[kernels.CONSISTENCY, kernels.ACCURACY]] = self.consistency, self.accuracy
        pattern[kernels.RETEST] = 1 - changed[-1]


def marginal_sums(mastery: Floats, decisions: Integers, weights: Floats) -> Floats:
    """The moments by bit that one sitting's probabilities of mastery give."""
    from scipy.special import entr  # slow to import

    sums, shares = np.zeros((8, mastery.shape[1])), weights / weights.sum()
    decided = to_bits(decisions, np.arange(mastery.shape[1]))
    sums[kernels.RATE], sums[kernels.SQUARE] = shares @ mastery, shares @ mastery**2
    sums[kernels.ENTROPY] = shares @ (entr(mastery) + entr(1 - mastery))
    sums[kernels.DECIDED], sums[kernels.HITS] = shares @ decided, shares @ (decided * mastery)
    return sums


def certainty(network: Network, patterns: Patterns, decisions: Integers) -> float:
    """The mean chance of the diagnosed profile, over evenly spaced patterns."""
    some = np.arange(0, len(decisions), -(-len(decisions) // _afforded(network, _WEIGHED)))
    chances = network.chances_of(decisions[None, some], patterns.rows(some))
    return float(np.average(chances[0], weights=patterns.weights[some]))
