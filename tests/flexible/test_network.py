"""Belief propagation against sums over every profile, which are written out here."""

import itertools

import numpy as np
import pytest
from scipy import special, stats

from cdarel.cdm.classifier import Rule
from cdarel.cdm.profiles import ProfileSpace
from cdarel.cdm.unlisted.cells import cell_beliefs, cell_shares, mean_products
from cdarel.cdm.unlisted.network import Network, Parameters
from cdarel.cdm.unlisted.refitting import among
from cdarel.engine.patterns import pack

POINTS = np.linspace(-3, 3, 13)
WEIGHTS = stats.norm.pdf(POINTS) / stats.norm.pdf(POINTS).sum()


class Enumerated:
    """A network of items with the given attributes, and the same model on all its profiles."""

    def __init__(self, rows, count, residual=0.0, loading=0.7, seed=0):
        self.rng = rng = np.random.default_rng(seed)
        self.profiles = np.arange(2**count)
        self.bits = self.profiles[:, None] >> np.arange(count) & 1
        centres, loadings = rng.normal(0, 0.4, count), np.full(count, loading)
        rates = special.ndtr((centres + loading * POINTS[:, None]) / np.sqrt(1 - loading**2))
        self.shares = np.where(self.bits[:, None], rates, 1 - rates).prod(axis=2) @ WEIGHTS
        nodes = np.arange(-2, 3) if residual else np.zeros(1)
        self.node_weights = stats.binom.pmf(nodes + len(nodes) // 2, len(nodes) - 1, 0.5)
        chances, self.cells = [], []
        for row in map(sorted, rows):
            held = np.bitwise_count(np.arange(2 ** len(row))) / len(row)
            command = [held == 1, held > 0, held][rng.integers(3)]
            guess, slip = rng.uniform(0.08, 0.25, 2)
            self.cells.append(len(chances) + self.bits[:, row] @ 2 ** np.arange(len(row)))
            logits = special.logit(guess + (1 - guess - slip) * command)
            chances += list(special.expit(logits[:, None] + residual * nodes))
        self.success = np.array(chances)[np.array(self.cells)]  # items × profiles × nodes
        space = ProfileSpace.of_masks(list(map(str, range(count))), np.arange(0))
        needs, used = np.array([sum(1 << k for k in row) for row in rows]), np.ones(len(rows), bool)
        self.network = Network(
            space, Parameters(needs, np.array(chances), self.node_weights, centres, loadings, used)
        )

    def answers(self, count, missing=0.0):
        truth = self.rng.choice(self.profiles, count, p=self.shares)
        nodes = self.rng.choice(len(self.node_weights), count, p=self.node_weights)
        answers = self.rng.random((count, len(self.success))) < self.success[:, truth, nodes].T
        return truth, np.where(self.rng.random(answers.shape) < missing, -1, answers).astype("i1")

    def likelihoods(self, answers):
        logs = np.tensordot(answers == 1, np.log(self.success), 1)
        return (
            np.exp(logs + np.tensordot(answers == 0, np.log1p(-self.success), 1))
            @ self.node_weights
        )


def packed(answers):
    return pack(answers, merge=False)[0]


def random_rows(items, count, sizes, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.choice(count, rng.choice(sizes), replace=False).tolist() for _ in range(items)]


def test_a_graph_without_loops_is_exact():
    rows = [[0], [0, 1, 2], [0, 1], [2, 3], [3], [3], [3, 4, 5, 6, 7], [7]]
    model = Enumerated(rows, 8, loading=0)
    answers = model.answers(300, 0.2)[1]
    joint, network, patterns = (
        model.likelihoods(answers) * model.shares,
        model.network,
        packed(answers),
    )
    posterior = joint / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(network.mastery(patterns), posterior @ model.bits, atol=1e-9)
    assert network.loglik(patterns) == pytest.approx(np.log(joint.sum(axis=1)).sum())
    by_cell = np.hstack([own.posterior for own in cell_beliefs(network, patterns)])
    for cells in model.cells:
        for cell in np.unique(cells):
            np.testing.assert_allclose(by_cell[cell], posterior @ (cells == cell), atol=1e-9)
    masks = model.rng.choice(model.profiles, (1, 300))
    chances = network.chances_of(masks, patterns)[0]
    np.testing.assert_allclose(chances, posterior[np.arange(300), masks[0]], rtol=1e-6)


@pytest.mark.parametrize(
    ("count", "sizes", "residual", "missing"),
    [(6, [1, 2], 0, 0), (10, [1, 2, 3], 0, 0.3), (8, [1, 2, 3], 0.6, 0), (9, [1, 3, 5, 7], 0, 0)],
)
def test_diagnoses_are_nearly_those_of_enumeration(count, sizes, residual, missing):
    model = Enumerated(random_rows(4 * count, count, sizes), count, residual)
    truth, answers = model.answers(1500, missing)
    likelihoods, patterns = model.likelihoods(answers), packed(answers)
    joint = likelihoods * model.shares
    mastery = joint @ model.bits / joint.sum(axis=1, keepdims=True)
    assert np.abs(model.network.mastery(patterns) - mastery).mean() < 0.012
    exact = {
        Rule("map"): joint.argmax(axis=1),
        Rule("eap", 0.7): (mastery > 0.7) @ 2 ** np.arange(count),
        Rule("mle"): likelihoods.argmax(axis=1),
    }
    for rule, masks in exact.items():
        ours = model.network.decide(patterns, rule)[0]
        lost = (
            np.bitwise_count(ours ^ truth).mean() - np.bitwise_count(masks ^ truth).mean()
        ) / count
        assert lost < (0.02 if rule.name == "mle" else 0.005)
        assert rule.name == "mle" or (ours == masks).mean() > 0.9


def test_an_examinee_is_diagnosed_alike_in_any_company():
    model = Enumerated(random_rows(30, 8, [1, 2, 3]), 8, 0.5)
    answers, network = model.answers(700, 0.1)[1], model.network
    together = network.mastery(packed(answers))
    np.testing.assert_allclose(network.mastery(packed(answers[-3:])), together[-3:], rtol=1e-12)


def test_thousands_of_answers_neither_overflow_nor_underflow():
    rows = [list(row) for size in (1, 2, 3) for row in itertools.combinations(range(6), size)]
    model = Enumerated(rows * 100, 6, 0.3)
    truth, answers = model.answers(20)
    extremes = np.vstack([answers, 0 * answers[:1], 0 * answers[:1] + 1, 0 * answers[:1] - 1])
    decisions = model.network.decide(packed(extremes), Rule())[0]
    assert decisions[:-1].tolist() == [*truth, 0, 63]
    assert np.isfinite(model.network.loglik(packed(extremes)))
    np.testing.assert_allclose(
        model.network.mastery(packed(extremes))[-1], model.shares @ model.bits
    )


def test_the_populations_means_are_exact():
    rows = random_rows(12, 7, [1, 2, 4])
    model = Enumerated(rows, 7, 0.5)
    network, weights = model.network, np.outer(model.shares, model.node_weights)
    shares = sum(np.bincount(cells, model.shares, network.cell_starts[-1]) for cells in model.cells)
    np.testing.assert_allclose(cell_shares(network), shares, atol=1e-9)
    chances = np.split(network.parameters.chances[None], network.cell_starts[1:-1], axis=1)
    products = mean_products(network, network.parameters.needs.tolist(), chances)
    expected = np.einsum("jpn,lpn,pn->jl", model.success, model.success, weights)
    np.testing.assert_allclose(products, expected, atol=1e-9)


def test_other_examinees_get_their_own_population_and_items():
    model = Enumerated([*random_rows(40, 8, [1, 2]), [0]], 8)
    true, patterns = model.network.parameters, packed(model.answers(6000)[1])
    chances, own = true.chances.copy(), np.arange(41) == 40
    chances[-2:] = [[0.45], [0.55]]
    start = model.network.changed(
        centres=true.centres - 0.6, loadings=true.loadings - 0.3, chances=chances
    )
    found = among(start, patterns, own).parameters
    np.testing.assert_allclose(found.centres, true.centres, atol=0.07)
    np.testing.assert_allclose(found.loadings, true.loadings, atol=0.06)
    np.testing.assert_allclose(found.chances, true.chances, atol=0.03)
