"""The flexible model's posterior covariance, by a normal approximation.

It joins the learned prior with the expected information. The examinees' own scores would not do
for that: a class of 30 has fewer of them than there are parameters.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import block_diag

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.checks.evidence import Evidence
from cdarel.cdm.checks.limits import ELEMENTWISE, check_cost
from cdarel.cdm.unlisted.cells import cell_beliefs
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import checkpoint, generator
from cdarel.support.typing import Floats, Integers

if TYPE_CHECKING:
    from cdarel.estimation.flexible import Solution

# The information is a mean over so many simulated examinees, or so many for each parameter.
_MIN_SIMULATED, _SIMULATED_PER_PARAMETER = 4000, 4
_STREAM = 540


def posterior_covariance(evidence: Evidence, solution: "Solution") -> Floats:
    """Of the cells, and then of the class probabilities or, without a list, the bits' logits."""
    calibration, data, layout = evidence.calibration, evidence.data, evidence.layout
    is_listed = layout.space.is_listed
    size = len(layout.cell_masks) + (layout.classes if is_listed else layout.space.width)
    count = max(_MIN_SIMULATED, _SIMULATED_PER_PARAMETER * size)
    work = count * size * (size + ELEMENTWISE) + 4 * size**3
    check_cost(f"Standard errors of {size:,} parameters", evidence.effort, work, size**2)

    patterns = calibration.simulate(data, generator(0, _STREAM), count)[0].patterns
    information = np.zeros((size, size))
    for rows, posterior, answers, of_population in _posteriors(calibration, patterns):
        checkpoint(1)
        success = calibration.cells[:, None]
        of_cells = posterior * (answers >= 0) * (answers - success) / (success * (1 - success))
        scores = np.vstack([of_cells, of_population]) * np.sqrt(patterns.weights[rows])
        information += scores @ scores.T
    information *= data.effective_size / patterns.weights.sum()

    population = np.eye(layout.space.width)
    if is_listed:
        population = _class_covariance(calibration, solution, data.effective_size)
    prior = block_diag(solution.item_covariance(), population)
    # This form needs no inverse of the prior, which ties the cells of a DINA item exactly.
    return np.linalg.solve(np.eye(size) + prior @ information, prior)


def _posteriors(
    calibration: Calibration, patterns: Patterns
) -> Iterator[tuple[slice, Floats, Integers, Floats]]:
    """Some rows; cells × them, the posterior and the answer; and the population's scores."""
    layout, classifier = calibration.layout, calibration.classifier
    if isinstance(classifier, Network):
        for beliefs in cell_beliefs(classifier, patterns):
            block = beliefs.block
            yield block.rows, beliefs.posterior, beliefs.given, (block.mastery - classifier.rates).T
        return
    class_probabilities = classifier.joint_shares.sum(axis=0)[:, None]
    in_cell = calibration.indicators[: len(layout.cell_masks)]
    for rows in classifier.chunks(patterns):
        piece = patterns.rows(rows)
        posterior = classifier.posterior(piece).T
        of_classes = posterior[: layout.classes] / class_probabilities - 1
        yield rows, in_cell @ posterior, piece.answers().T[layout.cell_items], of_classes


def _class_covariance(calibration: Calibration, solution: "Solution", examinees: float) -> Floats:
    """A Dirichlet's, around a mean whose mastery rates and common factor are hardly known."""
    layout = calibration.layout
    probabilities = calibration.classifier.joint_shares.sum(axis=0)
    shrinkage = solution.model.population.shrinkage[0]
    concentration = examinees * shrinkage / (1 - shrinkage)
    multinomial = np.diag(probabilities) - np.outer(probabilities, probabilities)

    bits = calibration.indicators[len(layout.cell_masks) :, : layout.classes]
    mastered = bits.mean(axis=0)
    extremity = (mastered - mastered @ probabilities) ** 2
    tilts = np.vstack([bits, 4 * extremity]) @ multinomial
    return multinomial / (concentration + 1) + tilts.T @ tilts
