"""Plain-language verdicts on each attribute."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.flexible.trials import Trials
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.result import Fit
from cdarel.reliability.formulas.catalogue import ADJUSTED, PLAIN
from cdarel.reliability.refits.judge import Judgement
from cdarel.support.typing import Floats

_GRADES = ((0.9, "dependable"), (0.8, "fair"), (0.0, "weak"))
# The share of a blind guess's errors that a diagnosis must avoid to be informative.
_LITTLE_GAIN = 0.2
GRADE_MEANINGS = {
    "dependable": "right for at least 90% of examinees",
    "fair": "right for at least 80% of examinees, but fewer than 90%",
    "weak": "right for fewer than 80% of examinees",
    "uninformative": "avoiding at most a fifth of the errors of giving everyone one diagnosis",
}
_EXAMINEES_PER_PARAMETER = 3
_MANY_TIES = 0.05
_MANY_ATTRIBUTES, _NEARLY_ALL = 6, 0.9
_SMALL_SAMPLE = 100
_FEW_ITEMS = 5
_WEAK_DISCRIMINATION = 0.4


class Verdict(NamedTuple):
    """How far the diagnosis of one attribute can be trusted.

    Attributes:
        attribute: its name.
        grade: "dependable", "fair", "weak" or "uninformative"; or a range such as "fair to
            dependable", where the interval spans several.
        accuracy: how often the diagnosis is right.
        lower: the lower end of that figure's 95% interval, or NaN.
        upper: its upper end.
        retest: how often a retest on the same items would agree.
        undetermined: the share of examinees whose answers leave a tie.
        limit: what the diagnosis rests on, or what holds it back.

    Example:
        >>> import cdarel
        >>> cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0).verdicts[1].grade
        'fair'
    """

    attribute: str
    grade: str
    accuracy: float
    lower: float
    upper: float
    retest: float
    undetermined: float
    limit: str

    @property
    def sentence(self) -> str:
        """The verdict as it is printed."""
        ends = f" ({percent(self.lower)} to {percent(self.upper)})" if self.lower >= 0 else ""
        return (
            f"{self.grade.capitalize()}. The diagnosis is right for {percent(self.accuracy)} of "
            f"examinees{ends}, and a retest would agree for {percent(self.retest)}. {self.limit}"
        )


def percent(share: float) -> str:
    """Never rounded to a certainty, nor up to the least figure of a grade."""
    if any(least - 0.005 <= share < least for least, _ in _GRADES[:-1]):
        return f"{math.floor(1000 * share) / 10}%"
    return "over 99%" if share >= 0.995 else "under 1%" if 0 < share < 0.005 else f"{share:.0%}"


def sample_shortfall(fit: Fit) -> str | None:
    """Why the plain indices support no verdict. The judge's always do."""
    size = fit.data.effective_size
    if size >= _EXAMINEES_PER_PARAMETER * fit.n_parameters:
        return None
    worth = f" (worth {math.floor(size):,} under these weights)" * fit.data.sample.weights_differ
    return (
        f"No verdict: {fit.n_examinees:,} examinees{worth} are too few for {fit.n_parameters:,} "
        "parameters, so the plain indices overstate the reliability by an unknown amount. Leave "
        "replicates at their default, and the adjusted indices allow for that."
    )


def verdicts_of(fit: Fit, tidy: pd.DataFrame, judgement: Judgement | None) -> list[Verdict]:
    """Without a judgement they rest on the plain indices."""
    rows, space = tidy[tidy["level"] == "attribute"], fit.calibration.layout.space
    accuracy, retest, ties = (
        rows[rows["index"] == name]
        for name in (*(ADJUSTED if judgement else PLAIN), "undetermined")
    )
    shares = space.level_shares((judgement or fit.calibration.classifier).rates)
    gains = judgement.clear_gains if judgement else np.zeros(len(fit.attributes))
    evidence, verdicts = _evidence(fit), []
    for k, name in enumerate(fit.attributes):
        estimate, lower, upper = accuracy[["estimate", "lower", "upper"]].iloc[k]
        by_value, undetermined = shares[k], ties["estimate"].iloc[k]
        ends = [_grade(end, by_value.max()) for end in np.nan_to_num([lower, upper], nan=estimate)]
        sentences = [_limit(fit, name, evidence[k], undetermined, "dependable" in ends)]
        if "uninformative" in ends:
            sentences.insert(0, _blind_guess(by_value))
        if gains[k]:
            sentences.append(
                f"The flexible model's diagnosis would be right for {100 * gains[k]:.0f} more in "
                "every 100."
            )
        grade, agreement = " to ".join(dict.fromkeys(ends)), retest["estimate"].iloc[k]
        limit = " ".join(sentences)
        verdicts.append(
            Verdict(name, grade, estimate, lower, upper, agreement, undetermined, limit)
        )
    return verdicts


