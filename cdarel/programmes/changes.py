"""What joint shares say of a population's change, and of each examinee's."""

from typing import NamedTuple

import numpy as np

from cdarel.engine.patterns import Patterns
from cdarel.programmes.joint import Joint, indicators, transition_tables
from cdarel.reliability.formulas.agreement import kappa
from cdarel.reliability.formulas.indices import Values, entropy, information, squared_biserial
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats, Integers

# Probabilities that agree to so many places are tied, and the lower levels win.
_PLACES = 9
_NO_VARIANCE = 1e-9


class Diagnoses(NamedTuple):
    """By examinee and attribute."""

    probabilities: Floats  # × the level before × the level after
    before: Integers  # the likeliest transition's levels
    after: Integers
    certainty: Floats  # by examinee: the probability that every attribute's is right
    gain_squares: Floats  # by examinee: the expected square of the gain over all attributes

    @property
    def gains(self) -> Floats:
        """Expected: by attribute, then over all of them."""
        return with_total((self.probabilities * _rises(self.probabilities)).sum(axis=(2, 3)))


def diagnose(joint: Joint, patterns: list[Patterns]) -> Diagnoses:
    space, shares, parts = joint.space, joint.shares, []
    has, totals = indicators(space), np.bitwise_count(space.profiles).astype(float)
    for _, u, v, _ in joint.pieces(patterns):
        ahead = u @ shares
        v = v / (np.vecdot(ahead, v)[:, None] + 1e-300)
        found = np.zeros((len(u), len(has), has.shape[2], has.shape[2]))
        for k, top in enumerate(space.levels):
            for level in range(1, top + 1):
                own = has[k, :, level] > 0
                found[:, k, level] = (u[:, own] @ shares[own] * v) @ has[k]
            found[:, k, 0] = np.maximum((ahead * v) @ has[k] - found[:, k].sum(axis=1), 0)
        best = found.reshape(len(u), len(has), -1).round(_PLACES).argmax(axis=2)
        levels = np.array(np.divmod(best, has.shape[2]))
        masks = space.masks(levels)
        first, second = places = space.profiles.searchsorted(masks) % len(space.profiles)
        rows, possible = np.arange(len(u)), (space.profiles[places] == masks).all(axis=0)
        certainty = u[rows, first] * shares[first, second] * v[rows, second] * possible
        squares = np.vecdot(u @ (shares * (totals - totals[:, None]) ** 2), v)
        parts.append((found, *levels, certainty, squares))
    return Diagnoses(*map(np.concatenate, zip(*parts, strict=True)))


def with_total(by_attribute: Floats) -> Floats:
    return np.concatenate([by_attribute, by_attribute.sum(axis=-1, keepdims=True)], axis=-1)


def _rises(tables: Floats) -> Floats:
    levels = np.arange(tables.shape[-1])
    return levels - levels[:, None]


def population_values(joint: Joint) -> Values:
    """For the whole profile, the rates are sums over the attributes."""
    space, values = joint.space, Values({}, {})
    tables = transition_tables(space, joint.shares)
    levels, rises, before = np.arange(tables.shape[1]), _rises(tables), tables.sum(axis=2)
    for name, shares in (("before", before), ("after", tables.sum(axis=1))):
        values.put(name, with_total(shares @ levels))
    values.put("gain", with_total((tables * rises).sum(axis=(1, 2))))
    below_top = 1 - before[np.arange(len(before)), space.levels]
    values.attribute.update(
        learning=ratio((tables * (rises > 0)).sum(axis=(1, 2)), below_top.round(7)),
        forgetting=ratio((tables * (rises < 0)).sum(axis=(1, 2)), (1 - before[:, 0]).round(7)),
    )
    for first, second in np.ndindex(tables.shape[1:]):
        exists = np.array(space.levels) >= max(first, second)
        values.attribute[f"{first}{second}"] = np.where(exists, tables[:, first, second], np.nan)
    return values


def plain_values(found: Diagnoses, weights: Floats) -> Values:
    """The reliability of the transitions, if the model and its estimates are true."""
    count, attributes, levels, _ = found.probabilities.shape
    chances, weights = found.probabilities.reshape(count, attributes, -1), weights / weights.sum()

    def mean(values: Floats) -> Floats:
        return np.tensordot(weights, values, 1)

    decided = np.eye(levels**2)[found.before * levels + found.after] * weights[:, None, None]
    tables = chances.transpose(1, 2, 0) @ decided.swapaxes(0, 1)
    values, shares = Values({}, {}), mean(chances)
    values.put("accuracy", np.append(tables.trace(axis1=1, axis2=2), mean(found.certainty)))
    values.attribute["kappa"] = kappa(tables)
    for name, each in (
        ("squared_biserial", squared_biserial(shares, mean(chances**2))),
        ("information", information(shares, mean(entropy(chances)))),
    ):
        known, each = np.isfinite(each), np.nan_to_num(each)
        values.attribute[name] = ratio(each.sum(axis=1), known.sum(axis=1))
        values.attribute[f"{name}_weighted"] = ratio(
            np.vecdot(each, shares), np.vecdot(known, shares)
        )
    gains = found.gains
    squares = np.append(shares @ _rises(found.probabilities).ravel() ** 2, mean(found.gain_squares))
    variance = squares - mean(gains) ** 2
    explained = mean(gains**2) - mean(gains) ** 2
    values.put("gain_reliability", ratio(explained, variance * (variance > _NO_VARIANCE)))
    return values
