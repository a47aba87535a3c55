"""Summaries of a profile, such as a level, the number of attributes mastered, or a band."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdarel.cdm.profiles import ProfileSpace
from cdarel.support.errors import CdarelError, check_count
from cdarel.support.typing import Floats, Integers

MOST_VALUES = 100
MOST_SUMMARIES = 100
_EVERY_BIT = 2**63 - 1


class Summary(NamedTuple):
    name: str
    values: tuple[Any, ...]  # what it can be, in order
    of: Callable[[Integers], Integers]  # from masks to places among the values

    @property
    def scale(self) -> Floats:
        """Numbers are as far apart as they say, and labels one step."""
        numbers = all(isinstance(value, Real) for value in self.values)
        return np.array(self.values if numbers else range(len(self.values)), float)


class Unlisted(NamedTuple):
    """A user's summary whose values are known only once there are profiles to call it on."""

    name: str
    space: ProfileSpace
    function: Callable[[pd.Series], Any]

    def on(self, masks: Integers) -> Summary:
        ends = np.array([0, 2**self.space.width - 1])
        seen = replace(self.space, profiles=np.union1d(masks, ends))
        return _tabulated(seen, self.name, self.function)


def read_summaries(
    space: ProfileSpace, bands: Any, functions: Any
) -> tuple[Summary | Unlisted, ...]:
    """Each attribute's level if there are levels, their total, and what the user adds."""
    summaries: list[Summary | Unlisted] = [*level_summaries(space)] if space.has_levels else []
    if len(space.attributes) > 1:
        name = "sum of levels" if space.has_levels else "attributes mastered"
        summaries.append(Summary(name, tuple(range(space.width + 1)), partial(_count, _EVERY_BIT)))
    if bands is not None:
        summaries.append(_bands(space, bands))
    functions = {} if functions is None else functions
    if not isinstance(functions, Mapping) or not all(map(callable, functions.values())):
        raise CdarelError('Give summaries by name, as in {"passes": lambda p: p.sum() >= 2}.')
    check_count("The number of summaries", len(functions), 0, MOST_SUMMARIES)
    for name, function in functions.items():
        if any(summary.name == str(name) for summary in summaries):
            raise CdarelError(f"There is a summary called {name!r} already. Choose another name.")
        if space.is_listed:
            summaries.append(_tabulated(space, str(name), function))
        else:
            summaries.append(Unlisted(str(name), space, function))
    return tuple(summaries)


def level_summaries(space: ProfileSpace, padded: bool = False) -> list[Summary]:
    """One for each attribute. If `padded`, all run up to the highest level of any."""
    tops = [max(space.levels)] * len(space.levels) if padded else space.levels
    return [
        Summary(name, tuple(range(top + 1)), partial(_count, mask))
        for name, top, mask in zip(space.attributes, tops, space.attribute_masks, strict=True)
    ]


def _count(bits: int, masks: Integers) -> Integers:
    return np.bitwise_count(masks & bits).astype(np.int64)


def _bands(space: ProfileSpace, bands: Any) -> Summary:
    given = bands if pd.api.types.is_list_like(bands) else [bands]
    cuts = [check_count("The start of a band", cut, 1, space.width) for cut in given]
    if not cuts or cuts != sorted(set(cuts)):
        raise CdarelError(
            f"bands must be rising numbers of attributes, such as [2, 4], not {cuts}."
        )
    labels = tuple(
        str(low) if high == low + 1 else f"{low} to {high - 1}"
        for low, high in pairwise([0, *cuts, space.width + 1])
    )
    return Summary("band", labels, partial(_band, np.array(cuts)))


def _band(cuts: Integers, masks: Integers) -> Integers:
    return cuts.searchsorted(np.bitwise_count(masks), side="right")


def _tabulated(space: ProfileSpace, name: str, function: Callable[[pd.Series], Any]) -> Summary:
    """Called once for each permitted profile. Labels are ordered by their profiles' mean total."""
    index = pd.Index(space.attributes, name="attribute")
    results = [function(pd.Series(row, index)) for row in space.values(space.profiles)]
    results = [each.item() if isinstance(each, np.generic) else each for each in results]
    kind = str if isinstance(results[0], str) else Real
    for label, result in zip(space.labels(space.profiles), results, strict=True):
        if not isinstance(result, kind) or (isinstance(result, Real) and not math.isfinite(result)):
            raise CdarelError(
                f"The summary {name!r} gave {result!r} for the profile {label}. It must give "
                "every profile a number or a truth value, or every profile a label."
            )
    values, places = np.unique(results, return_inverse=True)
    if not 2 <= len(values) <= MOST_VALUES:
        raise CdarelError(
            f"The summary {name!r} must take 2 to {MOST_VALUES} values, not {len(values)}."
        )
    if kind is str:
        totals = np.bincount(places, np.bitwise_count(space.profiles)) / np.bincount(places)
        order = totals.argsort(kind="stable")
        values, places = values[order], order.argsort()[places]
    return Summary(name, tuple(values.tolist()), partial(_look_up, name, space.profiles, places))


def _look_up(name: str, profiles: Integers, places: Integers, masks: Integers) -> Integers:
    found = profiles.searchsorted(masks) % len(profiles)
    if (profiles[found] != masks).any():
        raise CdarelError(
            f"These thresholds give profiles that the hierarchy forbids, so the summary {name!r} "
            "has no value for them. Give no attribute a lower threshold than its prerequisites."
        )
    return places[found]
