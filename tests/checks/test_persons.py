import numpy as np
import pandas as pd
import pytest
from checks.made_up import fit, simulate
from designs import Design, Population

import cdarel


def test_lz_is_the_textbook_one_at_the_profile_that_fits_best():
    responses, q = simulate(0, 20_000)
    result, new = fit(responses, q), responses[:40].mask(np.eye(40, 15, dtype=bool))
    p, x = result.success_probabilities.to_numpy(), new.to_numpy()[:, :, None]
    logliks = np.nansum(x * np.log(p) + (1 - x) * np.log(1 - p), axis=1)
    best, seen = p.T[logliks.argmax(axis=1)], new.notna().to_numpy()
    mean = (seen * (best * np.log(best) + (1 - best) * np.log(1 - best))).sum(axis=1)
    variance = (seen * best * (1 - best) * np.log(best / (1 - best)) ** 2).sum(axis=1)
    found = cdarel.person_fit(result.classify(new))["lz"]
    np.testing.assert_allclose(found, (logliks.max(axis=1) - mean) / np.sqrt(variance), atol=0.02)


@pytest.mark.parametrize(
    ("design", "size", "runs"),
    [
        (Design("plain"), 4000, 1),
        (Design("gaps", missing=0.4, weighted=True), 4000, 1),
        (Design("graded", items=32, graded=True), 4000, 1),
        (Design("levels", levels=True), 4000, 1),
        (Design("residual", residual=0.6), 4000, 1),
        (Design("wrong rule", mixed=True), 4000, 1),
        (Design("one class"), 30, 30),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_the_error_rate_is_as_stated(design, size, runs):
    rates = []
    for seed in range(runs):
        population = Population(design, seed)
        result = population.fit(population.answers(size), starts=1)
        both = result, result.classify(population.answers(4000 // runs))
        rates.append([cdarel.person_fit(one, level=0.05)["misfit"].mean() for one in both])
    # Under a calibration on one class, new examinees are marked about half as often as stated.
    least = [0.025, 0.025 if size > 30 else 0.01]
    assert (least <= np.mean(rates, axis=0)).all()
    assert np.mean(rates, axis=0).max() <= 0.075


def test_short_and_long_forms_each_keep_the_rate():
    responses, q = simulate(0, 12_000, items=30)
    responses.iloc[6000:, 7:] = np.nan
    marked = cdarel.person_fit(fit(responses, q), level=0.05)["misfit"]
    np.testing.assert_allclose([marked[:6000].mean(), marked[6000:].mean()], 0.05, atol=0.012)


def test_random_answers_are_marked_and_many_are_a_problem():
    responses, q = simulate(0, items=60)
    responses[:80] = np.random.default_rng(0).integers(2, size=(80, 60))
    found = cdarel.check(fit(responses, q))
    assert found.persons["misfit"][:80].mean() > 0.7 and found.persons["misfit"][80:].mean() < 0.02
    assert "fit no profile" in found.problems[-1]


def test_order_changes_nothing_and_no_answers_give_no_figure():
    responses, q = simulate(0, 300)
    responses.iloc[:100, :9] = responses.iloc[0] = np.nan
    result = fit(responses, q)
    found = cdarel.person_fit(result)
    other = cdarel.person_fit(fit(responses.iloc[::-1, ::-1], q.iloc[::-1, ::-1]))
    pd.testing.assert_frame_equal(found, other.iloc[::-1])
    assert found.iloc[0].isna().tolist() == [True, True, False] and not found["misfit"][0]
    assert found["p"][1:].between(0, 1, inclusive="right").all()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"level": 1e-9}, "between 0.001"), ({"level": "1%"}, "level"), ({"seed": -1}, "seed")],
)
def test_bad_arguments(ecpe_fit, options, message):
    with pytest.raises(cdarel.CdarelError, match=message):
        cdarel.person_fit(ecpe_fit, **options)
    with pytest.raises(cdarel.CdarelError, match="not DataFrame"):
        cdarel.person_fit(ecpe_fit.items)
