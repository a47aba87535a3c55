"""A plan for real answers starts from their verdict, and follows their design."""

import json

import numpy as np
import pytest
from advice import trial
from designs import Design, Population

import cdarel
from cdarel.cli import main


@pytest.fixture(scope="module")
def population():
    return Population(Design("", items=15, attributes=3, mixed=True, residual=0.5), 0)


@pytest.fixture(scope="module")
def fit(population):
    return population.fit(population.answers(400), starts=1)


@pytest.mark.parametrize("replicates", [0, 4])
@pytest.mark.parametrize("rule", ["map", "eap", "mle"])
def test_already_reached_never_contradicts_the_verdict(fit, replicates, rule):
    result = cdarel.assess(fit, replicates, rule=rule, threshold=0.7)
    accuracy, retest = result.leading
    verdict = result.attributes[accuracy].min()
    below, above = (cdarel.plan(result, target=verdict + step) for step in (-1e-6, 0.02))
    assert below.forecast["accuracy"].tolist()[:-1] == result.attributes[accuracy].tolist()
    assert below.forecast.loc["whole profile", "retest"] == result.pattern[retest]
    assert "already reached" in below.advice and below.added_items.empty
    assert above.reached and len(above.added_items) and f"from {verdict:.3f}" in above.advice
    assert ("exactly true" in above.advice) == (not replicates)


def test_a_fit_is_judged_first_and_a_saved_model_claims_only_a_best_case(fit):
    verdict = cdarel.assess(fit).attributes["accuracy_adjusted"]
    assert cdarel.plan(fit).forecast["accuracy"].tolist()[:-1] == verdict.tolist()
    best = cdarel.plan(fit.model, target=verdict.min() + 0.005)
    assert best.advice.startswith("If the model is exactly true and every examinee takes all 15")
    assert "already reached" not in best.advice and best.added_items.empty


def test_a_sample_too_small_for_a_plain_verdict_is_judged(population):
    result = cdarel.assess(population.fit(population.answers(30), starts=1), 0)
    forecast = cdarel.plan(result).forecast.loc["whole profile", "accuracy"]
    assert result.shortfall and forecast < result.pattern["accuracy"] - 0.2


def test_booklets_are_followed():
    population = Population(Design("", items=60, attributes=3, booklet=10), 0)
    result = cdarel.assess(population.fit(population.answers(1500), starts=1), 2)
    plan = cdarel.plan(result, target=0.95)
    assert "on top of the 10 items" in plan.advice and len(plan.added_items) > 3
    # Each item reaches a sixth of the examinees, yet the whole test would need no more.
    assert 0 < plan.removal_costs()["whole profile"].mean() < 0.01
    assert cdarel.plan(result.fit.model, target=0.95).added_items.empty


@pytest.mark.parametrize(
    "design",
    [
        Design("residual", items=16, residual=0.6),
        Design("graded", graded=True),
        Design("many", items=28, attributes=7),
    ],
    ids=lambda design: design.name,
)
def test_a_test_that_is_lengthened_as_advised_gains_what_was_forecast(design):
    found = trial(design, 1000, 1)
    assert found["called reached"] and found["forecast gain"] > 0.02
    # One test's outcome varies by about 0.01, and the new calibration gains a little by itself.
    assert -0.015 < found["real gain"] - found["forecast gain"] < 0.03


def test_the_command_judges_a_saved_model_on_answers(fit, population, tmp_path, capsys):
    model, answers = str(tmp_path / "model.json"), str(tmp_path / "answers.csv")
    fit.save(model)
    population.answers(300).to_csv(answers, index=False)
    assert main(["plan", model, "--responses", answers, "--json"]) == 0
    found = [row["accuracy"] for row in json.loads(capsys.readouterr().out)["forecast"].values()]
    expected = cdarel.assess(cdarel.load(model).classify(answers)).attributes["accuracy_adjusted"]
    np.testing.assert_allclose(found[:-1], expected)
    assert main(["plan", model, "--missing", "9"]) != 0
    assert "--responses" in capsys.readouterr().err
