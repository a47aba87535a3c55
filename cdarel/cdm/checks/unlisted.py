"""The evidence of a model that lists no profiles: what each examinee's other answers predict."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from cdarel.cdm.checks.evidence import Evidence, Strata
from cdarel.cdm.checks.limits import Unavailable
from cdarel.cdm.layout import MOST_NEEDED
from cdarel.cdm.profiles import subsets_of
from cdarel.cdm.unlisted.cells import cell_beliefs, mean_products
from cdarel.cdm.unlisted.network import Network
from cdarel.classical.keys import Standings
from cdarel.classical.rows import Rows
from cdarel.engine.patterns import Patterns
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers

# An item's answers are set against their predictions in so many bands of the examinees' standing
# on its attributes, each cut into so many by their score on the other items.
_BANDS = 3
_MOST_ANSWERS = 1e7
_EDGE = 0.001


class NetworkEvidence(Evidence):
    @property
    def network(self) -> Network:
        assert isinstance(self.calibration.classifier, Network)
        return self.calibration.classifier

    @property
    def columns(self) -> int:
        return self.network.work

    def standings(self) -> Standings:
        return ((piece, answers, standing) for piece, answers, standing, _ in self._on_the_rest)

    def abilities(self, patterns: Patterns) -> Floats:
        return self.network.mastery(patterns).sum(axis=1)

    def score_pairs(self) -> Floats:
        """The implied chance of each score on one item with each on another."""
        layout, masks, functions = self.layout, [], []
        by_item = np.split(self.positions, self.ladders.firsts[1:])
        for steps in by_item:
            masks.append(int(np.bitwise_or.reduce(layout.needs[steps])))
            if masks[-1].bit_count() > MOST_NEEDED:
                raise Unavailable(f"The steps of an item need more than {MOST_NEEDED} attributes.")
            cells = self.network.cells_of(subsets_of(masks[-1]), steps)
            reach = self.network.parameters.chances[cells].cumprod(axis=0)
            functions.append(-np.diff(reach, axis=0, prepend=1, append=0))
        return mean_products(self.network, masks, functions)

    @cached_property
    def strata(self) -> Strata:
        steps, sums = self.layout.steps, np.zeros((3, self.layout.steps * _BANDS**2))
        excesses = []
        for _, answers, *_ in self._on_the_rest:
            usual = (answers - np.nan_to_num(self.proportions)) * (answers >= 0)
            excesses.append((usual.sum(axis=1, keepdims=True) - usual).astype(np.float32))
        totals = np.concatenate([own.mean(axis=1) for own in excesses])
        cuts = np.quantile(totals, np.arange(1, _BANDS) / _BANDS)
        for (piece, answers, standing, predicted), rest in zip(
            self._on_the_rest, excesses, strict=True
        ):
            bands = np.minimum(standing * _BANDS, _BANDS - 1).astype(int)
            places = (np.arange(steps) * _BANDS + bands) * _BANDS + cuts.searchsorted(rest)
            weights = piece.weights[:, None] * (answers >= 0)
            for total, values in zip(sums, (answers, 1 - answers, predicted), strict=True):
                total += np.bincount(places.ravel(), (weights * values).ravel(), len(total))
        right, wrong, expected = sums.reshape(3, steps, -1)
        given = right + wrong
        # Partial skills make every item follow the other items' score, which is no item's fault.
        residuals = np.ma.masked_invalid(ratio(right - expected, given))
        chances = ratio(expected, given, 0) + np.ma.median(residuals, axis=0).filled(0)
        shares = ratio(given, given.sum(axis=1, keepdims=True), 0)
        return Strata(right, wrong, given * chances.clip(_EDGE, 1 - _EDGE), shares)

    @cached_property
    def _on_the_rest(self) -> list[tuple[Rows, Integers, Floats, Floats]]:
        """Pieces of the rows, and patterns × steps: answers, standings, and predicted answers."""
        return list(self._predict(self.rows.thinned(_MOST_ANSWERS / self.layout.steps)))

    def _predict(self, rows: Rows) -> Iterator[tuple[Rows, Integers, Floats, Floats]]:
        starts, progress = self.layout.cell_starts, self.layout.cell_progress()[:, None]
        for piece in rows.pieces(self.layout.steps):
            parts = []
            for beliefs in cell_beliefs(self.network, piece.patterns):
                rest = beliefs.without_own_answer(starts)
                parts.append(
                    np.add.reduceat([rest * progress, rest * beliefs.chances], starts[:-1], 1)
                )
            standing, predicted = np.concatenate(parts, axis=2).swapaxes(1, 2).astype(np.float32)
            yield piece, piece.patterns.answers(), standing, predicted
