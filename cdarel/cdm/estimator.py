"""Fits one layout to any number of data sets: parameters, bounds, priors and starting values."""

from collections.abc import Callable

import numpy as np

from cdarel.cdm.item_kernels import Items
from cdarel.cdm.layout import Layout
from cdarel.cdm.model_kernels import DiagnosticModel, iterate
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.structure_kernels import LEAST_ROOT, Structure, profile_shares
from cdarel.engine.em import Estimate, estimate
from cdarel.engine.patterns import Patterns
from cdarel.engine.regression import EDGE, IDENTITY, LOG, LOGIT
from cdarel.support.parallel import generator
from cdarel.support.typing import Floats

LINK_FUNCTIONS: dict[int, Callable[[Floats], Floats]] = {
    IDENTITY: lambda p: p,
    LOGIT: lambda p: np.log(p / (1 - p)),
    LOG: np.log,
}

_START_GUESS = _START_SLIP = 0.2
_MOST_EFFECT = 100.0
_MOST_INTERCEPT = 25.0
_MOST_SLOPE = 8.0
_ABILITY_NODES = np.linspace(-5, 5, 41)
# The weak prior adds a pseudo-examinee per profile, but no more than these in all.
_MOST_PSEUDO_EXAMINEES = 32
_MOST_PSEUDO_SHARE = 0.1
_NOTHING = np.empty((0, 0))


