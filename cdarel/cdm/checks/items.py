"""How well each item discriminates, and how well the model describes it."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri, rel_entr

from cdarel.cdm.checks.evidence import ACCUSATION_LEVEL, NOBODY, Evidence
from cdarel.cdm.checks.examining import Checked, examining
from cdarel.classical.keys import key_evidence
from cdarel.support.arithmetic import ratio
from cdarel.support.typing import Flags, Floats

_LARGE_RMSD = 0.05
WEAK_DISCRIMINATION = 0.1
# Masters' odds of success over the others' on an item that is just sound, such as 0.6 over 0.4.
_SOUND_ODDS_RATIO = 2.25
_WEAK_CORRELATION = 0.1
_STANDINGS = np.linspace(0, 1, 21)
_CHANCES = np.linspace(0.0005, 0.9995, 334)


def item_fit(fit: Checked) -> pd.DataFrame:
    """Describe each item, and mark those that are at fault beyond reasonable doubt.

    Args:
        fit: the result of `cdarel.fit`, or of `classify` for a new cohort.

    Returns:
        By item, or by step of a graded item: the proportion `correct`, `discrimination`,
        `rest_correlation` and `rmsd`, and the marks `misfit`, `miskeyed` and `weak`.

    Example:
        >>> import cdarel
        >>> from cdarel.cdm.checks import item_fit
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> responses["E7"] = 1 - responses["E7"]
        >>> item_fit(cdarel.fit(responses, qmatrix)).query("miskeyed").index.tolist()
        ['E7']
    """
    with examining(fit) as evidence:
        return item_table(evidence)


def item_table(evidence: Evidence) -> pd.DataFrame:
    layout, correct, cells = evidence.layout, evidence.proportions, evidence.calibration.cells
    answered = np.isfinite(correct)
    correlations, miskeyed = key_evidence(
        evidence.standings(), np.nan_to_num(correct), ACCUSATION_LEVEL
    )
    discrimination = cells[layout.cell_starts[1:] - 1] - cells[layout.cell_starts[:-1]]
    rmsd, misfit = _departures(evidence)
    doubted = (discrimination < WEAK_DISCRIMINATION) & ~(correlations > _WEAK_CORRELATION)
    figures = {
        "correct": correct,
        "discrimination": discrimination,
        "rest_correlation": correlations,
        "rmsd": rmsd,
    }
    return evidence.by_step(
        {name: np.where(answered, values, np.nan) for name, values in figures.items()}
        | {
            "misfit": misfit,
            "miskeyed": miskeyed,
            "weak": _surely_weak(evidence, doubted & ~miskeyed & answered),
        }
    )


def _departures(evidence: Evidence) -> tuple[Floats, Flags]:
    """By step: the RMSD of its rates by class, and whether that is large and no accident."""
    right, wrong, expected, shares = evidence.strata
    totals = right + wrong
    rmsd = np.sqrt((ratio(right - expected, totals, 0) ** 2 * shares).sum(axis=1))
    # Thinly filled classes raise RMSD by chance alone, so its size is not enough.
    filled = totals > NOBODY
    gains = rel_entr(right, expected) + rel_entr(wrong, np.maximum(totals - expected, 1e-300))
    inflation = evidence.rows.design_effect * (1 + evidence.calibration_noise)
    deviance = 2 * np.abs(gains.sum(axis=1, where=filled)) / inflation
    p = chdtrc(np.maximum(filled.sum(axis=1) - 1 + evidence.fixed, 1), deviance)
    return rmsd, (rmsd > _LARGE_RMSD) & (p < ACCUSATION_LEVEL / len(p))


def _surely_weak(evidence: Evidence, doubted: Flags) -> Flags:
    """Whether the answers rule out that a doubted step is sound, by a likelihood ratio.

    Mastery is judged from the other answers, so that the step has no say in its own test.
    """
    weak, steps = doubted.copy(), np.flatnonzero(doubted)
    if not len(steps):
        return weak
    counts, squares = np.zeros((len(steps), 2, len(_STANDINGS))), np.zeros(len(steps))
    for piece, answers, standing in evidence.standings():
        bins = np.rint(standing[:, steps] * (len(_STANDINGS) - 1)).astype(int)
        patterns, places = np.nonzero(answers[:, steps] >= 0)
        at = places, answers[patterns, steps[places]], bins[patterns, places]
        np.add.at(counts, at, piece.weights[patterns])
        np.add.at(squares, places, piece.squares[patterns])
    low, high = _CHANCES[:, None], _CHANCES
    odds_ratios = high * (1 - low) / (low * (1 - high))
    sound = (high - low >= WEAK_DISCRIMINATION) & (odds_ratios >= _SOUND_ODDS_RATIO)
    chances = low[..., None] + (high - low)[..., None] * _STANDINGS
    logs = np.log(1 - chances), np.log(chances)
    critical = ndtri(ACCUSATION_LEVEL / len(doubted)) ** 2
    for step, (wrong, right), square in zip(steps, counts, squares, strict=True):
        logliks = logs[0] @ wrong + logs[1] @ right
        gain = logliks[high >= low].max() - logliks[sound].max()
        weak[step] = 2 * gain * (wrong + right).sum() > critical * square
    return weak
