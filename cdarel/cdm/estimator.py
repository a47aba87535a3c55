"""Fits one layout to any number of data sets: parameters, bounds, priors and starting values."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.item_kernels import Items
from cdarel.cdm.layout import Layout
from cdarel.cdm.model_kernels import DiagnosticModel, iterate
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.settings import Settings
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
_MOST_PSEUDO_SHARE = 0.1
_NOTHING = np.empty((0, 0))


class WeakPrior(NamedTuple):
    # A pseudo-examinee for each profile, but no more than these in all.
    most_pseudo_examinees: float = 32
    pseudo_answers: Floats | float = 0  # further ones: right and wrong × cells


WEAK_PRIOR = WeakPrior()


class Maximum(NamedTuple):
    estimator: "Estimator"
    estimate: Estimate


class Estimator:
    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        examinees: int,
        weak_prior: WeakPrior = WEAK_PRIOR,
        anchors: Floats | None = None,
    ) -> None:
        """`anchors` are by cell: the chance at which it is fixed, or NaN."""
        self.layout, self.settings, self.examinees = layout, settings, examinees
        self._anchors, anchored = anchors, np.zeros(layout.steps, bool)
        if anchors is not None:
            anchored = ~np.isnan(anchors[layout.cell_starts[:-1]])
        links = layout.links * ~anchored
        self._linked = links.nonzero()[0].tolist()
        counts = layout.cell_starts[1:] - layout.cell_starts[:-1]
        self._progress = layout.cell_progress()
        starts, terms = layout.cell_starts, _NOTHING
        if self._linked:
            widths = np.bitwise_count(layout.needs)
            starts = np.append(0, np.where(links, widths + 1, counts).cumsum())
            terms = self._terms(int(widths.max()) + 1)
        prior, pseudo_examinees = np.zeros((2, len(layout.cell_masks))), 0.0
        if settings.prior:
            prior = self._item_prior(counts) + weak_prior.pseudo_answers
            in_all = min(weak_prior.most_pseudo_examinees, _MOST_PSEUDO_SHARE * examinees)
            pseudo_examinees = min(1.0, in_all / len(layout.space.profiles))
        items = Items(
            layout.cell_of, layout.cell_starts, layout.cell_masks, links,
            starts, terms, prior, anchored, settings.monotone,
        )  # fmt: skip
        structure = Structure(
            layout.class_of, layout.sizes, *_nodes(settings.structure),
            pseudo_examinees, settings.stopping.accelerate,
        )  # fmt: skip
        self.item_parameters = int(starts[-1])
        self.model = DiagnosticModel(items, structure, *self._bounds(items, structure))
        self._start = self._starting_values(_START_GUESS, 1 - _START_SLIP, layout.sizes)

    def run(self, patterns: Patterns, threads: int | None = None) -> list[Estimate]:
        """The estimate from each start, the best first."""
        settings, layout = self.settings, self.layout
        found = [self._run(patterns, self._start, threads)]
        for attempt in range(1, settings.starts or 1):
            rng = generator(settings.seed, attempt)
            guess, slip = rng.uniform(0.02, 0.45, (2, len(layout.needs)))[:, layout.cell_items]
            start = self._starting_values(guess, 1 - slip, rng.gamma(layout.sizes) + 1e-3)
            found.append(self._run(patterns, start, threads))
        # A later start must do clearly better, or rounding would choose among equals.
        first = found[0].objective
        return sorted(found, key=lambda e: min(first - e.objective + 1e-4, 0))

    def within_classes(self, parameters: Floats) -> Floats:
        """Each profile's share of its class."""
        layout = self.layout
        if self.settings.structure == "free":
            return 1 / layout.sizes[layout.class_of]
        shares = np.empty(layout.classes)
        by_profile = profile_shares(
            self.model.structure, parameters[self.item_parameters :], shares
        )
        return by_profile / shares[layout.class_of]

    @cached_property
    def free_parameters(self) -> int:
        items = self.model.items
        of_items = int(
            (items.starts[1:] - items.starts[:-1]) @ (self.layout.items.answered & ~items.anchored)
        )
        of_structure = len(self._start) - self.item_parameters
        return of_items + min(of_structure, self.layout.classes - 1)

    def _run(self, patterns: Patterns, start: Floats, threads: int | None) -> Estimate:
        model, classes, stopping = self.model, self.layout.classes, self.settings.stopping
        bounds = model.lower, model.upper
        return estimate(iterate, model, patterns, classes, start, bounds, stopping, threads)

    def _terms(self, columns: int) -> Floats:
        layout = self.layout
        terms = np.zeros((len(layout.cell_masks), columns))
        terms[:, 0] = 1
        every_bit = np.arange(layout.space.width)
        needed = to_bits(layout.needs, every_bit)
        cells, bits = to_bits(layout.cell_masks, every_bit).nonzero()
        terms[cells, needed.cumsum(axis=1)[layout.cell_items[cells], bits]] = 1
        return terms

    def _item_prior(self, counts: np.ndarray) -> Floats:
        """Beta(1.5, 2.5) on guess and slip; the cells between share four more pseudo-answers."""
        between = (self._progress > 0) & (self._progress < 1)
        weight = np.where(between, (2 / np.maximum(counts - 2, 2)).repeat(counts), 1.0)
        weight *= self.layout.items.answered.repeat(counts)
        return weight * np.array([0.5 + self._progress, 1.5 - self._progress])

    def _bounds(self, items: Items, structure: Structure) -> tuple[Floats, Floats]:
        layout, split = self.layout, self.item_parameters
        terms = structure.nodes.shape[1]
        size = split + (terms * layout.space.width or layout.classes)
        lower, upper = np.empty(size), np.empty(size)
        lower[:split], upper[:split] = EDGE, 1 - EDGE
        lower[split:], upper[split:] = (
            (-_MOST_INTERCEPT, _MOST_INTERCEPT) if terms else (LEAST_ROOT, 2)
        )
        if terms == 2:
            lower[split + 1 :: 2], upper[split + 1 :: 2] = -_MOST_SLOPE, _MOST_SLOPE
        if self._anchors is not None:
            held = items.anchored.repeat(np.diff(items.starts))
            lower[:split][held], upper[:split][held] = 0, 1
        for item in self._linked:
            start, end = items.starts[item : item + 2]
            lower[start:end], upper[start:end] = -_MOST_EFFECT, _MOST_EFFECT
            if items.monotone:
                lower[start + 1 : end] = 0
        return lower, upper

    def _starting_values(self, low: Floats | float, high: Floats | float, shares: Floats) -> Floats:
        layout, items, split = self.layout, self.model.items, self.item_parameters
        cells = low + (high - low) * self._progress
        if not layout.items.answered.all():
            cells[~layout.items.answered[layout.cell_items]] = 0.5
        if self._anchors is not None:
            cells = np.where(np.isnan(self._anchors), cells, self._anchors)
        start = np.zeros(len(self.model.lower))
        if self._linked:
            for item, link in enumerate(items.links.tolist()):
                own = cells[layout.cells_of(item)]
                first, end = items.starts[item : item + 2]
                if link:
                    none, every = LINK_FUNCTIONS[link](own[[0, -1]])
                    start[first], start[first + 1 : end] = none, (every - none) / (end - first - 1)
                else:
                    start[first:end] = own
        else:
            start[:split] = cells
        if self.settings.structure == "free":
            start[split:] = np.sqrt(shares / shares.sum())
        elif self.settings.structure == "higher_order":
            start[split + 1 :: 2] = 1
        return start


def _nodes(structure: str) -> tuple[Floats, Floats]:
    if structure == "higher_order":
        density = np.exp(-(_ABILITY_NODES**2) / 2)
        return np.column_stack([np.ones(len(density)), _ABILITY_NODES]), density / density.sum()
    return (np.ones((1, 1)), np.ones(1)) if structure == "independent" else (_NOTHING, np.empty(0))