class Estimator:
    def __init__(
        self,
        layout: Layout,
        examinees: int,
        pseudo_answers: Floats | None = None,
        most_pseudo_examinees: float = _MOST_PSEUDO_EXAMINEES,
    ) -> None:
        """The last two vary the weak prior. `pseudo_answers` are right and wrong × cells."""
        self.layout, settings = layout, layout.settings
        self._linked = layout.links.nonzero()[0].tolist()
        counts = layout.cell_starts[1:] - layout.cell_starts[:-1]
        self._progress = layout.cell_progress()
        starts, terms = layout.cell_starts, _NOTHING
        if self._linked:
            widths = np.bitwise_count(layout.needs)
            starts = np.append(0, np.where(layout.links, widths + 1, counts).cumsum())
            terms = self._terms(int(widths.max()) + 1)
        prior, pseudo_examinees = np.zeros((2, len(layout.cell_masks))), 0.0
        if settings.prior:
            prior = self._item_prior(counts) + (0 if pseudo_answers is None else pseudo_answers)
            in_all = min(most_pseudo_examinees, _MOST_PSEUDO_SHARE * examinees)
            pseudo_examinees = min(1.0, in_all / len(layout.profiles))
        items = Items(
            layout.cell_of, layout.cell_starts, layout.cell_masks, layout.links,
            starts, terms, prior, settings.monotone,
        )  # fmt: skip
        structure = Structure(
            layout.class_of, layout.sizes, *_nodes(settings.structure),
            pseudo_examinees, settings.stopping.accelerate,
        )  # fmt: skip
        self.item_parameters = int(starts[-1])
        self.model = DiagnosticModel(items, structure, *self._bounds(items, structure), False)
        self._start = self._starting_values(_START_GUESS, 1 - _START_SLIP, layout.sizes)

    def run(self, patterns: Patterns, threads: int | None = None) -> list[Estimate]:
        """The estimate from each start, the best first."""
        settings, layout = self.layout.settings, self.layout
        found = [self._run(self.model, patterns, self._start, threads)]
        for attempt in range(1, settings.starts):
            rng = generator(settings.seed, attempt)
            guess, slip = rng.uniform(0.02, 0.45, (2, len(layout.needs)))[:, layout.cell_items]
            start = self._starting_values(guess, 1 - slip, rng.gamma(layout.sizes) + 1e-3)
            found.append(self._run(self.model, patterns, start, threads))
        # A later start must do clearly better, or rounding would choose among equals.
        first = found[0].objective
        return sorted(found, key=lambda e: min(first - e.objective + 1e-4, 0))

    def run_shares(self, patterns: Patterns, calibrated: Estimate) -> Estimate:
        """Estimate the profiles' shares alone, keeping the items as they were calibrated."""
        start = self._start.copy()
        start[: self.item_parameters] = calibrated.parameters[: self.item_parameters]
        structure = self.model.structure
        # The prior is as weak in a part of the sample as it is in the whole.
        part = patterns.weights.sum() / calibrated.counts.classes.sum()
        structure = structure._replace(pseudo_examinees=structure.pseudo_examinees * float(part))
        model = self.model._replace(structure=structure, fixed_items=True)
        return self._run(model, patterns, start, threads=1)

    def within_classes(self, parameters: Floats) -> Floats:
        """Each profile's share of its class."""
        layout = self.layout
        if layout.settings.structure == "free":
            return 1 / layout.sizes[layout.class_of]
        shares = np.empty(layout.classes)
        by_profile = profile_shares(
            self.model.structure, parameters[self.item_parameters :], shares
        )
        return by_profile / shares[layout.class_of]

    def free_parameters(self) -> int:
        of_items = int(np.diff(self.model.items.starts) @ self.layout.answered)
        of_structure = len(self._start) - self.item_parameters
        return of_items + min(of_structure, self.layout.classes - 1)

    def _run(
        self, model: DiagnosticModel, patterns: Patterns, start: Floats, threads: int | None
    ) -> Estimate:
        bounds, layout = (model.lower, model.upper), self.layout
        stopping = layout.settings.stopping
        return estimate(iterate, model, patterns, layout.classes, start, bounds, stopping, threads)

    def _terms(self, columns: int) -> Floats:
        layout = self.layout
        terms = np.zeros((len(layout.cell_masks), columns))
        terms[:, 0] = 1
        every_bit = np.arange(len(layout.attributes))
        needed = to_bits(layout.needs, every_bit)
        cells, bits = to_bits(layout.cell_masks, every_bit).nonzero()
        terms[cells, needed.cumsum(axis=1)[layout.cell_items[cells], bits]] = 1
        return terms

    def _item_prior(self, counts: np.ndarray) -> Floats:
        """Beta(1.5, 2.5) on guess and slip; the cells between share four more pseudo-answers."""
        between = (self._progress > 0) & (self._progress < 1)
        weight = np.where(between, (2 / np.maximum(counts - 2, 2)).repeat(counts), 1.0)
        weight *= self.layout.answered.repeat(counts)
        return weight * np.array([0.5 + self._progress, 1.5 - self._progress])

    def _bounds(self, items: Items, structure: Structure) -> tuple[Floats, Floats]:
        layout, split = self.layout, self.item_parameters
        terms = structure.nodes.shape[1]
        size = split + (terms * len(layout.attributes) or layout.classes)
        lower, upper = np.empty(size), np.empty(size)
        lower[:split], upper[:split] = EDGE, 1 - EDGE
        lower[split:], upper[split:] = (
            (-_MOST_INTERCEPT, _MOST_INTERCEPT) if terms else (LEAST_ROOT, 2)
        )
        if terms == 2:
            lower[split + 1 :: 2], upper[split + 1 :: 2] = -_MOST_SLOPE, _MOST_SLOPE
        for item in self._linked:
            start, end = items.starts[item : item + 2]
            lower[start:end], upper[start:end] = -_MOST_EFFECT, _MOST_EFFECT
            if items.monotone:
                lower[start + 1 : end] = 0
        return lower, upper

    def _starting_values(self, low: Floats | float, high: Floats | float, shares: Floats) -> Floats:
        layout, items, split = self.layout, self.model.items, self.item_parameters
        cells = low + (high - low) * self._progress
        if not layout.answered.all():
            cells[~layout.answered[layout.cell_items]] = 0.5
        start = np.zeros(len(self.model.lower))
        if self._linked:
            for item, link in enumerate(layout.links.tolist()):
                own = cells[layout.cells_of(item)]
                first, end = items.starts[item : item + 2]
                if link:
                    none, every = LINK_FUNCTIONS[link](own[[0, -1]])
                    start[first], start[first + 1 : end] = none, (every - none) / (end - first - 1)
                else:
                    start[first:end] = own
        else:
            start[:split] = cells
        if layout.settings.structure == "free":
            start[split:] = np.sqrt(shares / shares.sum())
        elif layout.settings.structure == "higher_order":
            start[split + 1 :: 2] = 1
        return start


def _nodes(structure: str) -> tuple[Floats, Floats]:
    if structure == "higher_order":
        density = np.exp(-(_ABILITY_NODES**2) / 2)
        return np.column_stack([np.ones(len(density)), _ABILITY_NODES]), density / density.sum()
    return (np.ones((1, 1)), np.ones(1)) if structure == "independent" else (_NOTHING, np.empty(0))
