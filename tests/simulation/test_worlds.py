from functools import partial

import numpy as np
import obvious
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtri

import cdarel
from cdarel import CdarelError
from cdarel.simulation import Study
from cdarel.simulation.qmatrices import as_frame, built_in, with_errors, with_levels
from cdarel.simulation.worlds.world import draw_world
from cdarel.support.parallel import generator

SMALL = {"replications": 2, "indices": [], "truths": ["new_accuracy", "new_retest"], "starts": 1}
EVEN = {"qmatrix": "identified", "J": 12, "guess": 0.1, "slip": 0.2, "N": 60_000}


def world_of(**factors):
    (condition,) = Study(**SMALL, **factors).conditions
    return draw_world(condition, 0, None, partial(generator, 0))


def test_each_attribute_has_its_rate_and_the_focal_group_its_impact():
    world = world_of(**EVEN, mastery_rate={"A3": 0.8, "A1": 0.2, "A2": 0.5}, impact=-0.5)
    rates = pd.DataFrame(world.sample.profiles).groupby(world.sample.groups).mean()
    np.testing.assert_allclose(
        ndtri(rates), np.add.outer([0, -0.5], ndtri([0.2, 0.5, 0.8])), atol=0.03
    )


def test_continuous_skills_and_a_residual_ability_match_a_direct_simulation():
    world = world_of(**EVEN, continuous=3, residual=0.8, rho=0.6, mastery_rate=0.3)
    rng, q = np.random.default_rng(0), built_in("identified", 3, 12).values
    skills = rng.multivariate_normal(np.zeros(3), 0.6 + 0.4 * np.eye(3), 60_000) + ndtri(0.3)
    chances = 0.1 + 0.7 * (expit(3 * skills)[:, None] ** q).prod(axis=2)
    answers = rng.random(chances.shape) < expit(logit(chances) + rng.normal(0, 0.8, (60_000, 1)))
    found, expected = np.c_[world.scores, world.sample.profiles], np.c_[answers, skills > 0]
    np.testing.assert_allclose(
        found.T @ found.astype(float) / 60_000,
        expected.T @ expected.astype(float) / 60_000,
        atol=0.01,
    )


def test_a_world_of_unlisted_profiles_matches_a_direct_simulation():
    def nobody(responses, qmatrix, rng):
        return np.zeros((len(responses), qmatrix.shape[1]))

    size, own = 20_000, {"model": "nobody", "custom_classifiers": {"nobody": nobody}}
    factors = EVEN | own | {"K": 25, "J": 80, "N": size, "rho": 0.6, "mastery_rate": 0.3}
    rng, q = np.random.default_rng(0), built_in("identified", 25, 80).values
    skills = rng.multivariate_normal(np.zeros(25), 0.6 + 0.4 * np.eye(25), size) + ndtri(0.3)
    skills[1::2] -= 0.5
    for slope, mastery in ((0, skills > 0), (3, expit(3 * skills))):
        world = world_of(**factors, continuous=slope, impact=-0.5)
        chances = 0.1 + 0.7 * np.transpose([mastery[:, row > 0].prod(axis=1) for row in q])
        found = np.c_[world.scores, world.sample.profiles, world.sample.groups].astype(float)
        expected = np.c_[rng.random(chances.shape) < chances, skills > 0, np.arange(size) % 2] * 1.0
        np.testing.assert_allclose(found.T @ found / size, expected.T @ expected / size, atol=0.02)


def test_dif_moves_only_its_items_in_the_focal_group():
    world = world_of(**EVEN, dif_items=0.25, dif_guess=0.2, dif_slip=0.1)
    sample, scores = world.sample, pd.DataFrame(world.scores)
    means = scores.groupby([sample.profiles.sum(axis=1), sample.groups]).mean()
    assert world.dif.sum() == 3
    np.testing.assert_allclose(means.loc[0, 1] - means.loc[0, 0], 0.2 * world.dif, atol=0.025)
    np.testing.assert_allclose(means.loc[3, 1] - means.loc[3, 0], -0.1 * world.dif, atol=0.025)


def test_graded_items_climb_their_ladder_and_go_missing_whole():
    world = world_of(**EVEN, steps=2, levels=3, missing=0.3)
    scores = world.scores[(world.sample.profiles == 2).all(axis=1)].ravel() + 1
    expected = [0.3, *0.7 * np.array([0.2, 0.8 * 0.2, 0.8**2])]
    np.testing.assert_allclose(np.bincount(scores) / len(scores), expected, atol=0.01)
    np.testing.assert_allclose(
        np.bincount(world.sample.profiles.ravel()) / 180_000, 1 / 3, atol=0.01
    )


def test_mixed_rules_are_dealt_evenly_among_items_on_several_attributes():
    items = world_of(**EVEN | {"J": 14, "N": 2}, true_model="mixed").items
    assert sorted(items.rules[6:]) == sorted(["dina", "dino", "acdm", "gdina"] * 2)
    for rule, chances in zip(items.rules[6:], items.success[6:, 0], strict=True):
        assert (len(set(chances.round(9))) == 2) == (rule in ("dina", "dino"))


def test_a_factor_of_the_fit_or_of_the_gaps_leaves_the_answers_alone():
    plain, changed = world_of(N=200), world_of(N=200, q_errors=0.1, missing=0.2, model="gdina")
    assert (plain.given.values != changed.given.values).sum() == 6
    assert ((plain.scores == changed.scores) | (changed.scores < 0)).all()


