"""Fits one layout to any number of data sets: parameters, bounds, priors and starting values."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cdarel.cdm.item_kernels import SATURATED, Items, fewest_answers
from cdarel.cdm.layout import Layout
from cdarel.cdm.layout_kernels import WHICH
from cdarel.cdm.model_kernels import DiagnosticModel, iterate
from cdarel.cdm.profiles import to_bits
from cdarel.cdm.settings import Settings
from cdarel.cdm.structure_kernels import LEAST_ROOT, Structure, profile_shares
from cdarel.cdm.wiring import Wiring
from cdarel.engine.em import Ascent, Estimate, Stopping, begin_apart
from cdarel.engine.likelihood import ClassTable, Counts, blank_table
from cdarel.engine.patterns import Patterns
from cdarel.engine.regression import EDGE, IDENTITY, LOG, LOGIT
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Floats, Integers

LINK_FUNCTIONS: dict[int, Callable[[Floats], Floats]] = {
    IDENTITY: lambda p: p,
    LOGIT: lambda p: np.log(p / (1 - p)),
    LOG: np.log,
}

# Cells in all the items, and in those that isotonic regression keeps in order: at either limit an
# M-step takes about a second.
MOST_CELLS, MOST_ORDERED_CELLS = 2**20, 100_000

_START_GUESS = _START_SLIP = 0.2
_RANDOM_RANGE = 0.02, 0.45  # of guess and slip
_NEWTON_STEPS = 3
# With fewer, or with more than two cells to an item, level ground may lead on to a further rise.
_LEAST_PATTERNS_PER_CLASS = 8
_WORK_PER_CHANCE, _WORK_PER_TERM = 10, 80
_MOST_EFFECT = 100.0
_MOST_INTERCEPT = 25.0
_MOST_SLOPE = 8.0
_ABILITY_NODES = np.linspace(-5, 5, 41)
_MOST_PSEUDO_SHARE = 0.1
_NOTHING = np.empty((0, 0))
_NO_NEIGHBOURS = np.empty((0, 0), np.int32)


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
        links, self._estimated = layout.links, layout.items.answered
        if anchors is not None:
            anchored = ~np.isnan(anchors[layout.cell_starts[:-1]])
            links, self._estimated = links * ~anchored, self._estimated & ~anchored
        neighbours = self._neighbours(links)
        self._wiring = Wiring(layout)
        self._linked = links.nonzero()[0].tolist()
        counts = parameters = layout.cell_starts[1:] - layout.cell_starts[:-1]
        self._progress = layout.cell_progress()
        starts, terms = layout.cell_starts, _NOTHING
        if self._linked:
            widths = np.bitwise_count(layout.needs)
            parameters = np.where(links, widths + 1, counts)
            starts = np.append(0, parameters.cumsum())
            terms = self._terms(int(widths.max()) + 1)
        prior, pseudo_examinees = np.zeros((2, len(layout.cell_masks))), 0.0
        if settings.prior:
            prior = self._item_prior(counts) + weak_prior.pseudo_answers
            in_all = min(weak_prior.most_pseudo_examinees, _MOST_PSEUDO_SHARE * examinees)
            pseudo_examinees = min(1.0, in_all / len(layout.space.profiles))
        items = Items(
            layout.cell_of, layout.cell_starts, layout.cell_masks, links,
            starts, terms, prior, anchored, settings.monotone, neighbours,
        )  # fmt: skip
        structure = Structure(
            layout.class_of, layout.sizes, *_nodes(settings.structure),
            pseudo_examinees, settings.accelerate,
        )  # fmt: skip
        self.item_parameters = int(starts[-1])
        self.free_item_parameters = sum(parameters[self._estimated].tolist())
        bounds = self._bounds(items, structure)
        self.model = DiagnosticModel(items, structure, *bounds, True if len(neighbours) else None)
        self.usual_start = self.starting_values(_START_GUESS, 1 - _START_SLIP, layout.sizes)

    def begin(self, patterns: Patterns, start: Floats, threads: int | None = None) -> Ascent:
        model, classes, settings = self.model, self.layout.classes, self.settings
        ample = len(patterns.codes) >= _LEAST_PATTERNS_PER_CLASS * classes
        level = ample and len(self.layout.cell_masks) == 2 * self.layout.steps
        stopping = Stopping(settings.tol, settings.max_iter, settings.accelerate, level)
        vanish = settings.structure == "free" and settings.accelerate and not settings.prior
        return self._wiring.begin(iterate, model, patterns, start, stopping, threads, vanish)

    def random_start(self, rng: np.random.Generator) -> Floats:
        layout = self.layout
        guess, slip = rng.uniform(*_RANDOM_RANGE, (2, layout.steps))[:, layout.cell_items]
        return self.starting_values(guess, 1 - slip, rng.gamma(layout.sizes) + 1e-3)

    def start_towards(self, success: Floats, members: Floats) -> Floats:
        """A start near a table (items × classes) that need not obey the model.

        It takes M-steps on the answers expected of `members`, the examinees in each class.
        """
        model, layout = self.model, self.layout
        table = blank_table(layout.steps, layout.classes)
        right, wrong = np.zeros((2, *table.success.shape))
        answers = layout.items.answered[:, None] * members
        right[:, : layout.classes] = success * answers
        wrong[:, : layout.classes] = answers - right[:, : layout.classes]
        counts = Counts(right, wrong, np.append(members, table.shares[layout.classes :]))
        bounds, plain = (model.lower, model.upper), Stopping(0.0, _NEWTON_STEPS, False)
        ascent = begin_apart(iterate, model, table, counts, self.usual_start, bounds, plain)
        exact = not self._linked and self.settings.structure == "free"
        ascent.advance(1 if exact else _NEWTON_STEPS)
        return ascent.parameters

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

    @property
    def free_parameters(self) -> int:
        of_structure = len(self.usual_start) - self.item_parameters
        return self.free_item_parameters + min(of_structure, self.layout.classes - 1)

    def emptiest_cell(self, patterns: Patterns, counts: Counts) -> float:
        """The fewest answers behind any chance that is estimated."""
        cell_of = (self._wiring if self._wiring.gains(patterns) else self.layout).cell_of
        starts = self.layout.cell_starts
        return fewest_answers(cell_of, starts, counts.right, counts.wrong, self._estimated)

    def reverses_an_attribute(self, table: ClassTable) -> bool:
        """Whether having one lowers the chances on its items, as only an unordered fit allows."""
        if self.settings.monotone:
            return False
        needed, contrasts = self._contrasts
        return bool(
            np.vecdot(needed @ table.success[:, self.layout.class_of], contrasts).min() < -EDGE
        )

    @cached_property
    def _contrasts(self) -> tuple[Floats, Floats]:
        """By bit: the items that need it, and the profiles that have it less their mean."""
        layout, bits = self.layout, np.arange(self.layout.space.width)
        has = to_bits(layout.space.profiles, bits).T
        return to_bits(layout.needs, bits).T.astype(float), has - has.mean(axis=1, keepdims=True)

    def work_per_iteration(self, patterns: Patterns) -> int:
        """In units of about a quarter of a nanosecond."""
        layout, (rows, width) = self.layout, patterns.codes.shape
        lookups = (rows + patterns.radix**patterns.span) * width * layout.classes
        chances = layout.steps * layout.classes + self.model.structure.nodes.size * layout.classes
        if self._wiring.gains(patterns):
            lookups = self._wiring.work(patterns)
        attributes = np.bitwise_count(layout.needs) * (layout.groupings == WHICH)
        terms = int(np.diff(layout.cell_starts) @ attributes**2)
        return lookups + _WORK_PER_CHANCE * chances + _WORK_PER_TERM * terms

    def _neighbours(self, links: Integers) -> Integers:
        layout, cells = self.layout, len(self.layout.cell_masks)
        if cells == 2 * layout.steps:
            return _NO_NEIGHBOURS
        _check_cells(cells, MOST_CELLS, "")
        ordered = (links == SATURATED) & (layout.groupings == WHICH)
        if not (self.settings.monotone and ordered.any()):
            return _NO_NEIGHBOURS
        _check_cells(np.diff(layout.cell_starts) @ ordered, MOST_ORDERED_CELLS, " under G-DINA")
        return layout.neighbours()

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

    def starting_values(self, low: Floats | float, high: Floats | float, shares: Floats) -> Floats:
        layout, items, split = self.layout, self.model.items, self.item_parameters
        cells = low + (high - low) * self._progress
        if np.count_nonzero(layout.items.answered) < layout.steps:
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
            start[split:] = np.sqrt(shares / np.add.reduce(shares))
        elif self.settings.structure == "higher_order":
            start[split + 1 :: 2] = 1
        return start


def _check_cells(count: int, most: int, where: str) -> None:
    if count > most:
        raise CdarelError(
            f"The items have {count:,} combinations of their attributes, and the limit{where} is "
            f"{most:,}. Give the items that need the most attributes the rule dina or dino."
        )


def _nodes(structure: str) -> tuple[Floats, Floats]:
    if structure == "higher_order":
        density = np.exp(-(_ABILITY_NODES**2) / 2)
        return np.column_stack([np.ones(len(density)), _ABILITY_NODES]), density / density.sum()
    return (np.ones((1, 1)), np.ones(1)) if structure == "independent" else (_NOTHING, np.empty(0))
