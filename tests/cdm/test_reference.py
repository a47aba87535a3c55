"""Fits and indices against R's, whose source is named in r_values.json."""

import numpy as np
import pytest
from obvious import PAPER_PROTOCOL, R_VALUES

import cdarel

CHAIN = [("lexical", "cohesive"), ("cohesive", "morphosyntactic")]
FITS = {
    ("ecpe", "dina"): {},
    ("fraction", "dina"): {},
    **{
        ("ecpe", m): {"model": m, "monotone": False}
        for m in ("dino", "gdina", "acdm", "llm", "rrum")
    },
    ("ecpe", "gdina_monotone"): {"model": "gdina"},
    ("ecpe", "dina_lexical_then_cohesive_then_morphosyntactic"): {"hierarchy": CHAIN},
}


@pytest.mark.parametrize(("data", "key"), FITS)
def test_fits_and_indices_agree_with_r(data, key):
    expected = dict(R_VALUES[data][key])
    fit = cdarel.fit(*getattr(cdarel.datasets, data)(), **FITS[data, key])
    assert fit.converged
    assert -0.01 < fit.loglik - expected.pop("loglik") < 0.01
    # R counts all 32 profiles of the fraction data, of which 10 classes can be told apart.
    assert fit.n_parameters == expected.pop("parameters") - 22 * (data == "fraction")
    results = {rule: cdarel.assess(fit, replicates=0, rule=rule) for rule in ("map", "mle")}
    for name, value in expected.items():
        index, rule = (name[:-4], name[-3:]) if name.endswith(("_map", "_mle")) else (name, "map")
        if name == "classes":
            found, value = fit.class_probabilities[list(value)], list(value.values())
        elif name in fit.items:
            found = fit.items[name]
        elif name.startswith("pattern_"):
            found = results[rule].pattern[index.removeprefix("pattern_")]
        else:
            found = results[rule].attributes[index]
        np.testing.assert_allclose(found, value, atol=0.002, err_msg=name)


def test_the_papers_protocol_gives_the_papers_values():
    result = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe(), **PAPER_PROTOCOL), replicates=0)
    assert result.pattern["consistency"] == pytest.approx(0.685, abs=0.002)
    assert result.attributes["arc"].mean() == pytest.approx(0.824, abs=0.002)


def test_the_fraction_data_have_inseparable_attributes_and_ties(fraction_fit):
    assert fraction_fit.inseparable == ("A2", "A4", "A5")
    assert (fraction_fit.examinees()["status"] == "tie").sum() == 274
    assert list(fraction_fit.undetermined().any()) == [False, True, False, True, True]
    assert "cannot separate A2, A4 and A5" in repr(fraction_fit)
    assert "274 of 536" in repr(fraction_fit)
