from copy import copy
from dataclasses import replace
from itertools import pairwise, product

import numba
import numpy as np
import pandas as pd
import pytest
from obvious import all_profiles, random_test
from scipy import integrate, special, stats

import cdarel
from cdarel import simulation
from cdarel.cdm.flexible import state_kernels as state
from cdarel.cdm.flexible.answer_kernels import compare_skill
from cdarel.cdm.flexible.chain import Observed, Runner
from cdarel.cdm.flexible.chain_kernels import SAMPLING
from cdarel.cdm.flexible.prior import PRIOR
from cdarel.cdm.flexible.sampling import sample_posterior


@pytest.fixture(scope="module")
def worlds():
    """Of so few answers that every rule is drawn, on items of one to five attributes."""
    answers, q, _ = random_test(6, 14, 5)
    q.iloc[-2:] = [[1, 1, 1, 1, 0], [1, 1, 1, 1, 1]]
    fit = cdarel.fit(answers, q, "flexible")
    runs = (sample_posterior(fit.calibration.layout, fit.data, 1800, seed) for seed in range(4))
    return [world for posterior in runs for world in posterior.worlds[::2]]


def with_scales(world, softness, residual):
    scalars = world.scalars.copy()
    scalars[[state.ROOT_SOFTNESS, state.RESIDUAL]] = softness**0.5, residual
    return replace(world, scalars=scalars)


def test_every_draw_is_monotone_and_follows_its_rule(worlds):
    bits, seen = all_profiles(5)[:, ::-1], set()
    for world in worlds:
        low, high = special.expit(world.logits).T[..., None]
        command = (world.success(bits.T, np.zeros(32)) - low) / (high - low)
        for needs, rule, own in zip(world.needs, world.rules, command, strict=True):
            held = np.arange(32) & needs
            np.testing.assert_allclose(own, own[held], atol=1e-5)
            np.testing.assert_allclose(own[[0, 31]], [0, 1], atol=1e-5)
            assert min(np.diff(own.reshape([2] * 5), axis=k).min() for k in range(5)) > -1e-5
            simple = {
                state.DINA: held == needs,
                state.DINO: held > 0,
                state.ADDITIVE: bits @ own[1 << np.arange(5)],
            }
            np.testing.assert_allclose(own, simple.get(rule, own), atol=1e-5)
            seen.add((rule, int(needs).bit_count() > 3))
    assert len(seen) == 8


def test_partial_skills_mix_the_profiles_and_the_residual_shifts_the_logit(worlds):
    rng, bits = np.random.default_rng(0), all_profiles(5)
    degrees, abilities = rng.random((5, 20)), rng.normal(size=20)
    weights = np.where(bits[..., None], degrees, 1 - degrees).prod(axis=1)
    for world in worlds[::16]:
        mixed = world.success(bits.T, np.zeros(32)) @ weights
        expected = special.expit(special.logit(mixed) + 0.7 * abilities)
        found = with_scales(world, 0, 0.7).success(degrees, abilities)
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_ratio_for_one_skill_is_that_of_the_chances(worlds):
    rng, quick = np.random.default_rng(3), numba.njit(lambda *given: compare_skill(*given))
    degrees, new, abilities = rng.random((5, 30)), rng.random(30, np.float32), rng.normal(size=30)
    effects = np.vstack([degrees, np.zeros(30), np.exp(0.7 * abilities)]).astype(np.float32)
    answers = rng.integers(-1, 2, 30, np.int8)
    for world, skill in product(worlds[::16], range(5)):
        world, moved = (
            with_scales(world, 0, 0.7),
            np.where(np.arange(5)[:, None] == skill, new, degrees),
        )
        before, after = (world.success(own, abilities) for own in (degrees, moved))
        expected = np.select(
            [answers > 0, answers == 0], [after / before, (1 - after) / (1 - before)], 1
        )
        for item, needs in enumerate(world.needs):
            if needs >> skill & 1 and needs.bit_count() <= 3:
                ratios, logits = np.ones(30, np.float32), world.logits[item]
                quick(answers, logits, needs, world.terms[item], effects, skill, new, ratios)
                np.testing.assert_allclose(ratios, expected[item], rtol=1e-3)


def test_skills_drawn_for_a_profile_are_those_that_rejection_gives(worlds):
    world, rng = worlds[0], np.random.default_rng(1)
    general, own = rng.normal(size=(400_000, 1)), rng.normal(size=(400_000, 5))
    skills = world.centres + world.loadings * general + np.sqrt(1 - world.loadings**2) * own
    kept = skills[(skills > 0) @ (1 << np.arange(5)) == 29]
    drawn = world.draw_skills(np.full(20_000, 29), rng).T
    np.testing.assert_allclose(drawn.mean(axis=0), kept.mean(axis=0), atol=0.04)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(kept.T), atol=0.04)


