"""The conditions of Gu and Xu (2019), under which a Q-matrix identifies DINA.

Each step of a graded item is counted as an item, and each level of an attribute as an attribute.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.checks.evidence import Evidence
from cdarel.cdm.checks.examining import Checked, examining
from cdarel.cdm.ladders import Ladders
from cdarel.cdm.layout import Layout
from cdarel.cdm.model import Model
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES
from cdarel.cdm.settings import ModelChoice, Settings, read_settings
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import check_flag, listed
from cdarel.support.typing import Flags, Integers

LEAST_ITEMS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Identifiability(Displayable):
    """The result of `cdarel.identifiability`.

    Attributes:
        identified: None where the conditions do not decide.
        verdict: the same in a sentence.
        attributes: by attribute, or by attribute and level: its `items`, its `single_items`, and
            the attributes that it is `confounded_with`.
        failures: a sentence for each condition that is not met.
        additions: rows of a Q-matrix that would make it meet them all.

    Example:
        >>> import cdarel
        >>> cdarel.identifiability(cdarel.datasets.fraction().qmatrix).failures
        ['No item measures A2, A4 or A5 alone.']
    """

    identified: bool | None
    verdict: str
    attributes: pd.DataFrame
    failures: list[str]
    additions: pd.DataFrame

    @property
    def remedy(self) -> str:
        """The additions in words."""
        has_levels = self.attributes.index.nlevels > 1
        wanted = [
            f"{count} on {name}{f' level {level}' * has_levels} alone"
            for name, column in self.additions.items()
            for level, count in column[column > 0].value_counts(sort=False).items()
        ]
        return f"These new items would meet the conditions: {listed(wanted, 60)}." * bool(wanted)

    def blocks(self, full: bool) -> list[Block]:
        sentences = filter(None, [self.verdict, *self.failures, self.remedy])
        return [*sentences, *[self.attributes] * full]


def identifiability(
    qmatrix: Any,
    model: ModelChoice = "dina",
    *,
    structure: str = "free",
    hierarchy: Sequence[tuple[str, str]] | None = None,
    levels: bool = False,
) -> Identifiability:
    """Whether a Q-matrix identifies the model, and which items would mend it.

    Args:
        qmatrix: a DataFrame, array or path. Or a model, a fit or a classification, which brings
            its own settings; items that nobody answered then do not count.
        model: the item rule, as for `cdarel.fit`.
        structure: of the profiles' shares, as for `cdarel.fit`.
        hierarchy: pairs of attribute names, the prerequisite first.
        levels: an entry of the Q-matrix above 1 is the level that the item needs.

    Returns:
        The verdict, the conditions that fail, and the items to add.

    Example:
        >>> import cdarel
        >>> cdarel.identifiability(cdarel.datasets.ecpe().qmatrix).identified
        True
    """
    if isinstance(qmatrix, Checked):
        with examining(qmatrix, refit=False) as evidence:
            return conditions_of(evidence)
    if isinstance(qmatrix, Model):
        needs, settings = qmatrix.calibration.layout.qmatrix, qmatrix.calibration.settings
    else:
        needs = read_qmatrix(qmatrix, levels=check_flag("levels", levels))
        settings = read_settings(needs, model, structure=structure, hierarchy=hierarchy)
    return _judge(_Design(needs, settings, np.ones(len(needs.values), bool)))


def conditions_of(evidence: Evidence) -> Identifiability:
    layout, given = evidence.layout, evidence.data.responses.values >= 0
    answered = evidence.data.sample.answers.max(axis=0) >= 0
    together = bool(given.sum(axis=1).max() == given.any(axis=0).sum())
    settings, fixed = evidence.calibration.settings, bool(evidence.fixed.any())
    return _judge(_Design(layout.qmatrix, settings, answered, layout, together, fixed))


@dataclass(frozen=True, eq=False)
class _Design:
    qmatrix: QMatrix
    settings: Settings
    answered: Flags  # by step, in the user's order
    layout: Layout | None = None
    together: bool = True  # whether anybody saw all the items
    fixed: bool = False  # whether some items' parameters are known


def _judge(design: _Design) -> Identifiability:
    qmatrix, tops = design.qmatrix, design.qmatrix.values.max(axis=0).astype(int)
    owners = np.arange(len(tops)).repeat(tops)
    levels = np.arange(len(owners)) - (tops.cumsum() - tops)[owners] + 1
    columns = pd.Index(qmatrix.attributes, name="attribute")
    index, names = columns, np.array(columns, object)[owners]
    if tops.max() > 1:
        index = pd.MultiIndex.from_arrays([names, levels], names=["attribute", "level"])
        names = np.array([f"{name} level {level}" for name, level in index], object)
    needs = (qmatrix.values[:, owners] == levels).astype(int)
    items, singles, twins = _tally(needs[design.answered])
    others = ["; ".join(names[group]) for group in twins & ~np.eye(len(names), dtype=bool)]
    table = pd.DataFrame(
        {"items": items, "single_items": singles, "confounded_with": others}, index
    )
    added = _additions(needs[design.answered]) @ (np.eye(len(tops), dtype=int)[owners].T * levels).T
    labels = pd.Index([f"new{n + 1}" for n in range(len(added))], name="item")
    failures = _failures(needs[design.answered], names)
    identified, verdict = _verdict(design, needs, not failures)
    additions = pd.DataFrame(added, labels, columns)
    return Identifiability(identified, verdict, table, failures, additions)


def _failures(needs: Integers, names: np.ndarray) -> list[str]:
    (items, singles, twins), failures = _tally(needs), []
    if not singles.all():
        failures.append(f"No item measures {_either(names[singles == 0])} alone.")
    if (few := items < LEAST_ITEMS).any():
        failures.append(f"Fewer than {LEAST_ITEMS} items measure {_either(names[few])}.")
    return failures + [
        f"Apart from one single-attribute item each at most, {listed(names[group], 60)} are "
        "measured by the same items."
        for k, group in enumerate(twins)
        if group.sum() > 1 and group.argmax() == k
    ]


def _verdict(design: _Design, needs: Integers, met: bool) -> tuple[bool | None, str]:
    settings, ladders = design.settings, Ladders.of(design.qmatrix)
    state = f"The Q-matrix {'meets' if met else 'does not meet'} the Gu–Xu conditions"
    if beyond := _beyond_the_conditions(design, needs):
        if settings.structure == "free" and (merged := _inseparable(design)):
            return False, (
                f"The model is not identified: some profiles that differ in {_either(merged)} "
                "have the same chances on every item."
            )
        return None, f"{state}. They concern {beyond}, and do not decide this model's case."
    if not met:
        if settings.structure != "free":
            return None, f"{state}. The attributes' structure may identify the model all the same."
        return False, f"{state}, so the model is not identified: other parameters can fit as well."
    if not design.together:
        return None, f"{state}. They assume that all items are seen together, and nobody saw all."
    if ladders.heights.max() > 1:
        # Everybody takes the first steps. If they identify the model and, without any one of
        # them, still tell all profiles apart, then each later step is identified in turn.
        first_steps = needs[design.answered & (ladders.heights == 1)]
        if len(_additions(first_steps)) or _tally(first_steps)[1].min() < 2:
            return None, (
                f"{state} if each step counts as an item. A later step is seen only after a "
                "success, so they do not decide this model's case."
            )
    return True, f"{state}, so the model is identified."


def _inseparable(design: _Design) -> tuple[str, ...]:
    """None are named where it would take more profiles than can be listed to find them."""
    qmatrix, settings = design.qmatrix, design.settings
    free = not settings.hierarchy and qmatrix.values.max() == 1
    if not design.layout and free and len(qmatrix.attributes) > MOST_LISTED_ATTRIBUTES:
        return ()
    return (design.layout or Layout(qmatrix, settings)).inseparable


def _beyond_the_conditions(design: _Design, needs: Integers) -> str | None:
    """What the conditions concern, if this design is something else."""
    settings, item_of = design.settings, Ladders.of(design.qmatrix).item_of
    if design.fixed:
        return "a test whose items are all estimated"
    if design.qmatrix.values.max() > 1:
        return "attributes without levels"
    # The rules differ only on items with several attributes, and DINO mirrors DINA.
    rules = {settings.rules[item] for item in item_of[design.answered & (needs.sum(axis=1) > 1)]}
    simple = (rules <= {"dina"} or rules == {"dino"}) and settings.name != "flexible"
    return None if simple and not settings.hierarchy else "DINA or DINO without a hierarchy"


def _either(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def _tally(needs: Integers) -> tuple[Integers, Integers, Flags]:
    """By attribute: its items, those that need it alone, and whose columns equal its own."""
    alone = needs * (needs.sum(axis=1, keepdims=True) == 1)
    rest = needs - alone * (alone.cumsum(axis=0) == 1)
    return needs.sum(axis=0), alone.sum(axis=0), (rest[:, :, None] == rest[:, None]).all(axis=0)


def _additions(needs: Integers) -> Integers:
    items, singles, _ = _tally(needs)
    single = np.eye(len(items), dtype=int)
    counts = np.maximum(singles == 0, LEAST_ITEMS - items)
    twins = _tally(np.vstack([needs, single.repeat(counts, axis=0)]))[2]
    # One more item of its own sets an attribute apart, and the last of a group needs none.
    return single.repeat(counts + np.triu(twins, 1).any(axis=1), axis=0)
