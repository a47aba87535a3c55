"""The chances that ordinary examinees have, which person fit compares real ones with."""

from dataclasses import replace

import numpy as np

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.checks.evidence import calibrating_examinees
from cdarel.cdm.data import Data
from cdarel.cdm.item_kernels import SATURATED
from cdarel.cdm.layout_kernels import WHICH
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.unlisted.cells import cell_shares
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.likelihood import expected_counts
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Floats

# The least and the most answers that the test's typical chance counts as, in each cell.
_PSEUDO_ANSWERS = 2, 40
# So that trying G-DINA stays quick: the examinees it is fitted to, and its cells or profiles.
_MOST_REFITTED, _MOST_PARAMETERS = 3000, 600


def with_better_rules(calibration: Calibration, data: Data) -> Calibration:
    """G-DINA, if it describes these examinees far better, as the simulated must be like them."""
    layout, settings = calibration.layout, calibration.settings
    widths = np.bitwise_count(layout.needs)
    cells = (2.0**widths).sum()
    size, profiles = min(data.size, _MOST_REFITTED), len(layout.space.profiles)
    general = (layout.groupings == WHICH) & (layout.links == SATURATED) | (widths == 1)
    if general.all() or max(cells, profiles) >= min(size, _MOST_PARAMETERS):
        return calibration
    counts = np.zeros(len(data.sample.counts))
    counts[data.canonical_rows] = np.diff(
        np.rint(data.sample.counts[data.canonical_rows].cumsum() * size / data.size), prepend=0
    )
    some, rules = data.recounted(counts), ("gdina",) * len(settings.rules)
    rough = settings._replace(rules=rules, starts=1, tol=1e-3, accelerate=True, monotone=True)
    rival = MaximumLikelihood(layout.qmatrix, rough).calibrate(some)
    gain = rival.estimation.loglik - expected_counts(some.patterns, calibration.table)[1]
    if gain <= cells + profiles:
        return calibration
    return replace(rival, answer_counts=some.answer_counts())


def steadied(calibration: Calibration) -> tuple[Floats, Floats]:
    """A newcomer's chances, cells × nodes; and by cell, one answer's weight in them.

    A chance of 0 or 1 from a small sample would make a single slip look impossible.
    """
    layout, cells = calibration.layout, calibration.cells
    low, high = cells[layout.cell_starts[:-1]].mean(), cells[layout.cell_starts[1:] - 1].mean()
    typical = np.clip(low + (high - low) * layout.cell_progress(), 0.05, 0.95)
    # The cells differ from the typical chance by sampling error, and by what is their own.
    sizes = _cell_sizes(calibration)
    excess = sizes * (cells - typical) ** 2 / (typical * (1 - typical)) - np.minimum(sizes, 1)
    pseudo = np.clip(ratio(sizes.sum(), excess.sum(), np.inf), *_PSEUDO_ANSWERS)
    pull = 1 / (sizes + pseudo)
    if calibration.settings.name == "flexible":  # a posterior mean is steady already
        return calibration.cells_by_node, pull
    return ((sizes * cells + pseudo * typical) * pull)[:, None], pull


def _cell_sizes(calibration: Calibration) -> Floats:
    """How many answers the chance in each cell rests on."""
    layout, ladders = calibration.layout, calibration.layout.ladders
    if isinstance(calibration.classifier, Network):
        behind = calibrating_examinees(calibration)[ladders.item_of[layout.items.order]]
        return behind[layout.cell_items] * cell_shares(calibration.classifier)
    shares = np.bincount(layout.class_of, calibration.shares)
    sizes = calibrating_examinees(calibration)[ladders.item_of, None] * shares
    for step in np.flatnonzero(ladders.heights > 1):
        sizes[step] = sizes[step - 1] * calibration.success[layout.items.positions[step - 1]]
    by_class = sizes[layout.items.order].ravel()
    return np.bincount(layout.cell_by_class.ravel(), by_class, len(layout.cell_masks))
