"""Replicate weights, as surveys such as TIMSS and PISA supply them in place of their design."""

import re
from numbers import Real
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from cdarel.engine.sample import Sample
from cdarel.inputs import Responses, read_weights
from cdarel.inputs.rows import aligned
from cdarel.support.errors import CdarelError, check_choice, check_count
from cdarel.support.typing import Floats

LEAST_REPLICATES, MOST_REPLICATES = 4, 1000
# Adjustments for non-response move the weights a little off their scheme's own factors.
_SLACK = 0.15


class SurveyOptions(TypedDict, total=False):
    jackknife: Any  # the zone and the half of it, such as ("JKZONE", "JKREP")
    replicate_weights: Any  # the columns' common beginning, their names, or a table of them
    fay: float | None  # Fay's factor, or 0 for plain BRR; by default read off the weights


class ReplicateWeights(NamedTuple):
    """An estimate's variance is `scale` × the sum of its squared changes over the replicates."""

    factors: Floats  # replicates × rows of the sample: on each sampling weight
    scale: float
    freedom: int
    title: str


def read_replicates(
    responses: Responses, sample: Sample, options: SurveyOptions
) -> ReplicateWeights | None:
    for name in options.keys() - SurveyOptions.__annotations__.keys():
        check_choice("option", name, SurveyOptions.__annotations__)
    zones, columns, fay = (options.get(name) for name in SurveyOptions.__annotations__)
    if zones is not None and columns is not None:
        raise CdarelError("Give either the jackknife's zones or replicate weights, not both.")
    if columns is not None:
        return _from_columns(responses, sample, columns, fay)
    if fay is not None:
        raise CdarelError("Fay's factor applies to replicate weights, and none are given.")
    return None if zones is None else _from_zones(responses, sample, zones)


def _from_zones(responses: Responses, sample: Sample, pair: Any) -> ReplicateWeights:
    """Each half of a zone in turn is doubled and the other dropped, as TIMSS has since 2015."""
    if not isinstance(pair, list | tuple) or len(pair) != 2:
        raise CdarelError(
            "jackknife takes two columns, the zone and the half of it, such as JKZONE and JKREP."
        )
    (zone, zones), (half, halves) = (
        pd.factorize(responses.labels(spec, f"jackknife {what}")[sample.rows], sort=True)
        for spec, what in zip(pair, ("zone", "half"), strict=True)
    )
    if len(halves) != 2:
        raise CdarelError(
            f"The jackknife's second column has {len(halves):,} different values; it needs 2, for "
            "the halves of a zone. Give the zone first, as in JKZONE and JKREP."
        )
    check_count("The number of jackknife zones", len(zones), LEAST_REPLICATES, MOST_REPLICATES)
    factors, rows = np.ones((2 * len(zones), len(zone)), np.int8), np.arange(len(zone))
    factors[2 * zone + half, rows], factors[2 * zone + 1 - half, rows] = 2, 0
    return ReplicateWeights(factors, 0.5, len(zones), f"a jackknife of {len(zones)} paired zones")


def _from_columns(responses: Responses, sample: Sample, spec: Any, fay: Any) -> ReplicateWeights:
    if responses.weights is None:
        raise CdarelError(
            "Replicate weights need the full weights too. Read the responses with weights, such "
            "as W_FSTUWT."
        )
    columns, rows = _columns(responses, spec), len(responses.weights)
    count = check_count(
        "The number of replicate weights", len(columns), LEAST_REPLICATES, MOST_REPLICATES
    )
    full = responses.weights[sample.rows]
    factors = np.empty((count, len(full)), np.float32)
    for own, column in zip(factors, columns, strict=True):
        own[:] = read_weights(column, rows, "replicate weights")[sample.rows] / full
    # Under every scheme, the variance that it finds in one examinee's weight is its square.
    spread = float(np.median(sum((own - 1) ** 2 for own in factors)))
    if abs(np.median(factors.mean(axis=0)) - 1) > _SLACK or spread < _SLACK:
        raise CdarelError(
            "The replicate weights do not vary around the full weights. Check that both come from "
            "one survey file, and that they are weights, not factors to multiply by."
        )
    scale, scheme = _scheme(count, spread, fay)
    # Each zone of a two-sided jackknife gives two replicates, which mirror each other.
    freedom = count // 2 if scale == 0.5 else count - 1
    return ReplicateWeights(factors, scale, freedom, f"{count} replicate weights ({scheme})")


def _scheme(count: int, spread: float, fay: Any) -> tuple[float, str]:
    if fay is not None and not (isinstance(fay, Real) and fay < 1 and not fay < 0):
        raise CdarelError(f"fay must be at least 0 and below 1, such as 0.5, not {fay!r}.")
    schemes = {
        f"BRR with Fay's factor {k:g}" if k else "BRR": count * (1 - k) ** 2
        for k in ((0, 0.3, 0.5) if fay is None else [float(fay)])
    }
    if fay is None:
        schemes |= {"paired jackknife": 1, "two-sided jackknife": 2}
        schemes["delete-one jackknife"] = count / (count - 1)
    name = min(schemes, key=lambda name: abs(schemes[name] / spread - 1))
    if abs(schemes[name] / spread - 1) <= _SLACK:
        return 1 / schemes[name], name
    if fay is not None:
        raise CdarelError(
            f"The replicate weights do not vary as Fay's factor {fay:g} would make them. Leave fay "
            "out, and their scheme is read off the weights."
        )
    return 1 / spread, f"scale {1 / spread:.3g}, from their spread"


def _columns(responses: Responses, spec: Any) -> list[Any]:
    extra = pd.DataFrame() if responses.extra is None else responses.extra
    if isinstance(spec, str):
        numbered = re.compile(re.escape(spec) + r"[_.]?\d+", re.IGNORECASE)
        if found := [column for name, column in extra.items() if numbered.fullmatch(str(name))]:
            return found
        raise CdarelError(
            f"The responses have no columns {spec}1, {spec}2 and so on. Give what the replicate "
            "weights' names begin with, such as W_FSTURWT."
        )
    if isinstance(spec, pd.DataFrame):
        return [aligned(own, responses.indexes, "replicate weights") for _, own in spec.items()]
    if isinstance(spec, np.ndarray) and spec.ndim == 2:
        return list(spec.T)
    if pd.api.types.is_list_like(spec) and all(isinstance(name, str) for name in spec):
        what = "column among the replicate weights"
        return [extra[check_choice(what, name, list(extra))] for name in spec]
    raise CdarelError(
        "replicate_weights must be what the columns' names begin with, a list of their names, or "
        f"a table of examinees × replicates, not {type(spec).__name__}."
    )
