"""The flexible model: EM on posterior means. It uses no random numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cdarel.cdm.anchors import Anchors
from cdarel.cdm.calibration import RULE_NAMES, Calibration, Estimation
from cdarel.cdm.data import Data
from cdarel.cdm.estimator import MOST_CELLS
from cdarel.cdm.item_kernels import Items
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.settings import Settings
from cdarel.cdm.structure_kernels import LEAST_ROOT
from cdarel.cdm.unlisted.block import POINT_WEIGHTS, POINTS
from cdarel.cdm.wiring import Wiring
from cdarel.engine.em import Estimate, Stopping
from cdarel.engine.regression import EDGE
from cdarel.estimation.by_cell import Residual, network_of, run_by_cell
from cdarel.estimation.flexible_kernels import MAX_Z, FlexibleModel, Parameters, iterate, parts_of
from cdarel.estimation.item_prior import prior_covariance
from cdarel.estimation.population_kernels import USUAL_Z, Population
from cdarel.estimation.rule_kernels import ADDITIVE, GENERAL, MAX_STRAYING_CELLS, RULES, USUAL_GAP
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats, Integers

_START_GUESS, _START_SLIP = 0.2, 0.2
# The items' mean level and gap, and their standard deviations: the least, the first and the most.
_HYPERPARAMETERS = np.array([[-20, -20, 0, 0], [0, USUAL_GAP, 1, 1], [20, 20, 20, 20]], float)
_MAX_CENTRE, _MAX_ROOT = 6.0, 2.0
# Sampling error is far above this, and so is the error of belief propagation.
_ROUGH_TOLERANCE = 1e-4
# The rule that an anchor shows, if it comes from another model.
_NEAREST_RULES = {"dina": "dina", "dino": "dino", "acdm": "additive"}
_RESIDUAL_ANCHORS = (
    "The anchors were sampled with a residual ability, so even their own examinees would get "
    "somewhat other mastery rates here than the saved ones. To measure a change, fit the earlier "
    "answers again, and take that fit as the anchors."
)


@dataclass(frozen=True, eq=False)
class Solution:
    """Where EM ended, for refits to start from and for standard errors."""

    estimator: "FlexibleEstimator"
    model: FlexibleModel
    estimate: Estimate

    @property
    def parameters(self) -> Parameters:
        return parts_of(self.model, self.estimate.parameters)

    def item_covariance(self) -> Floats:
        """Cells × cells: how far the success probabilities could stray under the learned prior."""
        layout, parameters = self.estimator.layout, self.parameters
        prior = prior_covariance(
            layout, parameters.success, parameters.hyperparameters, self.model.rule_probabilities
        )
        is_free = ~self.model.items.anchored[layout.cell_items]
        return prior * np.outer(is_free, is_free)

    def for_classes(self, count: int) -> tuple[FlexibleModel, Floats]:
        """The model of these items among `count` other classes, whose probabilities have no prior.

        The items' parameters come with it, to start from.
        """
        model, parameters = self.model, self.parameters
        of_items = np.append(parameters.success, parameters.hyperparameters)
        no_bits = np.empty((0, len(POINTS)))
        model = model._replace(
            population=model.population._replace(masters=no_bits),
            lower=np.append(model.lower[: len(of_items)], np.full(count, LEAST_ROOT)),
            upper=np.append(model.upper[: len(of_items)], np.full(count, _MAX_ROOT)),
            rule_probabilities=np.empty_like(model.rule_probabilities),
        )
        return model, of_items


class Flexible(Recipe):
    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        parent = start.estimation.solution if start else None
        if parent and parent.estimator.layout.items is data.items:
            estimator = parent.estimator
            # Replicate weights vary more than the survey's own, and yet tell no less.
            efficiency = parent.model.efficiency
            first = parent.estimate.parameters
        else:
            estimator = FlexibleEstimator(self.qmatrix, self.settings, data, self.anchors)
            efficiency = data.effective_size / data.size
            first = estimator.start
        stopping = self.settings.stopping
        # Replicate weights move an estimate so little that their refits must be precise.
        if (parent and not data.replicates) or not estimator.layout.space.is_listed:
            stopping = stopping._replace(tol=max(stopping.tol, _ROUGH_TOLERANCE))
        solution = estimator.run(data, efficiency, first, stopping, threads)
        return estimator.calibration(solution)


def as_flexible(calibration: Calibration, data: Data) -> Calibration:
    """The flexible model's fit to the data, which a `calibration` of them may be already."""
    if calibration.estimation.solution:
        return calibration
    return Flexible(calibration.layout.qmatrix, calibration.settings.as_flexible()).calibrate(data)


