"""The judge on two sittings: new examinees from each world change, and sit both tests twice."""

from dataclasses import replace

import numpy as np

from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.flexible.classifiers import mean_classifier
from cdarel.cdm.flexible.posterior import Posterior
from cdarel.cdm.flexible.trials import Judged, Trials
from cdarel.engine.draw import draw_classes
from cdarel.programmes.changes import diagnose, with_total
from cdarel.programmes.joint import Joint
from cdarel.programmes.sittings import Sittings
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import generator, in_threads
from cdarel.support.typing import Flags, Floats

_NEWCOMERS = 600
# Steps of EM that carry the shares from the fitted items to the judge's, and on to each world's.
_SETTLING_STEPS, _WORLD_STEPS = 12, 2
# The worlds' shares are steadied by so many examinees for each pair of profiles. With the
# diagnoses' own few, the worlds would share their noise, and the judge be 0.03 too kind.
_EXAMINEES_PER_PAIR = 2
_STREAM = 620


def judge_transitions(
    posterior: Posterior, scoring: Joint, permitted: Flags, sittings: Sittings, seed: int, jobs: int
) -> dict[str, Judged]:
    """By attribute, then for the whole profile. `scoring` gives the diagnoses that are judged."""
    space, paired = scoring.space, sittings.paired
    weights, size = paired.patterns.weights, sittings.paired.effective_size
    smoothing = 1 / (1 + size / (_EXAMINEES_PER_PAIR * permitted.size))
    forms = [sittings.alone(sitting) for sitting in (0, 1)]
    start = 0.9 * scoring.shares + 0.1 * permitted / permitted.sum()
    settled = Joint(posterior.classifier, start)
    for _ in range(_SETTLING_STEPS):
        settled = settled.updated(sittings.patterns, weights).steadied(size, smoothing)
    worlds = posterior.worlds
    examinees = np.bincount(paired.row_of)

    def try_world(number: int) -> tuple[Floats, Floats]:
        world, rng = worlds[number], generator(seed, _STREAM, number)
        # Rubin's Bayesian bootstrap gives the shares their own uncertainty.
        drawn = weights * rng.gamma(examinees) / examinees
        own = replace(settled, items=mean_classifier(posterior.layout, [world]))
        for _ in range(_WORLD_STEPS):
            own = own.updated(sittings.patterns, drawn).steadied(size, smoothing)
        pairs = draw_classes(own.shares.ravel(), _NEWCOMERS, rng)
        cohorts = []
        for form, places in zip(forms, np.divmod(pairs, len(space.profiles)), strict=True):
            masks, success = world.examinees(_NEWCOMERS, rng, places)
            roster = Roster.drawn(form, _NEWCOMERS, rng)
            cohorts.append(Cohort(roster, success, np.arange(_NEWCOMERS), masks))
        before, after = (space.values(cohort.profiles) for cohort in cohorts)
        levels, gains = [(before, after)], [with_total(after - before)]
        for _ in range(2):
            given = [cohort.administer(rng) for cohort in cohorts]
            found = diagnose(scoring, [data.patterns.rows(data.row_of) for data in given])
            levels.append((found.before, found.after))
            gains.append(found.gains)
        return np.array([10 * first + second for first, second in levels]), np.array(gains)

    done = list(in_threads(try_world, range(len(worlds)), jobs))
    found = diagnose(scoring, sittings.patterns)
    effect = paired.design_effect(found.certainty[paired.row_of])
    freedom = min(Trials.freedom, paired.freedom or Trials.freedom)
    moves, gains = (
        Trials(truth, first, second, effect, freedom)
        for truth, first, second in (np.stack(own, axis=1) for own in zip(*done, strict=True))
    )
    return {
        "accuracy_adjusted": moves.judge(
            lambda truth, *both: _agreement(truth, np.array(both)).mean(0)
        ),
        "retest_adjusted": moves.judge(lambda _, first, second: _agreement(first, second)),
        "gain_reliability_adjusted": gains.judge(_squared_correlation),
    }


def _agreement(first: Floats, second: Floats) -> Floats:
    same = first == second
    return np.concatenate([same, same.all(axis=-1, keepdims=True)], axis=-1).mean(axis=-2)


def _squared_correlation(truth: Floats, estimate: Floats, _: Floats) -> Floats:
    truth, estimate = (own - own.mean(axis=1, keepdims=True) for own in (truth, estimate))
    both = (truth**2).sum(axis=1) * (estimate**2).sum(axis=1)
    return ratio((truth * estimate).sum(axis=1) ** 2, both)
