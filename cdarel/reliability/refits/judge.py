"""The judge: how a calibration's diagnoses fare under a wider model's posterior.

Arrays are by attribute, then for the whole profile. docs/judge.md gives the method.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.posterior import Posterior
from cdarel.cdm.flexible.sampling import sample_posterior
from cdarel.cdm.flexible.trials import Judged, Newcomers, Trials
from cdarel.cdm.profiles import ProfileSpace
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.refits.halves import Halves, halves_of
from cdarel.reliability.refits.intervals import Intervals
from cdarel.reliability.refits.retesting import agreement
from cdarel.support.arithmetic import ratio
from cdarel.support.errors import listed
from cdarel.support.typing import Floats, Integers

_SWEEPS_PER_REPLICATE = 75
# A gain is clear from this size, if its interval is above 0.
_CLEAR_GAIN = 0.01
_CHAINS_DISAGREE = (
    "The judge's chains settled on different readings of the attributes. Another seed may move "
    "the adjusted figures, though no diagnosis. Raising replicates may help."
)


@dataclass(frozen=True, eq=False)
class Judgement:
    posterior: Posterior
    trials: Trials  # `trials.judge(statistic)` judges any other figure in the same way
    indices: dict[str, Judged]  # sensitivity and specificity are by attribute only
    gain: Judged  # in accuracy, if the flexible model made the diagnoses
    halves: Halves

    @property
    def clear_gains(self) -> Floats:
        """0 where the gain is small or in doubt."""
        gain = self.gain
        return np.where((gain.estimate >= _CLEAR_GAIN) & (gain.lower > 0), gain.estimate, 0)

    @property
    def rates(self) -> Floats:
        """By bit: the share who hold it."""
        return np.mean([world.rates for world in self.posterior.worlds], axis=0)

    def add_to(self, values: Values, intervals: Intervals) -> None:
        count = len(self.posterior.layout.space.attributes)
        for name, judged in self.indices.items():
            for target, own in zip((values, intervals.lower, intervals.upper), judged, strict=True):
                if len(own) > count:
                    target.put(name, own)
                else:
                    target.attribute[name] = own

    @property
    def notices(self) -> list[str]:
        layout, notices = self.posterior.layout, []
        if gain := self.clear_gains[-1]:
            notices.append(
                f"The flexible model would get the whole profile right for {100 * gain:.0f} more "
                "in every 100 examinees. To use it, calibrate with the model auto or flexible."
            )
        doubts = {layout.items.order[step]: row for step, row in self.posterior.doubts.items()}
        if doubts:
            names, requirements = layout.ladders.names, layout.space.requirements
            rows = (
                f"{names[step]} (perhaps {' + '.join(requirements(row))})"
                for step, row in sorted(doubts.items())
            )
            notices.append(
                f"The answers cast doubt on the Q-matrix's row for {listed(rows, 30)}. The "
                "diagnoses follow the Q-matrix as it stands, and the adjusted indices allow "
                "for the doubt."
            )
        return notices + ([] if self.posterior.mixing.agreed else [_CHAINS_DISAGREE])


def posterior_for(
    calibration: Calibration, data: Data, replicates: int, seed: int, jobs: int
) -> Posterior:
    sweeps = _SWEEPS_PER_REPLICATE * replicates
    return sample_posterior(calibration.layout.for_sampler, data, sweeps, seed, jobs)


def judge(
    posterior: Posterior,
    calibration: Calibration,
    flexible: Classifier,
    data: Data,
    rule: Rule,
    seed: int,
    jobs: int,
) -> Judgement:
    """New examinees take the test as `data` did. The gain is that of the `flexible` classifier."""
    space, classifier = calibration.layout.space, calibration.classifier
    newcomers = Newcomers.of(posterior, data, classifier.work, seed, jobs)
    trials = newcomers.trials(classifier, rule, jobs)
    freedom = min(trials.freedom, data.freedom or trials.freedom)
    trials = replace(trials, design_effect=_design_effect(classifier, data), freedom=freedom)
    indices = {
        "accuracy_adjusted": trials.judge(partial(_accuracy, space)),
        "retest_adjusted": trials.judge(lambda _, first, second: agreement(space, first, second)),
    }
    if not space.has_levels:
        indices["sensitivity_adjusted"] = trials.judge(partial(_recognised, space, True))
        indices["specificity_adjusted"] = trials.judge(partial(_recognised, space, False))
    few = newcomers.few()
    given = rival = trials.first[:, : few.truth.shape[1]]
    if flexible is not classifier:
        rival = few.diagnose(flexible, rule, 0, jobs)
    pairs = replace(trials, truth=few.truth, first=given, second=rival)
    gain = pairs.judge(partial(_gain, space), -1, 1)
    split = halves_of(calibration, data, few, rule, seed, jobs)
    return Judgement(posterior, trials, indices, gain, split)


def _accuracy(space: ProfileSpace, truth: Integers, first: Integers, second: Integers) -> Floats:
    return (agreement(space, truth, first) + agreement(space, truth, second)) / 2


def _gain(space: ProfileSpace, truth: Integers, own: Integers, other: Integers) -> Floats:
    return agreement(space, truth, other) - agreement(space, truth, own)


def _recognised(
    space: ProfileSpace, masters: bool, truth: Integers, first: Integers, _: Integers
) -> Floats:
    """The share of masters, or of non-masters, who are diagnosed as such."""
    if not masters:
        truth, first = ~truth, ~first
    return ratio(*(1 - agreement(space, masks, 0)[:, :-1] for masks in (truth & first, truth)))


def _design_effect(classifier: Classifier, data: Data) -> float:
    """Of clusters or replicate weights, on the mean certainty of the examinees' diagnoses."""
    if data.freedom is None:
        return 1.0
    certainty = np.abs(classifier.mastery(data.patterns) - 0.5).sum(axis=1)
    return data.design_effect(certainty[data.row_of])
