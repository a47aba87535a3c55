import numpy as np
import obvious
from numpy.testing import assert_allclose

import cdarel
from cdarel.cdm.classifier import Rule
from cdarel.reliability.estimating import Request, estimate_indices
from cdarel.reliability.refits.budget import Budget


def test_resamples_of_a_part_give_the_intervals_of_the_whole():
    """Against the spread of the indices over independent samples from one population."""
    answers, q, _ = obvious.random_test(40 * 16_000, 10, 3, quality=(0.2, 0.3))
    fits = [cdarel.fit(answers[part::40], q, starts=1) for part in range(40)]
    names = ["accuracy", "retest", "tetrachoric", "mastery_rate"]
    spread = np.std([cdarel.assess(f, 0, draws=None).attributes[names] for f in fits], 0, ddof=1)
    widths = []
    for seed, fit in enumerate(fits[:4]):
        request = Request(Rule(), 200, seed, None, wanted=["accuracy_kreitchmann"], thrifty=True)
        found = estimate_indices(fit, request)
        lower, upper = found.intervals.lower.attribute, found.intervals.upper.attribute
        widths.append(np.transpose([upper[name] - lower[name] for name in names]))
        assert found.resample_size == 4000
    ratios = np.mean(widths, axis=0) / (2 * 2.01 * spread)
    assert_allclose(ratios.mean(), 1, atol=0.15)
    whole = estimate_indices(fit, Request(Rule(), 100, 0, None, wanted=["accuracy_kreitchmann"]))
    first, second = (each.values.pattern["accuracy_kreitchmann"] for each in (found, whole))
    assert_allclose(first, second, atol=0.003)


def test_groups_and_clusters_are_resampled_whole():
    fit = cdarel.fit(*obvious.random_test(9000, 10, 3)[:2])
    labels = np.arange(9000) % 10
    assert Budget.enough(fit, fit.data).resample_size == 4000
    assert Budget.enough(fit, fit.data.labelled(group=labels)).resample_size == 9000
    assert Budget.enough(fit, fit.data.labelled(cluster=labels)).resample_size == 9000
