"""What the people who get the default diagnoses rely on."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from flexible import lose_a_skill

import cdarel
from cdarel import CdarelError
from cdarel.cli import main

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def ecpe():
    return cdarel.datasets.ecpe()


@pytest.fixture(scope="module")
def fit(ecpe):
    return cdarel.fit(*ecpe, "auto")


@pytest.fixture(scope="module")
def classroom():
    responses, qmatrix = cdarel.datasets.fraction()
    return responses.sample(30, random_state=1), qmatrix


def test_no_seed_changes_a_diagnosis(world, classroom):
    truth = world(12, 3)
    for test, name in ((classroom, "flexible"), ((truth.answers(400), truth.q), "dina")):
        first, second = (cdarel.fit(*test, "auto", seed=seed) for seed in (0, 2))
        assert first.name == name
        assert first.mastery.equals(second.mastery)


def test_one_pupil_less_reverses_nobody(classroom):
    pupils, qmatrix = classroom
    mastery = cdarel.fit(pupils, qmatrix, "auto").mastery
    for absent in pupils.index:
        rest = cdarel.fit(pupils.drop(absent), qmatrix, "auto").mastery
        assert (rest - mastery.drop(absent)).abs().max(axis=None) < 0.5


def test_one_more_right_answer_costs_hardly_anyone_a_skill(ecpe, fit):
    assert lose_a_skill(fit, ecpe.responses) <= 0.005 * len(ecpe.responses)


@pytest.mark.parametrize("model", [None, "auto"])
@pytest.mark.parametrize("free", [None, ["E1", "E2", "E3", "E4"]])
def test_anchors_on_the_same_answers_move_no_rate(ecpe, fit, tmp_path, model, free):
    fit.save(tmp_path / "model.json")
    linked = cdarel.fit(*ecpe, model, anchors=tmp_path / "model.json", free=free)
    assert linked.name == "flexible"
    np.testing.assert_allclose(linked.mastery_rates, fit.mastery_rates, atol=0.001)
    np.testing.assert_allclose(linked.items[4:], fit.items[4:], atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"model": "acdm"}, {"structure": "higher_order"}])
@pytest.mark.filterwarnings("ignore::cdarel.CdarelWarning")
def test_auto_links_a_form_by_the_anchors_own_model(options):
    """Another model would split the profiles that these items cannot tell apart in its own way."""
    fraction = cdarel.datasets.fraction()
    old = cdarel.fit(*fraction, **options)
    linked = cdarel.fit(*fraction, "auto", anchors=old, free=old.items.index[:2])
    assert linked.name == old.name
    np.testing.assert_allclose(linked.mastery_rates, old.mastery_rates, atol=0.005)


def test_a_quick_run_of_the_command_links_by_the_anchors_model_too(fit, tmp_path, capsys):
    fit.save(tmp_path / "model.json")
    linking = ["--anchors", str(tmp_path / "model.json"), "--replicates", "0", "--json"]
    assert main(["assess", "--example", "ecpe", *linking]) == 0
    assert json.loads(capsys.readouterr().out)["model"]["name"] == "flexible"


def test_a_few_examinees_do_not_make_new_items_perfect(classroom):
    old = cdarel.fit(*cdarel.datasets.fraction())
    linked = cdarel.fit(*classroom, "auto", anchors=old, free=old.items.index[:8])
    alone = cdarel.fit(*classroom, starts=1)
    assert linked.items.min(axis=None) > 0.001 > alone.items.min(axis=None)


def test_anchors_show_real_growth(world):
    truth = world(24, 3, ("dina", "dino", "additive"))
    profiles, before, after = truth.examinees(6000)
    kept = (profiles.sum(axis=1) > 0) | (np.arange(6000) % 2 == 0)
    old = cdarel.fit(before.iloc[:, :16], truth.q[:16], "flexible")
    new = cdarel.fit(after[kept].iloc[:, 8:], truth.q[8:], anchors=old)
    growth = profiles[kept].mean(axis=0) - profiles.mean(axis=0)
    assert growth.min() > 0.06
    np.testing.assert_allclose(new.mastery_rates - old.mastery_rates, growth, atol=0.03)


@pytest.mark.parametrize("model", ["auto", "flexible"])
def test_a_skill_whose_items_are_all_blank_leaves_the_others_alone(ecpe, model):
    responses, qmatrix = ecpe
    blank = qmatrix.index[qmatrix["cohesive"] == 1]
    fit = cdarel.fit(responses[:400].assign(**dict.fromkeys(blank, np.nan)), qmatrix, model)
    without = cdarel.fit(
        responses[:400].drop(columns=blank), qmatrix.drop(blank).drop(columns="cohesive"), model
    )
    np.testing.assert_allclose(fit.mastery.drop(columns="cohesive"), without.mastery, atol=0.02)
    assert np.isfinite(cdarel.assess(fit, 2).pattern["accuracy_adjusted"])


@pytest.mark.parametrize("name", ["flexible", "unlisted"])
def test_a_sampled_model_keeps_the_diagnoses_that_it_gave(name):
    """The probabilities are those of release 0.2.0."""
    given = json.loads((STORED / f"model_format_2_{name}_diagnoses.json").read_text())
    cohort = cdarel.load(STORED / f"model_format_2_{name}.json").classify(
        np.array(given["answers"])
    )
    np.testing.assert_allclose(cohort.mastery, given["mastery"], atol=1e-6)
    assert cohort.profiles().to_numpy().tolist() == given["profiles"]


def test_anchors_with_a_residual_ability_keep_it():
    old = cdarel.load(STORED / "model_format_2_flexible.json")
    rng = np.random.default_rng(0)
    _, success, columns = old.calibration.draw(20_000, rng)
    steps = rng.random((20_000, len(success))) < success.T[columns]
    answers = pd.DataFrame(
        steps[:, old.calibration.layout.items.positions] * 1, columns=old.items.index
    )
    linked = cdarel.fit(answers, old.qmatrix, anchors=old)
    np.testing.assert_allclose(linked.mastery_rates, old.mastery_rates, atol=0.02)
    assert "fit the earlier answers again" in " ".join(linked.notices)
    with pytest.raises(CdarelError, match="depend on a residual ability"):
        cdarel.fit(answers, old.qmatrix, "dina", anchors=old)
