"""The circuit's E-step, against the obvious one and against the E-step by bytes."""

from functools import partial

import numpy as np
import obvious
import pytest
from obvious import random_test

import cdarel
from cdarel.cdm import factoring, wiring

pytestmark = pytest.mark.filterwarnings("ignore::cdarel.CdarelWarning")


def fit_by(circuit, *test, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wiring.Wiring, "gains", lambda *_: circuit)
        return cdarel.fit(*test, starts=1, **options)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(
    ("size", "options"),
    [
        ((33, 3, 1), {}),
        ((300, 30, 7), {}),
        ((200, 21, 5), {"model": "dino", "prior": "weak"}),
        ((200, 21, 5), {"model": ["dina", "dino", "gdina"] * 7}),
        ((200, 21, 5), {"model": "flexible"}),
        ((150, 12, 4), {"model": "llm", "structure": "higher_order"}),
        ((150, 12, 4), {"model": "gdina", "hierarchy": [("A1", "A2"), ("A2", "A3")]}),
    ],
)
def test_a_circuit_takes_the_same_steps(size, options, missing):
    answers, q, _ = random_test(*size, missing=missing)
    q.columns = [f"A{k + 1}" for k in range(size[2])]
    if missing:
        answers.iloc[:, 2] = np.nan
    weights = np.random.default_rng(0).uniform(0.5, 2, len(answers))
    options = {"weights": weights, "max_iter": 5, "accelerate": False, **options}
    circuit, usual = (fit_by(way, answers, q, **options) for way in (True, False))
    assert circuit.loglik == pytest.approx(usual.loglik, rel=1e-11)
    for name in ("success_probabilities", "class_probabilities"):
        np.testing.assert_allclose(getattr(circuit, name), getattr(usual, name), atol=1e-8)


@pytest.mark.parametrize(
    ("size", "quality"), [((40, 1500, 3), (0.02, 0.1)), ((12, 150, 2), (0, 1e-9))]
)
def test_ratios_beyond_the_range_of_a_float_change_no_result(size, quality):
    answers, q, _ = random_test(*size, quality=quality)
    circuit, usual = (fit_by(way, answers, q) for way in (True, False))
    assert circuit.loglik == pytest.approx(usual.loglik, abs=1e-6)
    np.testing.assert_allclose(circuit.mastery, usual.mastery, atol=1e-6)


def test_a_circuit_with_too_many_nodes_is_not_used(monkeypatch):
    answers, q, _ = random_test(400, 40, 9)
    wired = cdarel.fit(answers, q, max_iter=4)
    monkeypatch.setattr(factoring, "_MOST_NODES", 60)
    monkeypatch.delattr(wiring, "run_circuit")
    assert cdarel.fit(answers, q, max_iter=4).loglik == pytest.approx(wired.loglik)


@pytest.mark.parametrize("whole_vectors", [True, False])
def test_skipping_vanished_profiles_changes_no_result(whole_vectors, monkeypatch):
    answers, q, _ = random_test(500, 44, 11)
    ahead = [] if whole_vectors else [(first, q.columns[-1]) for first in q.columns[:-1]]
    fit = partial(cdarel.fit, answers, q, starts=1, hierarchy=ahead)
    sizes, run_circuit = [], wiring.run_circuit

    def spy(*arrays):
        sizes.append(np.count_nonzero(arrays[-4]))
        return run_circuit(*arrays)

    monkeypatch.setattr(wiring, "run_circuit", spy)
    thin = fit()
    assert min(sizes) < 0.7 * max(sizes) and sizes[-1] == max(sizes)
    shares = thin.class_probabilities
    _, logliks = obvious.posterior_and_logliks(
        answers, thin.success_probabilities[shares.index], shares
    )
    assert thin.loglik == pytest.approx(logliks.sum(), abs=1e-7)
    monkeypatch.setattr(wiring, "_LEAST_CLASSES_THINNED", 10**6)
    whole = fit()
    assert thin.loglik == pytest.approx(whole.loglik, abs=0.02)
    np.testing.assert_allclose(thin.mastery, whole.mastery, atol=0.03)
