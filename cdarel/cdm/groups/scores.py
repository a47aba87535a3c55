"""Score tests of whether an item's chances differ between groups; docs/programmes.md has the sums.

Everything is on the logit scale of the cells. Each test allows for what else was estimated: the
common items, the items that are already free, and each group's mastery rates. It also allows each
group to do a little better or worse on all items alike, as it will if ability is more than the
attributes: that is no fault of any one item.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.groups.estimator import GroupFit, fit_groups
from cdarel.cdm.groups.samples import Samples
from cdarel.cdm.groups.score_kernels import to_scores
from cdarel.cdm.profiles import to_bits
from cdarel.engine.likelihood import ClassTable, chunks, posterior
from cdarel.support.arithmetic import ratio
from cdarel.support.parallel import checkpoint
from cdarel.support.typing import Flags, Floats, Integers

# A contrast's variance is about the number of the rarer answers behind it. Less is no test.
_LEAST_VARIANCE = 0.1
# Information that is added to each group's own parameters, of which a few examinees tell nothing.
_RIDGE = 0.05
_MOST_CROWDING = 0.75


class Tests(NamedTuple):
    """By item."""

    statistic: Floats
    df: Integers
    p: Floats
    shifts: Floats  # groups × cells: the logits by which each group seems to differ


class Sums(NamedTuple):
    """By group, over the cells and then the attributes."""

    scores: Floats
    information: Floats
    variance: Floats
    deviations: Floats | None


class Tester:
    """`directions` are cells × the ways in which an item may differ, and `owners` their items."""

    def __init__(
        self, base: Calibration, samples: Samples, directions: Floats, owners: Integers
    ) -> None:
        self.base, self.samples, self.directions, self.owners = base, samples, directions, owners
        self.sizes = samples.blocks.sizes
        # Contrasts are with the largest group.
        self.others = np.sort(self.sizes.argsort(kind="stable")[:-1])

    def by_item(self, free: Flags) -> tuple[GroupFit, Tests]:
        """Test each item that is not `free`, in a fit where those are each group's own."""
        found = fit_groups(self.base, self.samples.blocks, free, held=np.zeros_like(free))
        layout, common = self.base.layout, ~free[self.base.layout.cell_items]
        sums = self._sums(found, common, self._overall * common[:, None])
        return found, self._test(sums, common, self.directions, self.owners, layout.steps)

    def overall(self, found: GroupFit) -> Tests:
        """Of all the common items moving together."""
        common = ~found.model.own[self.base.layout.cell_items]
        sums = self._sums(found, common, self._overall[:, :0])
        return self._test(sums, common, self._overall, np.zeros(2, np.int64), 1)

    @cached_property
    def _overall(self) -> Floats:
        progress = self.base.layout.cell_progress()
        return np.column_stack([1 - progress, progress])

    @cached_property
    def _indicators(self) -> Floats:
        """Classes × the cells, then the attributes."""
        layout, summary = self.base.layout, self.base.classifier.classes
        cells, space = len(layout.cell_masks), layout.space
        indicators = np.zeros((len(self.base.table.shares), cells + space.width))
        indicators[np.arange(layout.classes), layout.cell_by_class] = 1
        bits = to_bits(space.profiles, np.arange(space.width)) * summary.within[:, None]
        np.add.at(indicators[:, cells:], layout.class_of, bits)
        return indicators

    @cached_property
    def _pieces(self) -> list[tuple[int, slice, Integers]]:
        blocks, width = self.samples.blocks, max(self._indicators.shape)
        pieces = []
        for group, first, last in zip(blocks.groups, blocks.edges, blocks.edges[1:], strict=False):
            for part in chunks(last - first, width):
                rows = slice(first + part.start, min(first + part.stop, last))
                answers = np.ascontiguousarray(blocks.patterns.rows(rows).answers())
                pieces.append((group, rows, answers))
        return pieces

    def _scores(self, found: GroupFit) -> Iterator[tuple[int, slice, Floats, Floats, Floats]]:
        layout, samples = self.base.layout, self.samples
        count, chances = len(layout.cell_masks), found.cells
        shares = np.zeros((len(chances), len(self._indicators)))
        shares[:, : layout.classes] = found.model.shares
        rates = shares @ self._indicators[:, count:]
        for group, rows, answers in self._pieces:
            checkpoint()
            patterns = samples.blocks.patterns.rows(rows)
            table = ClassTable(found.model.success[group], shares[group])
            scores = posterior(patterns, table) @ self._indicators
            scores[:, count:] -= rates[group]
            weights = np.array([patterns.weights, samples.squares[rows]])
            expected = to_scores(scores, answers, layout.cell_starts, chances[group], weights)
            yield group, rows, scores, weights, expected

    def _sums(self, found: GroupFit, common: Flags, shifts: Floats) -> Sums:
        """Of the common cells' scores, less what each group's own parameters explain."""
        design, groups, size = self.samples.design, len(self.sizes), self._indicators.shape[1]
        cells, kinds = np.arange(len(common)), 2 if self._weighted else 1
        totals, products = np.zeros((groups, 1, size)), np.zeros((kinds, groups, size, size))
        floors = np.zeros((2, groups, len(cells)))
        first = self.samples.blocks.edges[self.samples.first_real]
        deviations = None if design is None else np.zeros((groups, design.shape[0], size))
        for group, rows, scores, weights, expected in self._scores(found):
            totals[group] += weights[0] @ scores
            floors[:, group] += expected
            for kind in range(kinds):
                rooted = scores * np.sqrt(weights[kind])[:, None]
                products[kind, group] += rooted.T @ rooted
            if deviations is not None and rows.start >= first:
                deviations[group] += design[:, rows.start - first : rows.stop - first] @ scores
        # A few examinees may happen to make no slip at all, and so look free of chance.
        products[..., cells, cells] = np.maximum(products[..., cells, cells], floors[:kinds])

        every, kept = np.eye(size), np.append(common, np.zeros(size - len(cells), bool))
        own = np.hstack([every[:, ~kept], every[:, : len(cells)] @ shifts])
        across = own.T @ products[0]
        fitted = np.linalg.solve(across @ own + _RIDGE * np.eye(len(own.T)), across[..., kept])
        rest = every[:, kept] - own @ fitted
        products = rest.swapaxes(1, 2) @ products @ rest
        # What is left of N scores after a regression on P of them is too small by P / N.
        inflation = 1 / (1 - min(kept.sum() / self.sizes.sum(), _MOST_CROWDING))
        if deviations is not None:
            deviations = deviations @ rest * np.sqrt(inflation)
        return Sums(totals @ rest, products[0], products[-1] * inflation, deviations)

    @cached_property
    def _weighted(self) -> bool:
        return not np.array_equal(self.samples.squares, self.samples.blocks.patterns.weights)

    def _test(
        self, sums: Sums, common: Flags, directions: Floats, owners: Integers, count: int
    ) -> Tests:
        others, pooled = self.others, sums.information.sum(axis=0)
        # Each group's part in what the common parameters take up.
        parts = sums.information[others] @ np.linalg.inv(pooled + 1e-6 * np.eye(len(pooled)))
        statistic, df, p = np.zeros(count), np.zeros(count, np.int64), np.ones(count)
        steps, widths = np.zeros((len(self.sizes), len(owners))), np.bincount(owners)[owners]
        for width in set(widths.tolist()):
            places = np.flatnonzero(widths == width).reshape(-1, width)
            contrasts = Contrasts(directions[common].T[places], parts, others)
            values, vectors = np.linalg.eigh(contrasts.covariance(sums.variance))
            tested, items = values > _LEAST_VARIANCE, owners[places[:, 0]]
            whitening = vectors * (tested / np.sqrt(np.maximum(values, 1e-9)))[:, None]
            scores = contrasts.of(sums.scores)
            statistic[items] = ((scores @ whitening) ** 2).sum(axis=(1, 2))
            df[items] = tested.sum(axis=1)
            p[items] = chdtrc(np.maximum(df[items], 1), statistic[items])
            if sums.deviations is not None:
                effect, scale, freedom = self._design_effects(sums, contrasts, whitening)
                p[items] = np.fmax(p[items], chdtrc(freedom, ratio(statistic[items], scale)))
                statistic[items] /= np.fmax(effect, 1)
            # One step of Newton's method, held back by a prior of one logit.
            moved = (scores @ vectors / (values[:, None] + 1)) @ vectors.swapaxes(1, 2)
            by_group = moved.reshape(len(items), len(others), width).swapaxes(0, 1)
            steps[others[:, None, None], places] = by_group
        return Tests(statistic, df, p, steps @ directions.T)

    def _design_effects(
        self, sums: Sums, contrasts: "Contrasts", whitening: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Their mean, and the scale and degrees of freedom of Rao and Scott's second correction."""
        assert sums.deviations is not None
        rows = contrasts.of(sums.deviations) @ whitening
        effects, df = rows.swapaxes(1, 2) @ rows, whitening.any(axis=1).sum(axis=1)
        if self.samples.first_real:
            # The design behind a simulated group is unknown, and taken to be like the real one's.
            real = np.arange(len(self.sizes)) >= self.samples.first_real
            simple = contrasts.covariance(sums.variance * real[:, None, None])
            effects *= ratio(df, (simple @ whitening * whitening).sum(axis=(1, 2)))[:, None, None]
        total, squares = effects.trace(axis1=1, axis2=2), (effects**2).sum(axis=(1, 2))
        return ratio(total, df), ratio(squares, total), ratio(total**2, squares)


class Contrasts:
    """For items with equally many directions: their scores in each group but the largest."""

    def __init__(self, directions: Floats, parts: Floats, others: Integers) -> None:
        self.directions, self.others = directions, others  # items × directions × cells
        self.taken = self._by_group(parts)

    def _by_group(self, matrices: Floats) -> Floats:
        """Items × (groups × directions) × columns."""
        product = self.directions[:, None] @ matrices
        return product.reshape(len(product), -1, product.shape[-1])

    def of(self, sums: Floats) -> Floats:
        """Groups × rows × cells as items × rows × contrasts."""
        columns = sums.swapaxes(1, 2)
        own = self._by_group(columns[self.others])
        return (own - self.taken @ columns.sum(axis=0)).swapaxes(1, 2)

    def covariance(self, variances: Floats) -> Floats:
        own, (items, width, _) = self._by_group(variances[self.others]), self.directions.shape
        half = (self.taken @ variances.sum(axis=0) / 2 - own) @ self.taken.swapaxes(1, 2)
        covariance, groups = half + half.swapaxes(1, 2), np.arange(len(self.others))
        blocks = (own @ self.directions.swapaxes(1, 2)).reshape(items, -1, width, width)
        view = covariance.reshape(items, len(groups), width, len(groups), width)
        view[:, groups, :, groups] += blocks.swapaxes(0, 1)
        return view.reshape(covariance.shape)
