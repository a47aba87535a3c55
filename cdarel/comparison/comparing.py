"""The public way to compare fits, and its result."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from cdarel.cdm.result import Fit
from cdarel.comparison.bootstrap import MOST_ANSWERS, null_statistics
from cdarel.comparison.matching import AnyFit, data_of, matching_order, order_by_name
from cdarel.comparison.nesting import Entry, nesting
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, check_count, check_flag, listed
from cdarel.support.parallel import job_count
from cdarel.support.typing import Floats

MOST_REPLICATES = 100_000
# Statistics this close are equal, given how near to its maximum EM stops.
_SLACK = 0.01
_TEST_COLUMNS = {"statistic": float, "df": int, "p": float, "method": object, "note": object}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayable):
    """The result of `cdarel.compare`.

    Attributes:
        models: by model: loglik, parameters, aic, bic, delta_aic and delta_bic.
        tests: by smaller and larger model: statistic, df, p, method and note.
        notices: what a reader should know.

    Example:
        >>> import cdarel
        >>> fits = [cdarel.fit(*cdarel.datasets.ecpe(), model) for model in ("dina", "dino")]
        >>> cdarel.compare(*fits).tests.empty
        True
    """

    models: pd.DataFrame
    tests: pd.DataFrame
    notices: list[str]

    def blocks(self, full: bool) -> list[Block]:
        best = {name: self.models[name.lower()].idxmin() for name in ("AIC", "BIC")}
        blocks: list[Block] = [
            self.models,
            f"Lowest AIC: {best['AIC']}. Lowest BIC: {best['BIC']}.",
        ]
        if self.tests.empty:
            return [*blocks, "No likelihood-ratio test applies.", *self.notices]
        notes = [
            f"{smaller} in {larger}: {test['note']}."
            for (smaller, larger), test in self.tests.iterrows()
            if test["note"] and (full or test["method"] == "none")
        ]
        return [*blocks, self.tests.drop(columns="note"), *notes, *self.notices]


def compare(
    *fits: AnyFit | Mapping[str, AnyFit],
    replicates: int = 199,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """AIC and BIC of fits to the same answers, and likelihood-ratio tests of the nested pairs.

    Args:
        *fits: results of `cdarel.fit` or `cdarel.irt.fit`, or one mapping from names to them.
        replicates: for each test that needs the parametric bootstrap; 0 leaves those out.
        seed: for the bootstrap.
        jobs: threads, by default one per core. Their number changes no result.
        progress: show it on standard error, once the bootstrap has taken a second.

    Returns:
        The tables `models` and `tests`, and `notices`.

    Example:
        >>> import cdarel
        >>> fits = [cdarel.fit(*cdarel.datasets.ecpe(), model) for model in ("dina", "gdina")]
        >>> cdarel.compare(*fits, replicates=0).models["aic"].idxmin()
        'G-DINA'
    """
    simulate = partial(
        null_statistics,
        replicates=check_count("replicates", replicates, 0, MOST_REPLICATES),
        seed=check_count("seed", seed),
        jobs=job_count(jobs),
        progress=check_flag("progress", progress),
    )
    entries = _entries(_named(fits))
    weighted = data_of(entries[0].fit).sample.weights_differ
    tests, notices = {}, []
    for first, second in itertools.combinations(entries, 2):
        forward, backward = nesting(first, second), nesting(second, first)
        if forward is not None and backward is not None:
            notices.append(f"{first.name} and {second.name} allow the same distributions.")
            continue
        for smaller, larger, reason in ((first, second, forward), (second, first, backward)):
            if reason is not None:
                test = _test(smaller, larger, reason, weighted, simulate if replicates else None)
                tests[smaller.name, larger.name] = test
    if weighted:
        notices.append("Under sampling weights AIC and BIC favour the larger model too often.")
    if priors := [entry.name for entry in entries if _has_prior(entry.fit)]:
        notices.append(
            f"A prior keeps {listed(priors)} short of the maximum likelihood, so AIC and BIC are "
            "somewhat too high there. Fit with prior=None for exact ones."
        )
    notices += [f"{name}: {notice}" for name, fit, _ in entries for notice in fit.search_notices()]
    index = pd.MultiIndex.from_tuples(list(tests), names=["smaller", "larger"])
    table = pd.DataFrame(list(tests.values()), index, list(_TEST_COLUMNS)).astype(_TEST_COLUMNS)
    return Comparison(_criteria(entries), table, notices)


def _named(fits: tuple[Any, ...]) -> list[tuple[str, AnyFit]]:
    given = fits[0] if len(fits) == 1 and isinstance(fits[0], Mapping | list | tuple) else fits
    values = list(given.values() if isinstance(given, Mapping) else given)
    for value in values:
        if not isinstance(value, AnyFit):
            raise CdarelError(
                f"Cannot compare a {type(value).__name__}. Pass results of cdarel.fit or "
                "cdarel.irt.fit, or one dict from names to them."
            )
    if len(values) < 2:
        raise CdarelError(f"A comparison needs at least two fits, not {len(values)}.")
    names = list(map(str, given)) if isinstance(given, Mapping) else [fit.title for fit in values]
    return [
        (f"{name} #{place + 1}" if names.count(name) > 1 else name, fit)
        for place, (name, fit) in enumerate(zip(names, values, strict=True))
    ]


def _entries(named: list[tuple[str, AnyFit]]) -> list[Entry]:
    reference = Entry(*named[0], order_by_name(named[0][1]))
    entries = [reference]
    for name, fit in named[1:]:
        order = matching_order(fit, reference.fit)
        if order is None:
            sizes = {
                f"{each.n_examinees:,} examinees × {each.n_items:,} items": None
                for each in (reference.fit, fit)
            }
            how = " against ".join(sizes) if len(sizes) > 1 else "other answers or other weights"
            raise CdarelError(
                f"{reference.name} and {name} were fitted to different data ({how}), so their "
                "likelihoods cannot be compared. Fit both to the same responses and weights."
            )
        entries.append(Entry(name, fit, order))
    return entries


def _criteria(entries: list[Entry]) -> pd.DataFrame:
    table = pd.DataFrame(
        [(fit.loglik, fit.n_parameters, fit.aic, fit.bic) for _, fit, _ in entries],
        pd.Index([entry.name for entry in entries], name="model"),
        ["loglik", "parameters", "aic", "bic"],
    )
    criteria = table[["aic", "bic"]]
    return table.join((criteria - criteria.min()).add_prefix("delta_"))


def _has_prior(fit: AnyFit) -> bool:
    return bool(fit.calibration.settings.prior if isinstance(fit, Fit) else fit.prior)


def _test(
    smaller: Entry,
    larger: Entry,
    reason: str,
    weighted: bool,
    simulate: Callable[[Entry, Entry], Floats] | None,
) -> tuple[float, int, float, str, str]:
    small, large = smaller.fit, larger.fit
    statistic, df = 2 * (large.loglik - small.loglik), large.n_parameters - small.n_parameters
    prior = _has_prior(small) or _has_prior(large)

    def refused(why: str) -> tuple[float, int, float, str, str]:
        return statistic, df, math.nan, "none", why

    if weighted:
        return refused("a likelihood-ratio test is not valid under sampling weights")
    if statistic < -_SLACK and not prior:
        return refused("the larger model fits worse, so it missed its maximum; use more starts")
    if prior:
        reason = reason or "chi-squared is not valid under a prior"
    else:
        statistic = max(statistic, 0.0)
    if not reason and df > 0:
        return statistic, df, float(chdtrc(df, statistic)), "chi-squared", ""
    reason = reason or "the larger model has no more parameters"
    if simulate is None:
        return refused(f"{reason}; pass replicates for a bootstrap test")
    if small.n_examinees * small.n_items > MOST_ANSWERS:
        return refused(f"{reason}, and there are too many answers to simulate; use BIC")
    null = simulate(smaller, larger)
    p = (1 + np.count_nonzero(null >= statistic - _SLACK)) / (1 + len(null))
    return statistic, df, float(p), "bootstrap", reason
