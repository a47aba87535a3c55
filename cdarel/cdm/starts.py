"""The search for the highest of a likelihood's maxima. docs/search.md gives the reasons."""

import math
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import count, islice

import numpy as np

from cdarel.cdm.estimator import Estimator
from cdarel.cdm.landmarks import Landmarks
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import to_bits
from cdarel.engine.em import Ascent, Estimate
from cdarel.engine.likelihood import ClassTable
from cdarel.engine.patterns import Patterns
from cdarel.support.parallel import available_cores, generator, in_threads
from cdarel.support.typing import Floats, Integers

# Differences in log-likelihood. CLOSE is half of χ²(1) at 5%, rounded. A later start must be
# clearly _BETTER, or rounding would choose among equals.
CLOSE, _SAME, _BETTER = 2.0, 0.01, 1e-4
_MOST_RIVALS = 6

# The sign of risk is many iterations for the examinees in the emptiest cell, and fewer will do
# where examinees are scarce. Beyond _MANY_CLASSES their shares alone take iterations.
_MOST_SQUARED_ITERATIONS_PER_EXAMINEE, _MOST_IF_SCARCE = 36, 5
_LEAST_EXAMINEES_PER_PARAMETER = 4
_MANY_CLASSES = 64
# Further items make the profiles surer, which outweighs the parameters that they add.
_MOST_ITEMS = 50

# A run is given up if, at the pace of its last lap, it needs more than so many laps to catch up.
_LAP, _MOST_LAPS = 6, 15
# The search ends after this many runs without gain, and more for each run that ended somewhere new.
_LEAST_PATIENCE, _PATIENCE_PER_FIND, _MOST_PATIENCE = 30, 6, 90
_LEAST_RUNS, _MOST_RUNS = 4, 300
# About three seconds, but counted and not timed, so that every machine stops at the same run.
_MOST_WORK = 10**10
# Where an iteration takes longer than handing work to a thread, so many runs start together.
_LIGHT_WORK, _ABREAST = 250_000, 6

# A start near a table first moves this far towards knowing nothing: EM is slow to leave a bound.
_SOFTENING = 0.1
# Ranges for the standard deviation of the noise on the cells' logits, and on the shares' logs.
_CELL_NOISE, _SHARE_NOISE = (0.3, 3.0), (1.5, 3.5)
_MOST_EXCHANGED = 4  # attributes
_NOISE_STREAM = 0  # the random starts have the streams from 1


