"""Every index that needs no refit, as a formula in the moments. NaN marks an undefined index."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cdarel.engine.normal import tetrachoric
from cdarel.reliability.formulas import moment_kernels as kernels
from cdarel.reliability.formulas.agreement import kappa, within
from cdarel.reliability.formulas.moments import Moments
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats

# A rate this close to 0 or 1, or a variance this small, is one of a constant.
_CONSTANT = 1e-7
_NO_VARIANCE = 1e-12


class Values(NamedTuple):
    """Indices by name. Attribute values have a last axis over attributes; pattern values do not."""

    attribute: dict[str, Floats]
    pattern: dict[str, Floats]

    def put(self, name: str, values: Floats) -> None:
        """Set an index from an array over the attributes, then the pattern."""
        self.attribute[name], self.pattern[name] = values[..., :-1], values[..., -1]

    def update(self, other: "Values") -> None:
        self.attribute.update(other.attribute)
        self.pattern.update(other.pattern)

    def map(self, function: Callable[[Floats], Floats]) -> "Values":
        return Values(*({name: function(v) for name, v in level.items()} for level in self))

    @staticmethod
    def stack(refits: list["Values"]) -> "Values":
        levels = zip(*refits, strict=True)
        return Values(*({n: np.array([r[n] for r in level]) for n in level[0]} for level in levels))


def varying(rate: Floats) -> Floats:
    """The rate, or NaN if it is that of a constant."""
    return np.where((rate > _CONSTANT) & (rate < 1 - _CONSTANT), rate, np.nan)


def consistency(rate: Floats, square: Floats) -> Floats:
    return agreement(square, rate, rate)


def mastery_tetrachoric(rate: Floats, square: Floats) -> Floats:
    return tetrachoric(square, varying(rate), rate)


def squared_biserial(rate: Floats, square: Floats) -> Floats:
    return np.clip((square - rate**2) / (varying(rate) * (1 - rate)), 0, 1)


def entropy(p: Floats) -> Floats:
    return -p * np.log(np.maximum(p, 1e-300)) - (1 - p) * np.log(np.maximum(1 - p, 1e-300))


def information(rate: Floats, mean_entropy: Floats) -> Floats:
    return -np.expm1(-2 * np.maximum(entropy(varying(rate)) - mean_entropy, 0))


def pooled_correlation(same_profile: Floats, profiles: int) -> Floats:
    """PRC, from the chance that two draws give the same profile."""
    return (same_profile - 1 / profiles) / (1 - 1 / profiles)


def agreement(both: Floats, first: Floats, second: Floats) -> Floats:
    return np.minimum(1 - first - second + 2 * both, 1)


def table_statistics(name: str, both: Floats, first: Floats, second: Floats) -> dict[str, Floats]:
    """Of a 2 × 2 table with P(1, 1) and rates of 1; the second variable predicts the first."""
    neither, rate = 1 - first - second + both, varying(first)
    by_chance, commoner = agreement(rate * second, rate, second), np.maximum(rate, 1 - rate)
    positive = both / np.where(first > _CONSTANT, first, np.nan)
    negative = neither / np.where(first < 1 - _CONSTANT, 1 - first, np.nan)
    best_guess = np.maximum(both, second - both) + np.maximum(neither, first - both)
    return {
        f"{name}_kappa": (both + neither - by_chance) / (1 - by_chance),
        f"{name}_youden": positive + negative - 1,
        f"{name}_lambda": (best_guess - commoner) / (1 - commoner),
        f"{name}_tetrachoric": tetrachoric(both, rate, varying(second)),
        f"{name}_tpr": positive,
        f"{name}_tnr": negative,
    }


def headline(moments: Moments) -> Floats:
    """(accuracy, retest) × (the attributes, then the pattern)."""
    rate, _, _, _, decided, hits, both, _ = np.moveaxis(moments.attribute, -2, 0)
    by_attribute = np.stack([agreement(hits, rate, decided), agreement(both, decided, decided)], -2)
    if moments.levels.size:
        by_attribute = within(moments.levels).swapaxes(-2, -1)
    of_pattern = moments.pattern[..., [kernels.ACCURACY, kernels.RETEST], None]
    return np.concatenate([by_attribute, np.minimum(of_pattern, 1)], axis=-1)


def all_indices(moments: Moments, profiles: int) -> Values:
    """The bootstrap indices are given at their limits."""
    rate, square, mean_entropy, parallel, decided, hits, both, undetermined = np.moveaxis(
        moments.attribute, -2, 0
    )
    accuracy, retest = np.moveaxis(headline(moments), -2, 0)
    same_profile, variance, p = (
        moments.pattern[..., kernels.CONSISTENCY],
        square - rate**2,
        varying(rate),
    )
    attribute = {
        "accuracy": accuracy[..., :-1],
        "retest": retest[..., :-1],
        "undetermined": undetermined,
    }
    if moments.levels.size:
        kappas, shares = kappa(moments.levels), moments.levels[..., 0, :, :].sum(axis=-1)
        attribute |= {
            "accuracy_kappa": kappas[..., 0],
            "retest_kappa": kappas[..., 1],
            "mean_level": shares @ np.arange(shares.shape[-1]),
        }
    else:
        attribute |= {
            "tetrachoric": mastery_tetrachoric(rate, square),
            "consistency": consistency(rate, square),
            "arc": np.sqrt(squared_biserial(rate, square)),
            "arm": consistency(rate, square),
            "squared_biserial": squared_biserial(rate, square),
            "parallel_forms": ratio(parallel - p**2, variance * (variance > _NO_VARIANCE)),
            "information": information(rate, mean_entropy),
            **table_statistics("accuracy", hits, rate, decided),
            **table_statistics("retest", both, decided, decided),
            "mastery_rate": rate,
        }
    pattern = {
        "accuracy": accuracy[..., -1],
        "retest": retest[..., -1],
        "undetermined": moments.pattern[..., kernels.TIED],
        "consistency": same_profile,
        "prc": pooled_correlation(same_profile, profiles),
        "prm": same_profile,
    }
    return Values(attribute, pattern)


def why_undefined(moments: Moments, attribute: int) -> str:
    if moments.levels.size:
        return "everyone has the same level"
    rate, decided = moments.attribute[[kernels.RATE, kernels.DECIDED], attribute]
    if np.isnan(varying(rate)):
        return f"{'everyone' if rate > 0.5 else 'nobody'} has the attribute, so nothing varies"
    if np.isnan(varying(decided)):
        return f"{'everyone' if decided > 0.5 else 'nobody'} is classified as a master"
    return "everyone has the same mastery probability"