@pytest.mark.parametrize("seed", range(20))
def test_q_errors_keep_every_item_and_level(seed):
    rng = np.random.default_rng(seed)
    true = with_levels(built_in("identified", 2 + seed % 3, 10), 2 + seed % 2)
    wrong = with_errors(true, count := int(rng.integers(1, 9)), rng).values
    assert (wrong != true.values).sum() == count
    assert wrong.any(axis=1).all()
    assert [set(c) - {0} for c in wrong.T] == [set(c) - {0} for c in true.values.T]


def test_a_fitted_qmatrix_is_matched_by_name(tmp_path):
    given = as_frame(built_in("paper", 3, None))
    given.loc["I1", "A3"] = 1
    given.iloc[::-1, ::-1].to_csv(tmp_path / "q.csv")
    world = world_of(J=10, N=20, fit_qmatrix="q.csv", folder=tmp_path)
    assert (world.given.values == given[:10]).all(axis=None)
    with pytest.raises(CdarelError, match="same names"):
        Study(fit_qmatrix=given.rename(columns={"A1": "B"}))


def test_a_real_fit_or_its_file_is_a_population(tmp_path, ecpe_fit):
    ecpe_fit.save(tmp_path / "model.json")
    worlds = [world_of(population=p, N=60_000) for p in (ecpe_fit, tmp_path / "model.json")]
    expected = ecpe_fit.success_probabilities @ ecpe_fit.class_probabilities
    for world in worlds:
        np.testing.assert_allclose(world.scores.mean(axis=0), expected, atol=0.008)
    with pytest.raises(CdarelError, match="no room for rho"):
        Study(population=cdarel.load(tmp_path / "model.json"), rho=0.3)


def test_the_truths_of_newcomers_are_the_implied_ones_in_a_large_sample(tmp_path):
    even = EVEN | {"J": 9, "N": 30_000, "rho": 0, "newcomers": 30_000}
    means = Study(**SMALL, **even).run(tmp_path, jobs=1).outcomes().set_index("outcome")["mean"]
    q, profiles = as_frame(built_in("identified", 3, 9)), obvious.all_profiles(3)
    table = obvious.dina_table(q, profiles, 0.1, 0.2)
    accuracy, retest = obvious.implied_performance(table, np.full(8, 1 / 8), profiles)
    found = means[["new_accuracy.pattern", "sample_accuracy.pattern", "new_retest.pattern"]]
    np.testing.assert_allclose(found, [accuracy[-1], accuracy[-1], retest[-1]], atol=0.012)


def test_a_study_of_groups_reports_the_power_of_the_dif_test(tmp_path):
    design = SMALL | EVEN | {"N": 3000, "newcomers": 50, "recovery": False, "replications": 4}
    study = Study(**design, dif_items=[0, 0.2], dif_guess=0.3, impact=-0.5)
    means = study.run(tmp_path, jobs=1).outcomes().set_index(["outcome", "dif_items"])["mean"]
    assert means["dif.power"].to_dict() == {0.2: 1}
    assert means["dif.false_alarms"].max() < 0.05


def test_the_flexible_model_and_the_judge_see_through_mixed_rules(tmp_path):
    design = SMALL | {"indices": ["accuracy", "accuracy_adjusted"], "intervals": False, "refits": 8}
    study = Study(**design, N=500, true_model="mixed", model=["dina", "auto"], max_iter=200)
    results = study.run(tmp_path, jobs=1)
    table = results.table().query("level == 'pattern'").set_index(["model", "index"])
    assert not results.failed
    assert table["truth"]["auto"].min() > table["truth"]["dina"].max() + 0.05
    assert (
        abs(table["bias"]["dina", "accuracy_adjusted"]) < 0.06 < table["bias"]["dina", "accuracy"]
    )


def test_a_study_of_many_attributes_and_of_the_population_that_it_fitted(tmp_path):
    fits, small = [], SMALL | {"replications": 1, "N": 300, "newcomers": 500, "max_iter": 100}
    own = {"keep": lambda replication, rng: fits.append(replication.fit)}
    study = Study(**EVEN | small | {"J": 60}, K=17, model="flexible", custom_outcomes=own)
    results = [study.run(tmp_path / "made up", jobs=1)]
    results.append(Study(**small, population=fits[0]).run(tmp_path / "fitted", jobs=1))
    for found in results:
        assert not found.notices
        errors = found.recovery().set_index("parameter")["rmse"]
        assert list(errors.index) == ["guess", "slip", "mastery_rate"] and errors.max() < 0.07
        assert found.outcomes().set_index("outcome")["mean"]["new_accuracy.attribute"] > 0.88
    with pytest.raises(CdarelError, match="flexible"):
        Study(qmatrix="identified", K=20)


def test_every_kind_of_world_runs_at_once(tmp_path):
    study = Study(
        **SMALL | {"indices": ["accuracy", "retest"], "truths": None},
        qmatrix="identified", K=2, J=12, N=400, true_model="mixed", steps=2, levels=3, residual=0.3,
        continuous=5, missing=0.1, q_errors=0.05, dif_items=0.1, dif_slip=0.1, rule=["map", "eap"],
        threshold=0.9, administrations=3, newcomers=500, refits=2,
    )  # fmt: skip
    results = study.run(tmp_path, jobs=1)
    assert not results.notices
    cautious = results.table("new_accuracy").query("level == 'pattern'")["truth"]
    assert cautious.iloc[0] > cautious.iloc[1] > 1 / 9