class Search:
    """It begins with the usual start. Each `try_` method adds runs, and `best` is the highest."""

    def __init__(self, estimator: Estimator, patterns: Patterns, threads: int | None) -> None:
        self._estimator, self._patterns, self._threads = estimator, patterns, threads
        self.best = self._begin(estimator.usual_start).finish()
        self.cut_short = False  # by a limit, when it had hardly begun or was still gaining
        self._lost_logliks: list[float] = []
        self._close_losers: dict[int, Floats] = {}  # their parameters, by rounded objective
        self._iterations = self.best.iterations

    @property
    def logliks(self) -> tuple[float, ...]:
        """Where each run ended or was given up, the best first."""
        return (self.best.loglik, *sorted(self._lost_logliks, reverse=True))

    def is_at_risk(self, examinees: int) -> bool:
        """Whether another start may well do better. It costs a few microseconds."""
        estimator, best = self._estimator, self.best
        counted = estimator.free_item_parameters * min(_MOST_ITEMS / estimator.layout.steps, 1)
        classes = estimator.layout.classes
        scarce = examinees < _LEAST_EXAMINEES_PER_PARAMETER * counted + min(classes, _MANY_CLASSES)
        allowance = math.sqrt(max(classes / _MANY_CLASSES, 1))
        allowance *= _MOST_IF_SCARCE if scarce else _MOST_SQUARED_ITERATIONS_PER_EXAMINEE
        emptiest = estimator.emptiest_cell(self._patterns, best.counts)
        return best.iterations_to_level**2 > allowance * emptiest

    def try_random_starts(self, starts: int) -> None:
        """So many in all, each run to its end."""
        for number in range(1, starts):
            ascent = self._begin(self._random_start(number))
            ascent.finish()
            self._record(ascent)

    def try_near(self, table: ClassTable) -> None:
        self._race([self._near(table)])

    def try_until_settled(self) -> None:
        """Take turns at random starts and at perturbations of the best, while that seems to pay."""
        idle, finds, first, starts = 0, 0, self.best, self._starts()
        work = self._estimator.work_per_iteration(self._patterns)
        most_iterations, most_abreast = _MOST_WORK // work, _ABREAST if work > _LIGHT_WORK else 1
        while len(self._lost_logliks) < _MOST_RUNS and self._iterations < most_iterations:
            abreast = min(
                1 + (most_iterations - self._iterations) // first.iterations, most_abreast
            )
            before = self.best.objective
            finds += self._race(list(islice(starts, abreast)))
            idle = 0 if self.best.objective > before + _SAME else idle + abreast
            if idle >= min(_LEAST_PATIENCE + _PATIENCE_PER_FIND * finds, _MOST_PATIENCE):
                return
        gained = self.best.objective > first.objective + _SAME
        self.cut_short = idle < (_LEAST_PATIENCE if gained else _LEAST_RUNS)

    def finish_rivals(self) -> list[Estimate]:
        """Run a spread of the close losers to their ends. One may yet become the best."""
        if not self._close_losers:
            return []
        heights = sorted(self._close_losers, reverse=True)
        chosen = heights[:: len(heights) // _MOST_RIVALS + 1]
        rivals = [self._begin(self._close_losers[height]).finish() for height in chosen]
        rivals = [each for each in rivals if not self._estimator.reverses_an_attribute(each.table)]
        for place, rival in enumerate(rivals):
            if rival.objective > self.best.objective + _BETTER:
                rivals[place], self.best = self.best, rival
                self._lost_logliks.remove(max(self._lost_logliks))
                self._lost_logliks.append(rivals[place].loglik)
        return rivals

    def _begin(self, start: Floats) -> Ascent:
        return self._estimator.begin(self._patterns, start, self._threads)

    @cached_property
    def _landmarks(self) -> Landmarks:
        landmarks = Landmarks(self._patterns.weights.sum())
        landmarks.add(self.best.table, self.best.objective)
        return landmarks

    def _race(self, starts: list[Floats]) -> int:
        """Run them abreast, and count those that end somewhere new.

        A run in which mastery and non-mastery have changed places cannot win.
        """
        alone, landmarks, finds = len(starts) == 1, self._landmarks, 0
        climb = partial(self._climb, landmarks, self._threads if alone else 1)
        jobs = 1 if alone else self._threads or available_cores()
        for ascent, known in list(in_threads(climb, starts, jobs)):
            self._iterations += ascent.iterations
            if known:
                self._lost_logliks.append(ascent.loglik)
            elif self._estimator.reverses_an_attribute(ascent.table):
                finds += 1
            else:
                finds += abs(ascent.objective - self.best.objective) > _SAME
                landmarks.add(ascent.table, ascent.objective)
                self._record(ascent)
        return finds

    def _climb(
        self, landmarks: Landmarks, threads: int | None, start: Floats
    ) -> tuple[Ascent, bool]:
        """Until it ends, is hopeless, or nears a landmark, in which case its end is known."""
        ascent, best = self._estimator.begin(self._patterns, start, threads), self.best.objective
        height = -math.inf
        while not ascent.done:
            ascent.advance(_LAP)
            pace, height = ascent.objective - height, ascent.objective
            if height < best + _BETTER:
                known = landmarks.lie_ahead(ascent.table, height)
                if known or pace * _MOST_LAPS < max(best - height, _SAME):
                    return ascent, known
        return ascent, False

    def _record(self, ascent: Ascent) -> None:
        loser: Ascent | Estimate = ascent
        if ascent.objective > self.best.objective + _BETTER:
            loser, self.best = self.best, ascent.finish()
        self._lost_logliks.append(loser.loglik)
        close, least = self._close_losers, (self.best.objective - CLOSE) / _SAME
        close.setdefault(round(loser.objective / _SAME), loser.parameters)
        self._close_losers = {height: close[height] for height in close if height >= least}

    def _random_start(self, number: int) -> Floats:
        return self._estimator.random_start(generator(self._estimator.settings.seed, number))

    def _starts(self) -> Iterator[Floats]:
        """By turns a random start, the best with noise, and the best with attributes exchanged."""
        estimator = self._estimator
        layout, rng = estimator.layout, generator(estimator.settings.seed, _NOISE_STREAM)
        cells = len(layout.cell_masks)
        for number in count(1):
            yield self._random_start(number)
            by_cell = rng.normal(0, rng.uniform(*_CELL_NOISE), cells)[layout.cell_by_class]
            by_class = rng.normal(0, rng.uniform(*_SHARE_NOISE), layout.classes)
            yield self._near(self.best.table, by_cell, by_class)
            bits = rng.permutation(layout.space.width)[: rng.integers(2, _MOST_EXCHANGED + 1)]
            by_cell = rng.normal(0, _CELL_NOISE[0], cells)[layout.cell_by_class]
            yield self._near(_exchanged(self.best.table, layout, bits), by_cell)

    def _near(
        self, table: ClassTable, on_logits: Floats | float = 0, on_shares: Floats | float = 0
    ) -> Floats:
        layout = self._estimator.layout
        success = table.success[:, : layout.classes] * (1 - _SOFTENING) + _SOFTENING / 2
        success /= success + (1 - success) * np.exp(on_logits)
        members = table.shares[: layout.classes] * (1 - _SOFTENING)
        members += layout.sizes * (_SOFTENING / len(layout.class_of))
        members *= np.exp(on_shares)
        members *= self._patterns.weights.sum() / members.sum()
        return self._estimator.start_towards(success, members)


def _exchanged(table: ClassTable, layout: Layout, bits: Integers) -> ClassTable:
    """With each of these attributes in the role of the next, where that profile is permitted."""
    profiles, sources = layout.space.profiles, np.arange(layout.classes)
    moved = profiles + to_bits(profiles, bits) @ (
        (1 << bits[np.arange(-1, len(bits) - 1)]) - (1 << bits)
    )
    places = profiles.searchsorted(moved) % len(profiles)
    permitted = profiles[places] == moved
    sources[layout.class_of[permitted]] = layout.class_of[places[permitted]]
    return ClassTable(table.success[:, sources], table.shares[sources])
