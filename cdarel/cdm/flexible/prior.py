"""The judge's priors. docs/judge.md gives the reason for each."""

from typing import NamedTuple


class Prior(NamedTuple):
    # An item's level and gap, in logits: the mean over items, and the spread between them.
    level_sd: float = 1.0
    level_spread: float = 0.25
    gap: float = 2.5
    gap_sd: float = 1.0
    gap_spread: float = 0.45
    spread_freedom: float = 2.0
    # In logits, on the mean item: masters hardly do worse than this, nor others better than that.
    least_top: float = 0.6
    most_bottom: float = 0.0
    leeway: float = 0.2
    # Pseudo-items for each rule.
    rule_weight: float = 0.25
    # The softness's root and the residual ability's spread are each negligible, or else sizeable.
    negligible: float = 0.05
    sizeable_share: float = 0.16
    sizeable: float = 0.55
    sizeable_sd: float = 0.2
    # A skill's centre, and the inverse hyperbolic tangent of its loading, in the same way.
    centre_sd: float = 0.35
    centre_spread: float = 0.5
    loading: float = 0.9
    loading_sd: float = 0.4
    loading_spread: float = 0.25
    # The logarithm of the pseudo-examinees for each profile.
    concentration: float = 2.3
    concentration_sd: float = 2.0
    # Pseudo-entries of the Q-matrix.
    wrong_entries: float = 0.5
    right_entries: float = 25.0


PRIOR = Prior()