@pytest.mark.parametrize("listed", [True, False])
def test_answers_drawn_from_the_chain_itself_leave_it_at_its_prior(listed):
    """Geweke's test, which fails if a move's acceptance ratio is wrong."""
    fit, rng = cdarel.fit(*random_test(10, 8, 2)[:2], starts=1), np.random.default_rng(2)
    observed, layout = Observed.of(fit.data, 10), copy(fit.calibration.layout)
    layout.space = layout.space if listed else replace(layout.space, profiles=np.arange(0))
    runner, draws = Runner.from_scores(layout, observed, state.DINA, 0.5, rng), []
    examinees, structure = runner.chain.examinees, []
    for _ in range(25_000):
        runner.run(SAMPLING, 1)
        world, now = runner.world(), state.NOW
        success = world.success(examinees.effects[now, :2, :10], examinees.latent[now, -1, :10])
        observed.answers[:, :10] = rng.random(success.shape) < success
        rule = world.rules[world.needs == 3][0]
        draws.append([*world.scalars[:3], world.scalars[state.GAP], *(rule == np.arange(4))])
        structure.append([world.centres[0], np.arctanh(world.loadings[0])])

    def density(x):
        slab = stats.norm.pdf(x, PRIOR.sizeable, PRIOR.sizeable_sd)
        spike = stats.expon.pdf(x, scale=PRIOR.negligible)
        return PRIOR.sizeable_share * slab + (1 - PRIOR.sizeable_share) * spike

    scale = integrate.quad(lambda x: x * density(x), 0, 2)[0]
    means = np.mean(draws, axis=0)
    np.testing.assert_allclose(means[:2], scale, atol=0.05)
    level, gap = rng.normal([0, PRIOR.gap], [PRIOR.level_sd, PRIOR.gap_sd], (10**5, 2)).T
    excess = np.maximum([PRIOR.least_top - level - gap / 2, level - gap / 2 - PRIOR.most_bottom], 0)
    weights = np.exp(-(excess**2).sum(axis=0) / (2 * PRIOR.leeway**2))
    np.testing.assert_allclose(means[2:4], np.average([level, gap], 1, weights), atol=0.2)
    spreads = np.hypot(
        [PRIOR.centre_sd, PRIOR.loading_sd], [PRIOR.centre_spread, PRIOR.loading_spread]
    )
    np.testing.assert_allclose(np.mean(structure, axis=0), [0, PRIOR.loading], atol=0.12)
    np.testing.assert_allclose(np.std(structure, axis=0), spreads, atol=0.08)
    np.testing.assert_allclose(means[4:], 0.25, atol=0.08)


def test_a_large_sample_agrees_with_maximum_likelihood():
    answers, q, _ = random_test(2000, 12, 3, missing=0.2)
    weights = np.where(answers.mean(axis=1) > 0.5, 2.0, 1.0)
    flexible = cdarel.fit(answers, q, "flexible", weights=weights, max_iter=300)
    dina = cdarel.fit(answers, q, weights=weights)
    np.testing.assert_allclose(flexible.items, dina.items, atol=0.035)
    np.testing.assert_allclose(flexible.class_probabilities, dina.class_probabilities, atol=0.025)
    unweighted = cdarel.fit(answers, q).class_probabilities
    assert abs(flexible.class_probabilities - unweighted).max() > 0.07


def test_no_chain_leaves_a_hierarchy():
    answers, q, _ = random_test(200, 12, 4)
    fit = cdarel.fit(answers, q, "flexible", hierarchy=list(pairwise(q.columns)), max_iter=150)
    assert fit.class_probabilities.index.tolist() == ["0000", "1000", "1100", "1110", "1111"]
    assert fit.class_probabilities.sum() == pytest.approx(1)
    assert (np.diff(fit.mastery, axis=1) <= 1e-12).all()


def test_a_long_hierarchy_with_hardly_anyone_halfway_is_judged_rightly():
    rng, q = np.random.default_rng(4), random_test(5, 60, 20)[1]
    reached = rng.choice([0, 1, 19, 20], (1000, 1), p=[0.47, 0.03, 0.03, 0.47])
    profiles = pd.DataFrame((reached > np.arange(20)) * 1, columns=q.columns)
    answers = simulation.responses(profiles, q, {"guess": 0.2, "slip": 0.2}, seed=rng)
    fit = cdarel.fit(answers, q, hierarchy=list(pairwise(q.columns)), starts=1)
    real = (fit.profiles() == profiles).all(axis=1).mean()
    assert cdarel.assess(fit, 10).pattern["accuracy_adjusted"] == pytest.approx(real, abs=0.05)


def test_beyond_its_limit_a_chain_sees_a_sample_that_follows_the_weights():
    answers, q, _ = random_test(3000, 9, 3)
    weights = 1 + 3 * answers["i0"]
    observed = Observed.of(cdarel.fit(answers, q, weights=weights).data, 500)
    rates = np.sort(observed.answers[:, :500].mean(axis=1))
    np.testing.assert_allclose(rates, np.sort(np.average(answers, 0, weights)), atol=0.03)
    assert observed.weights.sum() == 500


def test_the_shares_of_levels_are_not_pushed_to_the_extremes(tmp_path):
    study = simulation.Study(
        qmatrix="identified", K=3, J=30, levels=3, N=500, model="flexible", max_iter=100,
        replications=4, indices=[], truths=["new_accuracy"], newcomers=100, recovery=False,
        custom_outcomes={"entropy": entropy_error},
    )  # fmt: skip
    outcomes = study.run(tmp_path, jobs=1, progress=False).outcomes().set_index("outcome")
    assert abs(outcomes.loc["entropy", "mean"]) < 0.07


def entropy_error(replication, rng):
    truth = replication.true_class_probabilities
    return stats.entropy(replication.fit.class_probabilities) - stats.entropy(truth)


@pytest.mark.parametrize("count", [64, 1024])
def test_every_examinee_gets_standard_noise(count):
    fit = cdarel.fit(*random_test(count, 6, 2)[:2], starts=1)
    observed, rng = Observed.of(fit.data, count), np.random.default_rng(0)
    runner = Runner.from_scores(fit.calibration.layout, observed, state.DINA, 0.5, rng)
    windows = np.lib.stride_tricks.sliding_window_view(runner.chain.examinees.noise, count, 1)
    seen = windows[:, :-1, [0, count // 2, -1]].astype(float)
    np.testing.assert_allclose(seen.mean(axis=1).T, [[0, 0.5]] * 3, atol=1e-6)
    np.testing.assert_allclose(seen.var(axis=1).T, [[1, 1 / 12]] * 3, atol=1e-3)
