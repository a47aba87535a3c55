"""The indices on plain arrays, so that posteriors from any program can be assessed.

`mastery` is examinees × attributes and `posterior` is examinees × profiles. An attribute index
comes back as an array, or as a Series for a DataFrame. NaN marks an index that is undefined
because an attribute does not vary, and a warning says so.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import read_rule
from cdarel.reliability.array_inputs import (
    read_decisions,
    read_mastery,
    read_posterior,
    read_profiles,
)
from cdarel.reliability.formulas import indices as formulas
from cdarel.reliability.formulas.catalogue import in_order
from cdarel.reliability.formulas.draws import (
    DEFAULT_DRAWS,
    attribute_draws,
    check_draws,
    needs_draws,
    profile_draws,
)
from cdarel.reliability.formulas.moments import Moments, tally
from cdarel.reliability.formulas.posteriors import posteriors_of_array
from cdarel.support.errors import CdarelError, CdarelWarning, check_choice, check_count, listed
from cdarel.support.typing import Floats


def tetrachoric(mastery: Any, weights: Any = None) -> Any:
    """Templin and Bradshaw's (2013) attribute reliability.

    Args:
        mastery: examinees × attributes: the probabilities of mastery.
        weights: sampling weights, one for each row.

    Returns:
        A value for each attribute: a Series for a DataFrame, and a number for one attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.tetrachoric([0.9, 0.2, 0.7])
        >>> print(f"{value:.3f}")
        0.542
    """
    return _like(mastery, formulas.mastery_tetrachoric(*_means(mastery, weights)), "tetrachoric")


def attribute_consistency(mastery: Any, weights: Any = None) -> Any:
    """Wang et al.'s (2015) chance that two posterior draws agree on each attribute.

    Args:
        mastery: examinees × attributes: the probabilities of mastery.
        weights: sampling weights, one for each row.

    Returns:
        A value for each attribute: a Series for a DataFrame, and a number for one attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.attribute_consistency([0.9, 0.2, 0.7])
        >>> print(f"{value:.3f}")
        0.693
    """
    return _like(mastery, formulas.consistency(*_means(mastery, weights)), "consistency")


def squared_biserial(mastery: Any, weights: Any = None) -> Any:
    """Johnson and Sinharay's (2020) share of each attribute's variance that is explained.

    Args:
        mastery: examinees × attributes: the probabilities of mastery.
        weights: sampling weights, one for each row.

    Returns:
        A value for each attribute: a Series for a DataFrame, and a number for one attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.squared_biserial([0.9, 0.2, 0.7])
        >>> print(f"{value:.3f}")
        0.361
    """
    return _like(mastery, formulas.squared_biserial(*_means(mastery, weights)), "squared_biserial")


def information(mastery: Any, weights: Any = None) -> Any:
    """Johnson and Sinharay's (2020) information reliability, whose maximum is 0.75.

    Args:
        mastery: examinees × attributes: the probabilities of mastery.
        weights: sampling weights, one for each row.

    Returns:
        A value for each attribute: a Series for a DataFrame, and a number for one attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.information([0.9, 0.2, 0.7])
        >>> print(f"{value:.3f}")
        0.322
    """
    values, shares = read_mastery(mastery, weights)
    result = formulas.information(shares @ values, shares @ formulas.entropy(values))
    return _like(mastery, result, "information")


def arc(mastery: Any, draws: int | None = DEFAULT_DRAWS, seed: int = 0, weights: Any = None) -> Any:
    """Guo and Zhang's (2018) ARC, as reconstructed.

    Args:
        mastery: examinees × attributes: the probabilities of mastery.
        draws: from each examinee's posterior; None gives the exact limit.
        seed: for the draws.
        weights: sampling weights, one for each row.

    Returns:
        A value for each attribute: a Series for a DataFrame, and a number for one attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.arc([0.9, 0.2, 0.7], draws=None)
        >>> print(f"{value:.3f}")
        0.601
    """
    return _like(mastery, _attribute_bootstrap(mastery, draws, seed, weights)[0], "arc")


def arm(mastery: Any, draws: int | None = DEFAULT_DRAWS, seed: int = 0, weights: Any = None) -> Any:
    """Guo and Zhang's (2018) ARM, as reconstructed.

    Args:
        mastery: examinees × attributes: the probabilities of mastery.
        draws: from each examinee's posterior; None gives the exact limit.
        seed: for the draws.
        weights: sampling weights, one for each row.

    Returns:
        A value for each attribute: a Series for a DataFrame, and a number for one attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.arm([0.9, 0.2, 0.7], draws=None)
        >>> print(f"{value:.3f}")
        0.693
    """
    return _like(mastery, _attribute_bootstrap(mastery, draws, seed, weights)[1], "arm")


def pattern_consistency(posterior: Any, weights: Any = None) -> float:
    """Wang et al.'s (2015) chance that two posterior draws give the same profile.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        weights: sampling weights, one for each row.

    Returns:
        The index.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.pattern_consistency([[0.9, 0.1], [0.2, 0.8]])
        >>> print(f"{value:.3f}")
        0.750
    """
    return _pattern_bootstrap(posterior, None, 0, weights)[1]


def prc(
    posterior: Any, draws: int | None = DEFAULT_DRAWS, seed: int = 0, weights: Any = None
) -> float:
    """Guo and Zhang's (2018) PRC, as reconstructed.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        draws: from each examinee's posterior; None gives the exact limit.
        seed: for the draws.
        weights: sampling weights, one for each row.

    Returns:
        The index.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.prc([[0.9, 0.1], [0.2, 0.8]], draws=None)
        >>> print(f"{value:.3f}")
        0.500
    """
    return _pattern_bootstrap(posterior, draws, seed, weights)[0]


def prm(
    posterior: Any, draws: int | None = DEFAULT_DRAWS, seed: int = 0, weights: Any = None
) -> float:
    """Guo and Zhang's (2018) PRM, as reconstructed.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        draws: from each examinee's posterior; None gives the exact limit.
        seed: for the draws.
        weights: sampling weights, one for each row.

    Returns:
        The index.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.prm([[0.9, 0.1], [0.2, 0.8]], draws=None)
        >>> print(f"{value:.3f}")
        0.750
    """
    return _pattern_bootstrap(posterior, draws, seed, weights)[1]


def indices(
    posterior: Any,
    profiles: Any = None,
    *,
    decisions: Any = None,
    rule: str = "map",
    threshold: float = 0.5,
    weights: Any = None,
) -> pd.DataFrame:
    """Every index that needs no refit, with the bootstrap indices at their limits.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        profiles: what the posterior's columns stand for: labels such as "010", or profiles ×
            attributes of 0 and 1. A DataFrame's column labels serve by default.
        decisions: examinees × attributes of 0 and 1, in place of a rule.
        rule: "map", or "eap" above the threshold.
        threshold: for "eap".
        weights: sampling weights, one for each row.

    Returns:
        A column per index, and a row per attribute, then one for the "pattern".

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.indices([[0.9, 0.1], [0.2, 0.8]], ["0", "1"])["arc"]["A1"]
        >>> print(f"{value:.3f}")
        0.704
    """
    moments, names, count = _moments(posterior, profiles, decisions, rule, threshold, weights)
    values = formulas.all_indices(moments, count)
    columns, blank = in_order([*values.attribute, "prc", "prm"]), np.full(len(names), np.nan)
    table = [
        np.append(values.attribute.get(c, blank), values.pattern.get(c, np.nan)) for c in columns
    ]
    return pd.DataFrame(np.transpose(table), [*names, "pattern"], columns)


def accuracy(posterior: Any, profiles: Any = None, **options: Any) -> pd.Series:
    """How often the diagnosis is right.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        profiles: what the posterior's columns stand for: labels such as "010", or profiles ×
            attributes of 0 and 1. A DataFrame's column labels serve by default.
        **options: `decisions`, `rule`, `threshold` and `weights`, as for `indices`.

    Returns:
        A Series by attribute, then for the "pattern".

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.accuracy([[0.9, 0.1], [0.2, 0.8]], ["0", "1"])["pattern"]
        >>> print(f"{value:.3f}")
        0.850
    """
    return _headline(0, "accuracy", posterior, profiles, options)


def retest(posterior: Any, profiles: Any = None, **options: Any) -> pd.Series:
    """How often two sittings agree.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        profiles: what the posterior's columns stand for: labels such as "010", or profiles ×
            attributes of 0 and 1. A DataFrame's column labels serve by default.
        **options: `decisions`, `rule`, `threshold` and `weights`, as for `indices`.

    Returns:
        A Series by attribute, then for the "pattern".

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.retest([[0.9, 0.1], [0.2, 0.8]], ["0", "1"])["pattern"]
        >>> print(f"{value:.3f}")
        0.747
    """
    return _headline(1, "retest", posterior, profiles, options)


def parallel_forms(posterior: Any, profiles: Any = None, weights: Any = None) -> pd.Series:
    """Johnson and Sinharay's (2020) correlation of mastery probabilities between two sittings.

    Args:
        posterior: examinees × profiles: probabilities that sum to 1 in each row.
        profiles: what the posterior's columns stand for: labels such as "010", or profiles ×
            attributes of 0 and 1. A DataFrame's column labels serve by default.
        weights: sampling weights, one for each row.

    Returns:
        A Series by attribute.

    Example:
        >>> from cdarel import reliability
        >>> value = reliability.parallel_forms([[0.9, 0.1], [0.2, 0.8]], ["0", "1"])["A1"]
        >>> print(f"{value:.3f}")
        0.495
    """
    return indices(posterior, profiles, weights=weights)["parallel_forms"].iloc[:-1]


def _headline(row: int, name: str, posterior: Any, profiles: Any, options: dict) -> pd.Series:
    for option in options:
        check_choice("option", option, ("decisions", "rule", "threshold", "weights"))
    moments, names, _ = _moments(posterior, profiles, **options)
    return pd.Series(formulas.headline(moments)[row], [*names, "pattern"], name=name)


def _moments(
    posterior: Any,
    profiles: Any,
    decisions: Any = None,
    rule: str = "map",
    threshold: float = 0.5,
    weights: Any = None,
) -> tuple[Moments, list[str], int]:
    values, shares = read_posterior(posterior, weights)
    masks, names = read_profiles(profiles, posterior, values.shape[1])
    posteriors, chosen = (
        posteriors_of_array(values, shares, masks, names),
        read_rule(rule, threshold),
    )
    if decisions is not None:
        given = read_decisions(decisions, len(values), names)
        return tally(posteriors, given, np.zeros_like(given)).moments, names, len(masks)
    if chosen.name == "mle":
        raise CdarelError(
            "MLE needs the likelihood, which a posterior does not hold. Pass the MLE profiles as "
            "decisions=, or use cdarel.assess(fit, rule='mle')."
        )
    return tally(posteriors, *posteriors.decide(chosen)).moments, names, len(masks)


def _means(mastery: Any, weights: Any) -> tuple[Floats, Floats]:
    values, shares = read_mastery(mastery, weights)
    return shares @ values, shares @ values**2


def _attribute_bootstrap(
    mastery: Any, draws: int | None, seed: int, weights: Any
) -> tuple[Floats, Floats]:
    draws, seed = check_draws(draws), check_count("seed", seed)
    values, shares = read_mastery(mastery, weights)
    if draws is None or not needs_draws(draws, len(values)):
        means = shares @ values, shares @ values**2
        return np.sqrt(formulas.squared_biserial(*means)), formulas.consistency(*means)
    return attribute_draws(values, shares, np.ones(len(values)), draws, seed)


def _pattern_bootstrap(
    posterior: Any, draws: int | None, seed: int, weights: Any
) -> tuple[float, float]:
    draws, seed = check_draws(draws), check_count("seed", seed)
    values, shares = read_posterior(posterior, weights)
    (rows, count), squares = values.shape, np.einsum("ic,ic->i", values, values)
    same = product = float(shares @ squares)
    if draws is not None and needs_draws(draws, rows):
        same, product = profile_draws(
            values.__getitem__, count, squares, shares, np.ones(rows), draws, seed
        )
    return float(formulas.pooled_correlation(np.array(same), count)), float(product)


def _like(mastery: Any, values: Floats, name: str) -> Any:
    labelled = isinstance(mastery, pd.DataFrame)
    if np.isnan(values).any():
        constant = np.flatnonzero(np.isnan(values))
        where = listed(mastery.columns[constant] if labelled else constant)
        reason = f"{name} is undefined for column {where}: everyone or nobody has the attribute."
        warnings.warn(reason, CdarelWarning, stacklevel=3)
    if labelled:
        return pd.Series(values, mastery.columns, name=name)
    return values if np.ndim(mastery) == 2 else float(values[0])
