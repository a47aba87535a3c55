"""A fit that lists no profiles, through everything that a user can do with it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cdarel
from cdarel import CdarelError
from cdarel.cli import main
from cdarel.reliability.formulas.rehearsal import examinees_for

STORED = Path(__file__).parents[1] / "stored" / "model_format_2_unlisted.json"
NEEDING_A_LIST = {
    "class_probabilities",
    "group_probabilities",
    "posterior",
    "success_probabilities",
}
QUICK = {"max_iter": 30, "progress": False}


@pytest.fixture(scope="module")
def truth(world):
    return world(75, 25, ("dina", "dino", "additive"), seed=1)


@pytest.fixture(scope="module")
def answers(truth):
    return truth.answers(800)


@pytest.fixture(scope="module")
def fit(truth, answers):
    return cdarel.fit(answers, truth.q, "auto", **QUICK)


@pytest.fixture(scope="module")
def result(fit):
    return cdarel.assess(
        fit, 4, bands=[10, 20], summaries={"first two": lambda p: p.iloc[:2].sum()}
    )


def test_the_indices_are_those_of_new_examinees(truth, fit, result):
    profiles, first, second = truth.real(fit)
    for name, same in (("accuracy", first == profiles), ("retest", first == second)):
        for index in (name, f"{name}_adjusted"):
            errors = result.attributes[index] - same.mean(axis=0)
            assert abs(errors.mean()) < 0.015
            assert (errors**2).mean() ** 0.5 < 0.03
            assert result.pattern[index] == pytest.approx(same.all(axis=1).mean(), abs=0.05)
    once, again = (fit.classify(own).mastery for own in truth.examinees(5000)[1:])
    assert abs((result.attributes["parallel_forms"] - once.corrwith(again)).mean()) < 0.025
    scores = result.summaries.set_index(["summary", "index"])["estimate"]
    for name, part in (("attributes mastered", slice(None)), ("first two", slice(2))):
        right = first[:, part].sum(axis=1) == profiles[:, part].sum(axis=1)
        assert scores[name, "accuracy_adjusted"] == pytest.approx(right.mean(), abs=0.05)
    mean = float(result.profile_verdict.split("On average ")[1].split()[0])
    assert mean == pytest.approx((first == profiles).sum(axis=1).mean(), abs=0.3)
    assert "DINA was not tried" in str(result)


def test_simulated_indices_are_those_that_a_list_gives(world):
    truth = world(36, 11, ("dina", "additive"), seed=2)
    fit = cdarel.fit(truth.answers(3000), truth.q, "flexible", **QUICK)
    listed = cdarel.Fit(fit.recipe, fit.data, fit.calibration.tabulated("The test"))
    ours, exact = cdarel.assess(fit, 0), cdarel.assess(listed, 0)
    # With about one examinee to a profile, a list overstates whatever compares two sittings.
    pd.testing.assert_series_equal(
        *(own.pattern.drop("retest") for own in (ours, exact)), atol=0.02
    )
    shown = ["accuracy", "consistency", "information", "mastery_rate"]
    pd.testing.assert_frame_equal(ours.attributes[shown], exact.attributes[shown], atol=0.02)
    assert fit.loglik == pytest.approx(listed.classification.loglik, rel=0.002)
    assert fit.posterior.shape == (3000, 2048)
    assert fit.class_probabilities.sum() == pytest.approx(1)


def test_only_what_needs_a_list_is_refused(fit, result):
    for owner, refused in (
        (fit, NEEDING_A_LIST),
        (result, {"confusion"}),
        (cdarel.standard_errors(fit), {"class_probabilities"}),
    ):
        errors = {}
        for name in (name for name in dir(owner) if not name.startswith("_")):
            try:
                getattr(owner, name)
            except CdarelError as error:
                errors[name] = str(error)
        assert {name for name, text in errors.items() if "33,554,432 profiles" in text} == refused
        assert owner.blocks(True)
    json.dumps(result.to_dict(), allow_nan=False)


def test_the_limits_are_named(truth, answers):
    with pytest.raises(CdarelError, match='model="auto" or "flexible"'):
        cdarel.fit(answers, truth.q)
    with pytest.raises(CdarelError, match="limit of 30 without a hierarchy"):
        cdarel.fit(np.eye(31), np.eye(31), "auto")
    q = truth.q.copy()
    q.iloc[-1, :13] = 1
    with pytest.raises(CdarelError, match=f"at most 12 .* {q.index[-1]}"):
        cdarel.fit(answers, q, "flexible")


def test_anchors_on_the_same_answers_move_no_rate(truth, answers, fit):
    linked = cdarel.fit(answers, truth.q, anchors=fit, free=list(truth.q.index[::3]))
    np.testing.assert_allclose(linked.mastery_rates, fit.mastery_rates, atol=0.005)
    np.testing.assert_array_equal(linked.items[1::3], fit.items[1::3])


def test_no_order_matters_and_a_saved_model_diagnoses_alike(truth, answers, fit, tmp_path):
    turned = cdarel.fit(answers.iloc[::-1, ::-1], truth.q.iloc[::-1, ::-1], "auto", **QUICK)
    turned.save(tmp_path / "model.json")
    for own in (turned, cdarel.load(tmp_path / "model.json").classify(answers)):
        pd.testing.assert_frame_equal(own.mastery, fit.mastery, check_like=True)
        pd.testing.assert_frame_equal(own.profiles(), fit.profiles(), check_like=True)


def test_a_stored_model_opens_whole(tmp_path):
    model, stored = cdarel.load(STORED), json.loads(STORED.read_text())
    items = [item["name"] for item in stored["items"]]
    assert model.classify(dict.fromkeys(items, 1)).profiles().to_numpy().all()
    assert not model.classify(dict.fromkeys(items, 0)).profiles().to_numpy().any()
    model.save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["flexible"] == stored["flexible"]
    for key, value in (("order", [0] * len(items)), ("loadings", [1] * 11), ("centres", [0])):
        damaged = {**stored, "flexible": {**stored["flexible"], key: value}}
        (tmp_path / "damaged.json").write_text(json.dumps(damaged))
        with pytest.raises(CdarelError, match="is damaged"):
            cdarel.load(tmp_path / "damaged.json")


def test_the_checks_find_planted_faults_and_no_others(truth, answers, fit):
    sound = cdarel.check(fit)
    assert not sound.items[["misfit", "miskeyed", "weak"]].any(axis=None)
    assert sound.pairs["p_adjusted"].min() > 0.01
    assert sound.persons["misfit"].mean() < 0.025
    faulty, rng, (a, b, c, d) = answers.copy(), np.random.default_rng(0), answers.columns[-4:]
    faulty[a] = 1 - faulty[a]
    faulty[b] = faulty[b].mask(rng.random(len(faulty)) < 0.4, faulty[c])
    faulty[d] = rng.integers(2, size=len(faulty))
    faulty.iloc[:20] = rng.integers(2, size=(20, faulty.shape[1]))
    found = cdarel.check(cdarel.fit(faulty, truth.q, "flexible", **QUICK))
    assert found.items.query("miskeyed").index.tolist() == [a]
    assert found.items.query("weak").index.tolist() == [d]
    assert (b, c) in found.pairs.query("p_adjusted < 0.01").index
    assert found.persons["misfit"][:20].mean() > 0.5


def test_an_abler_cohort_gets_its_own_rates_and_only_real_drift_is_named(truth, answers, fit):
    profiles, new, _ = truth.examinees(2000)
    abler = np.random.default_rng(0).random(2000) < np.where(profiles.mean(axis=1) > 0.5, 0.7, 0.2)
    new, item = new[abler], answers.columns[30]
    new.loc[new.index[::3], item] = 0
    cohort = cdarel.assess(fit.classify(new), 0)
    assert cohort.drift.query("flagged").index.tolist() == [item]
    assert abs((cohort.fit.mastery_rates - profiles[abler].mean(axis=0)).mean()) < 0.02
    both, group = pd.concat([answers, new], ignore_index=True), [0] * 800 + [1] * len(new)
    compared = cdarel.assess(cdarel.fit(both, truth.q, "flexible", **QUICK), 0, group=group)
    assert compared.dif.query("flagged").index.tolist() == [item]
    assert compared.gaps["gap"].mean() == pytest.approx(profiles[abler].mean() - 0.5, abs=0.03)


def test_a_plan_reaches_its_target():
    one_each = cdarel.plan(np.eye(20, dtype=int), target=0.89)
    np.testing.assert_allclose(one_each.forecast["accuracy"][:-1], 0.8, atol=0.01)
    # The majority of three answers is right for 0.896.
    assert one_each.added_items.sum().tolist() == [2] * 20


def test_weights_gaps_and_partial_credit_go_into_a_report(world, tmp_path):
    truth, rng = world(40, 17, seed=3), np.random.default_rng(0)
    first, second = truth.examinees(300)[1:]
    scores = (first + first * second).mask(rng.random(first.shape) < 0.15)
    scores.assign(w=rng.uniform(0.5, 2, 300)).to_csv(tmp_path / "answers.csv", index=False)
    truth.q.to_csv(tmp_path / "q.csv")
    files = [str(tmp_path / name) for name in ("answers.csv", "q.csv", "out")]
    options = ["--graded", "--weights", "w", "--max-iter", "30", "--replicates", "2"]
    assert main(["assess", *files[:2], *options, "--out", files[2]]) == 0
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "DINA was not tried" in page and "was to be used only if" not in page
    assert "belief propagation" in page
    assert "How to raise the reliability" in page
    assert pd.read_csv(tmp_path / "out" / "profiles.csv")["share"].is_monotonic_decreasing


def test_maximum_likelihood_is_judged_without_a_list(world):
    truth = world(44, 11, seed=4)
    fit = cdarel.fit(truth.answers(800), truth.q, starts=1)
    result = cdarel.assess(fit, 2)
    assert not result.estimates.judgement.posterior.layout.space.is_listed
    assert result.pattern["accuracy_adjusted"] == pytest.approx(truth.accuracy(fit), abs=0.04)


@pytest.mark.parametrize(
    "option", [{"structure": "independent"}, {"prior": "weak"}, {"monotone": False}]
)
def test_auto_never_ignores_an_option_of_dina(world, truth, answers, option):
    eleven, [name] = world(33, 11, ("dina",), seed=3), option
    test = eleven.answers(200), eleven.q
    auto, dina = (cdarel.fit(*test, model, starts=1, **option) for model in ("auto", "dina"))
    assert auto.name == "dina" and auto.loglik == dina.loglik
    assert f"you set {name}" in " ".join(str(auto).split())
    assert not auto.calibration.vetted
    with pytest.raises(CdarelError, match=f"25 attributes.*Leave out {name}"):
        cdarel.fit(answers, truth.q, "auto", **option)


@pytest.mark.filterwarnings("ignore:The fit did not converge")
def test_only_a_dense_test_simulates_fewer_examinees(fit):
    rng, q = np.random.default_rng(4), np.eye(24, 20, dtype=int)
    q[20:] = rng.permuted(np.tile(np.arange(20) < 12, (4, 1)), axis=1)
    dense = cdarel.fit(rng.integers(2, size=(60, 24)), q, "flexible", **QUICK)
    networks = fit.calibration.classifier, dense.calibration.classifier
    assert [examinees_for(network) for network in networks] == [16_000, 4000]
    assert [examinees_for(network, 800) for network in networks] == [2000, 500]
    result = cdarel.assess(dense, 0)
    certainty = np.where(dense.profiles(), dense.mastery, 1 - dense.mastery)
    assert result.attributes["accuracy"].mean() == pytest.approx(certainty.mean())
    assert result.pattern["retest"] <= result.attributes["retest"].min()


def test_partial_skills_make_no_item_misfit_but_a_wrong_row_does(world):
    soft = world(48, 12, ("dina", "dino", "additive"), slope=3, seed=7)
    answers, wrong = soft.answers(2500), soft.q.copy()
    assert not cdarel.check(cdarel.fit(answers, soft.q, "auto", **QUICK)).items["misfit"].any()
    sharp = world(48, 12, seed=7)
    wrong.iloc[0] = np.roll(wrong.iloc[0], 1)
    found = cdarel.check(cdarel.fit(sharp.answers(2500), wrong, "auto", **QUICK))
    assert found.items.query("misfit").index.tolist() == ["i0"]
