"""Where fixed-effect estimates exist: among those whom right and wrong answers link both ways."""

from typing import Any

import numpy as np

from cdarel.support.errors import CdarelError
from cdarel.support.typing import Flags, Integers

ESTIMATED = "estimated"


def linked(winners: Integers, losers: Integers, size: int, remedy: str) -> Flags:
    """Who is in the one group whose members each beat, through some chain, all of the others.

    Anyone outside it lies infinitely far above or below, or nowhere in particular.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(winners), bool), (winners, losers)), (size, size))
    group_of = connected_components(graph.tocsr(), connection="strong")[1]
    groups = np.flatnonzero(np.bincount(group_of) > 1)
    if len(groups) == 0:
        raise CdarelError(
            f"Every score is zero or perfect, or the answers follow one strict order of "
            f"difficulty, so no finite estimate exists. {remedy}"
        )
    if len(groups) > 1:
        raise CdarelError(
            f"The items fall into {len(groups):,} sets that no answers link both ways, so they "
            f"share no scale. Fit each set alone, or add items in common. {remedy}"
        )
    return group_of == groups[0]


def statuses(estimated: Flags, overall: Any, among_linked: Any) -> np.ndarray:
    """Why an estimate is absent, from (right, wrong) counts: all, and with the linked only."""
    right, wrong = np.where(np.add(*among_linked) > 0, among_linked, overall)
    reasons = np.array([ESTIMATED, "no answers", "all right", "all wrong", "not linked"], object)
    return reasons[np.select([estimated, right + wrong == 0, wrong == 0, right == 0], range(4), 4)]


def status_notices(what: str, status: Any) -> list[str]:
    counts = status[status != ESTIMATED].value_counts()
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in counts.items())
    return [f"No finite estimate for some {what}, see their status: {reasons}."] * bool(reasons)