def of_whole_profile(space: ProfileSpace, accuracy: float, trials: Trials | None) -> str | None:
    """Where it is mostly wrong merely because it has many parts: how far wrong it is."""
    count = len(space.attributes)
    if not trials or count < _MANY_ATTRIBUTES or accuracy >= 0.5:
        return None
    wrong = space.touches(trials.truth ^ trials.first).sum(axis=-1)
    most = int(np.quantile(wrong, _NEARLY_ALL, method="higher"))
    return (
        f"All {count} attributes are right at once for only {percent(accuracy)} of examinees, as "
        f"their errors add up. On average {count - wrong.mean():.1f} are right, and at least "
        f"{count - most} for {percent((wrong <= most).mean())} of examinees. Report each attribute "
        "by itself, not the profile as one diagnosis."
    )


def _grade(accuracy: float, blind: float) -> str:
    if accuracy - blind <= _LITTLE_GAIN * (1 - blind) or blind > 0.999:
        return "uninformative"
    return next(grade for least, grade in _GRADES if accuracy >= least)


def _blind_guess(by_value: Floats) -> str:
    usual = by_value.argmax()
    guess = f"Giving everyone level {usual}"
    if len(by_value) == 2:
        guess = f"Calling everyone a {'master' if usual else 'non-master'}"
    return f"{guess} would, on the same reckoning, be right for {percent(by_value.max())}."


class _Evidence(NamedTuple):
    """What the test offers on an attribute. Items are those that an examinee answers."""

    items: float
    alone: float
    uneven: bool  # whether examinees answer clearly fewer than the test has
    gap: float  # between the chances with all of an item's attributes and with none
    answers: float  # the effective number that each item was calibrated on


def _evidence(fit: Fit) -> list[_Evidence]:
    layout, sample = fit.calibration.layout, fit.data.sample
    firsts, by_step = layout.ladders.firsts, layout.qmatrix.values > 0
    reached = np.einsum("ij,i->j", sample.answers >= 0, sample.totals) / sample.totals.sum()
    gaps = (1 - fit.items["guess"] - fit.items["slip"]).to_numpy()
    solely = by_step & (by_step.sum(axis=1, keepdims=True) == 1)
    measures, alone = (np.logical_or.reduceat(steps, firsts).T for steps in (by_step, solely))
    # A saved model may have been calibrated on far more examinees than it now diagnoses.
    counts = fit.model.calibration.answer_counts or fit.data.answer_counts()
    behind = np.array([counts.get(item, 0) for item in layout.ladders.items])
    given, found = reached[firsts], []
    for steps, items, own in zip(by_step.T, measures, alone, strict=True):
        count, weights = given @ items, reached * steps + 1e-12
        uneven = count < np.count_nonzero(given * items) - 0.5
        answers = max(np.average(behind, None, given * items + 1e-12), 1)
        found.append(
            _Evidence(count, given @ own, uneven, np.average(gaps, None, weights), answers)
        )
    return found


def _limit(fit: Fit, name: str, evidence: _Evidence, undetermined: float, sound: bool) -> str:
    """`sound` is whether the diagnosis may be dependable, when nothing is said to limit it."""
    count, alone = (
        f"{mean:.0f}" if mean >= 3 or not evidence.uneven else f"{mean:.1f}"
        for mean in (evidence.items, evidence.alone)
    )
    items = f"{count} item{'s' * (count != '1')}"
    if evidence.uneven:
        items += " for the average examinee"
    if undetermined > _MANY_TIES or (name in fit.inseparable and undetermined > 0):
        cause = "The" if evidence.alone else "No item measures it alone, so the"
        return (
            f"{cause} answers leave it undetermined for {percent(undetermined)} of examinees; a "
            "fixed rule decides for them, which inflates retest agreement."
        )
    if sound:
        return f"It rests on {items}, {alone if evidence.alone else 'none'} measuring it alone."
    if evidence.items < _FEW_ITEMS:
        return f"Limited by having only {items}."
    # About two standard errors of the gap, so that chance alone accuses no item.
    if evidence.gap + 2 / math.sqrt(evidence.answers) < _WEAK_DISCRIMINATION:
        return (
            f"Limited by weak items: those who have all that an item needs do only "
            f"{100 * evidence.gap:.0f} percentage points better than those who have none of it, "
            f"over {items}."
        )
    if not evidence.alone:
        return f"Limited by having no item of its own: it shares all of its {items}."
    if evidence.answers < _SMALL_SAMPLE:
        return (
            f"Limited by the test's length, {items}, and by calibrating each on "
            f"{evidence.answers:.0f} examinees."
        )
    return f"Limited by the test's length: {items}, {alone} measuring it alone."
