"""The normal ogive with one common slope, estimated without iteration."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.engine.normal import tetrachoric
from cdarel.engine.sample import take_sample
from cdarel.inputs import ReadOptions, read_responses
from cdarel.irt.classical import Pairs, count_pairs, item_index
from cdarel.support.arithmetic import ratio
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, listed


@dataclass(frozen=True, eq=False, repr=False)
class OgiveFit(Displayable):
    """P(correct) = Φ(θ − difficulty), where θ is normal with mean 0 and SD `ability_sd`."""

    correlation: float  # the mean tetrachoric correlation of the item pairs
    ability_sd: float
    items: pd.DataFrame  # proportion (correct), difficulty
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

    The arguments are those of `cdarel.irt.fit`.
    """
    data = read_responses(responses, weights=weights, frequencies=frequencies, **options)
    pairs = count_pairs(take_sample(data.values, data.weights, data.frequencies).pack()[0])
    correlation = _mean_correlation(pairs)
    stretch = 1 / math.sqrt(1 - max(correlation, 0))
    rates = ratio(pairs.first_right.diagonal(), pairs.answered.diagonal())
    difficulty = [-NormalDist().inv_cdf(p) * stretch if 0 < p < 1 else math.nan for p in rates]
    items = pd.DataFrame({"proportion": rates, "difficulty": difficulty}, item_index(data.items))
    notices = []
    if correlation <= 0:
        notices.append("The items do not correlate positively, so the ability SD is 0.")
    if absent := listed(items.index[items.difficulty.isna()]):
        notices.append(f"No difficulty for {absent}, for want of both right and wrong answers.")
    return OgiveFit(correlation, math.sqrt(stretch**2 - 1), items, notices)


def _mean_correlation(pairs: Pairs) -> float:
    """Each pair counts by the number of examinees who answered both of its items."""
    varied = (pairs.first_right > 0) & (pairs.first_right < pairs.answered)
    chosen = np.triu(varied & varied.T, 1)
    if not chosen.any():
        raise CdarelError(
            "No two items have both right and wrong answers from the same examinees, so there is "
            "no correlation to estimate. Add items or examinees."
        )
    count, first, both = (counts[chosen] for counts in pairs)
    second = pairs.first_right.T[chosen]
    # An empty cell would force a correlation of ±1. Move half an examinee in, keeping the margins.
    least, most = np.maximum(first + second - count, 0), np.minimum(first, second)
    margin = np.minimum(0.5, (most - least) / 2)
    both = both.clip(least + margin, most - margin)
    return float(np.average(tetrachoric(both / count, first / count, second / count), None, count))