class FlexibleEstimator:
    """Fits one layout to any number of data sets."""

    def __init__(
        self, qmatrix: QMatrix, settings: Settings, data: Data, anchors: Anchors | None
    ) -> None:
        self.settings = settings
        self.anchors = anchors
        self.layout = layout = Layout(qmatrix, settings, data.items)
        if len(layout.cell_masks) > MOST_CELLS:
            raise CdarelError(
                f"The items have {len(layout.cell_masks):,} combinations of their attributes, and "
                f"the limit is {MOST_CELLS:,}. Keep only the attributes that matter most to each "
                "item, or fit DINA."
            )
        self._progress = layout.cell_progress()
        # From a softer table than DINA's, EM may settle on a DINO reading that reverses skills.
        self._success = np.where(self._progress == 1, 1 - _START_SLIP, _START_GUESS)
        self._held = ~layout.items.answered
        if self._held.any():
            self._success[self._held[layout.cell_items]] = 0.5
        self.residual = Residual.none(layout)
        if anchors:
            by_node = anchors.success(layout)
            node_weights = anchors.old.classifier.node_weights
            self.residual = Residual.of(by_node, node_weights, layout)
            self._held = self._held | anchors.steps(layout)[0]
            anchored = ~np.isnan(by_node[:, 0])
            self._success[anchored] = by_node[anchored] @ node_weights
        self._wiring = Wiring(layout)

    @cached_property
    def start(self) -> Floats:
        layout, bits = self.layout, self.layout.space.width
        roots = np.empty(0)
        if layout.space.is_listed:
            roots = np.sqrt(layout.sizes / len(layout.class_of))
        probit = [np.zeros(bits), np.full(bits, USUAL_Z)]
        return np.concatenate([self._success, _HYPERPARAMETERS[1], *probit, roots])

    def run(
        self, data: Data, efficiency: float, start: Floats, stopping: Stopping, threads: int | None
    ) -> Solution:
        layout = self.layout
        model = self._model(efficiency)
        if layout.space.is_listed and not self.residual.matters:
            run = self._wiring.begin(iterate, model, data.patterns, start, stopping, threads)
        else:
            run = run_by_cell(model, layout, self.residual, data.patterns, start, stopping)
        return Solution(self, model, run.finish())

    def calibration(self, solution: Solution) -> Calibration:
        layout, estimate = self.layout, solution.estimate
        parameters = solution.parameters
        rules = self._rule_probabilities(solution.model.rule_probabilities)
        notices: tuple[str, ...] = ()
        if not estimate.converged:
            notices = (
                f"The fit did not converge in {estimate.iterations:,} iterations, so every figure "
                "is provisional. Raise max_iter.",
            )
        estimation = Estimation(
            estimate.loglik,
            self._free_parameters(rules),
            estimate.converged,
            estimate.iterations,
            (estimate.loglik,),
            notices,
            solution=solution,
            remarks=(_RESIDUAL_ANCHORS,) if self.residual.matters else (),
        )
        anchors = self.anchors.items if self.anchors else ()
        more: dict[str, Any] = {
            "estimation": estimation,
            "rule_probabilities": rules,
            "anchors": anchors,
        }
        if not layout.space.is_listed:
            network = network_of(layout, self.residual, parameters)
            return Calibration(layout, self.settings, network, **more)
        # Profiles that no item tells apart share their class as the probit does.
        smooth = solution.model.population.smooth
        by_class = parameters.roots**2 / (parameters.roots @ parameters.roots)
        by_profile = smooth * (by_class / np.bincount(layout.class_of, smooth))[layout.class_of]
        success = self.residual.by_node(parameters.success)
        return Calibration.from_cells(
            layout, self.settings, success, by_profile, self.residual.weights, **more
        )

    def _model(self, efficiency: float) -> FlexibleModel:
        """With arrays of its own to write to, so that several threads can each run one."""
        layout, states = self.layout, self._states
        masters, nonmasters = np.zeros((2, layout.space.width, len(POINTS)))
        class_of = layout.class_of if layout.space.is_listed else np.empty(0, np.int64)
        smooth = np.empty(len(class_of))
        population = Population(
            POINTS, POINT_WEIGHTS, class_of, states, masters, nonmasters, smooth, np.ones(1)
        )
        rules = np.empty((layout.steps, RULES))
        return FlexibleModel(
            self._items, self._progress, population, float(efficiency), *self._bounds, rules
        )

    @cached_property
    def _items(self) -> Items:
        layout = self.layout
        return Items(
            cell_of=layout.cell_of if layout.space.is_listed else np.empty((0, 0), np.int32),
            cell_starts=layout.cell_starts,
            cell_masks=layout.cell_masks,
            links=layout.links,
            starts=layout.cell_starts,
            terms=np.empty((0, 0)),
            prior=np.zeros((2, len(layout.cell_masks))),
            anchored=self._held,
            monotone=True,
            neighbours=layout.neighbours(),
        )

    @cached_property
    def _states(self) -> Integers:
        space = self.layout.space
        states = to_bits(space.profiles, np.arange(space.width)).T.astype(np.int8, order="C")
        if space.count < 2**space.width:
            prerequisites = space.prerequisites[:, None]
            states[space.profiles & prerequisites != prerequisites] = -1
        return states

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        cells, bits = len(self._success), self.layout.space.width
        hyperparameters = slice(cells, cells + _HYPERPARAMETERS.shape[1])
        centres = slice(hyperparameters.stop, hyperparameters.stop + bits)
        zs = slice(centres.stop, centres.stop + bits)
        lower, upper = np.full(len(self.start), LEAST_ROOT), np.full(len(self.start), _MAX_ROOT)
        lower[:cells] = np.minimum(self._success, EDGE)
        upper[:cells] = np.maximum(self._success, 1 - EDGE)
        lower[hyperparameters], _, upper[hyperparameters] = _HYPERPARAMETERS
        lower[centres], upper[centres] = -_MAX_CENTRE, _MAX_CENTRE
        lower[zs], upper[zs] = -MAX_Z, MAX_Z
        return lower, upper

    def _rule_probabilities(self, learned: Floats) -> Floats:
        """An anchor keeps its old rule."""
        if not self.anchors:
            return learned
        old = self.anchors.old
        known = old.rule_probabilities
        if known is None:
            nearest = [_NEAREST_RULES.get(rule, "general") for rule in old.layout.rules]
            known = np.eye(RULES)[[RULE_NAMES.index(rule) for rule in nearest]]
        anchored, old_steps = self.anchors.steps(self.layout)
        rules = learned.copy()
        rules[anchored] = known[old_steps]
        return rules

    def _free_parameters(self, rules: Floats) -> int:
        """The expected number, each counted in full although its prior restrains it."""
        layout = self.layout
        attributes = np.bitwise_count(layout.needs).astype(int)
        cells = layout.cell_starts[1:] - layout.cell_starts[:-1]
        between = rules[:, ADDITIVE] * (attributes - 1) + rules[:, GENERAL] * (cells - 2)
        by_item = 2 + between * (cells <= MAX_STRAYING_CELLS)
        population = layout.classes - 1 if layout.space.is_listed else 2 * layout.space.width
        return round(by_item @ ~self._held) + population
