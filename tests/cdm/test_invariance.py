"""What must change no result, seeded ones included."""

import numpy as np
import pandas as pd
import pytest
from obvious import random_test

import cdarel


def assessed(fit):
    tidy = cdarel.assess(fit, replicates=8, seed=3).tidy()
    return tidy.set_index(["level", "attribute", "index"]).sort_index()


def assert_same(first, second):
    assert first.loglik == pytest.approx(second.loglik, abs=1e-8)
    pd.testing.assert_frame_equal(assessed(first), assessed(second), atol=1e-9, rtol=0)


@pytest.mark.parametrize("case", ["fraction", "gaps", "gdina"])
def test_order_changes_nothing(case):
    rng = np.random.default_rng(0)
    answers, q = (
        cdarel.datasets.fraction()
        if case == "fraction"
        else random_test(300, 12, 3, missing=0.2)[:2]
    )
    options = {"model": "gdina"} if case == "gdina" else {}
    if case == "gaps":
        options["weights"] = pd.Series(rng.uniform(1, 3, 300), answers.index)
    first = cdarel.fit(answers, q, **options)
    shuffled = (
        t.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        for t in (answers, q)
    )
    second = cdarel.fit(*shuffled, **options)
    assert_same(first, second)
    for rule in ("map", "eap", "mle"):
        assert first.profiles(rule).equals(second.profiles(rule).loc[answers.index, q.columns])


def test_a_frequency_equals_repeated_rows():
    answers, q, _ = random_test(200, 10, 3, missing=0.1)
    counts = np.random.default_rng(0).integers(0, 4, 200)
    repeated = cdarel.fit(answers.loc[answers.index.repeat(counts)], q)
    assert_same(cdarel.fit(answers, q, frequencies=counts), repeated)
    assert repeated.n_examinees == counts.sum()


def test_the_scale_of_weights_changes_nothing():
    answers, q, _ = random_test(300, 10, 3)
    weights = np.random.default_rng(0).uniform(0.2, 3, 300)
    assert_same(
        cdarel.fit(answers, q, weights=weights), cdarel.fit(answers, q, weights=500 * weights)
    )
    assert_same(cdarel.fit(answers, q, weights=np.full(300, 7.0)), cdarel.fit(answers, q))


def test_an_examinee_without_answers_is_kept_marked_and_left_out():
    answers, q, _ = random_test(200, 10, 3)
    fit = cdarel.fit(answers.reindex(range(201)), q)
    assert_same(fit, cdarel.fit(answers, q))
    assert fit.examinees().loc[200, "status"] == "no answers"
    assert fit.undetermined().loc[200].all()
    np.testing.assert_allclose(fit.mastery.loc[200], fit.mastery.loc[:199].mean(), atol=1e-5)
    assert "No answers from examinee 200" in repr(fit)
