"""Reliability indices: on plain arrays here, and all together through `cdarel.assess`."""

from cdarel.reliability.arrays import (
    accuracy,
    arc,
    arm,
    attribute_consistency,
    indices,
    information,
    parallel_forms,
    pattern_consistency,
    prc,
    prm,
    retest,
    squared_biserial,
    tetrachoric,
)

__all__ = [
    "accuracy",
    "arc",
    "arm",
    "attribute_consistency",
    "indices",
    "information",
    "parallel_forms",
    "pattern_consistency",
    "prc",
    "prm",
    "retest",
    "squared_biserial",
    "tetrachoric",
]
