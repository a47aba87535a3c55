"""The normal ogive with one common slope, estimated without iteration."""

import math
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.classical.pairs import count_pairs
from cdarel.engine.normal import tetrachoric
from cdarel.engine.sample import take_sample
from cdarel.inputs import ReadOptions
from cdarel.irt.reading import read_answers
from cdarel.irt.tallies import item_index
from cdarel.support.arithmetic import ratio
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Floats


@dataclass(frozen=True, eq=False, repr=False)
class OgiveFit(Displayable):
    """P(correct) = Φ(θ − difficulty), where θ is normal with mean 0 and SD `ability_sd`.

    Attributes:
        correlation: the mean tetrachoric correlation of the item pairs.
        ability_sd: the standard deviation of θ.
        items: by item, the `proportion` correct and the `difficulty`.
        notices: what a reader should know.

    Example:
        >>> import cdarel
        >>> list(cdarel.irt.normal_ogive(cdarel.datasets.ecpe().responses).items)
        ['proportion', 'difficulty']
    """

    correlation: float
    ability_sd: float
    items: pd.DataFrame
    notices: list[str]

    def blocks(self, full: bool) -> list[Block]:
        headline = (
            f"Normal ogive in closed form: {len(self.items):,} items, mean tetrachoric "
            f"correlation {self.correlation:.3f}, ability SD {self.ability_sd:.3f}"
        )
        return [headline, *[self.items] * full, *self.notices]


def normal_ogive(
    responses: Any, *, weights: Any = None, frequencies: Any = None, **options: Unpack[ReadOptions]
) -> OgiveFit:
    """Solve ρ = σ² / (1 + σ²) for σ; an item's difficulty is then −Φ⁻¹(P) √(1 + σ²).

    Args:
        responses: a DataFrame, an array (NaN is missing) or a path.
        weights: sampling weights, whose scale does not matter. A column name, Series or array.
        frequencies: how many examinees each row stands for.
        **options: how to read the responses, such as `id=`, `missing=` and `key=`.

    Returns:
        The mean correlation ρ, σ and the difficulties.

    Example:
        >>> import cdarel
        >>> round(cdarel.irt.normal_ogive(cdarel.datasets.ecpe().responses).correlation, 2)
        0.2
    """
    from scipy.special import ndtri  # slow to import, and `fit` shares this package

    data = read_answers(responses, weights=weights, frequencies=frequencies, **options)
    pairs = count_pairs(take_sample(data.values, data.weights, data.frequencies).pack()[0])
    correlation = _mean_correlation(pairs)
    stretch = 1 / math.sqrt(1 - max(correlation, 0))
    rates = ratio(pairs[1, 1].diagonal(), (pairs[0, 0] + pairs[1, 1]).diagonal())
    difficulty = np.where((rates > 0) & (rates < 1), -ndtri(rates) * stretch, np.nan)
    items = pd.DataFrame({"proportion": rates, "difficulty": difficulty}, item_index(data.items))
    notices = []
    if correlation <= 0:
        notices.append("The items do not correlate positively, so the ability SD is 0.")
    if absent := listed(items.index[items.difficulty.isna()]):
        notices.append(f"No difficulty for {absent}, for want of both right and wrong answers.")
    return OgiveFit(correlation, math.sqrt(stretch**2 - 1), items, [*notices, *data.notes])


def _mean_correlation(pairs: Floats) -> float:
    """Each pair counts by the number of examinees who answered both of its items."""
    varied = (pairs.sum(axis=1) > 0).all(axis=0)
    chosen = np.triu(varied & varied.T, 1)
    if not chosen.any():
        raise CdarelError(
            "No two items have both right and wrong answers from the same examinees, so there is "
            "no correlation to estimate. Add items or examinees."
        )
    tables = pairs[:, :, chosen]
    count, both = tables.sum(axis=(0, 1)), tables[1, 1]
    first, second = both + tables[1, 0], both + tables[0, 1]
    # An empty cell would force a correlation of ±1. Move half an examinee in, keeping the margins.
    least, most = np.maximum(first + second - count, 0), np.minimum(first, second)
    margin = np.minimum(0.5, (most - least) / 2)
    both = both.clip(least + margin, most - margin)
    return float(np.average(tetrachoric(both / count, first / count, second / count), None, count))
