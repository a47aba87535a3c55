"""The conditions of Gu and Xu (2019), under which a Q-matrix identifies DINA."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.layout import Layout
from cdarel.cdm.result import Fit
from cdarel.cdm.settings import ModelChoice, Settings, read_settings
from cdarel.inputs import QMatrix, read_qmatrix
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import listed
from cdarel.support.typing import Flags, Integers

LEAST_ITEMS = 3


@dataclass(frozen=True, eq=False, repr=False)
class Identifiability(Displayable):
    identified: bool | None  # None where the conditions do not decide
    verdict: str
    attributes: pd.DataFrame  # items, single_items, confounded_with
    failures: list[str]  # a sentence for each condition that is not met
    additions: pd.DataFrame  # rows of a Q-matrix that would make it meet them all

    @property
    def remedy(self) -> str:
        """The additions in words."""
        counts = self.additions.sum()
        wanted = [f"{count} on {name} alone" for name, count in counts[counts > 0].items()]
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
) -> Identifiability:
    """Whether a Q-matrix identifies the model, and which items would mend it.

    qmatrix: a DataFrame, array or path; or a fit, whose own model and answered items are used.
    """
    if isinstance(qmatrix, Fit):
        fit, layout = qmatrix, qmatrix.calibration.layout
        answered = layout.items.answered[layout.items.positions]
        whole = not fit.data.has_missing or fit.answered.max() == answered.sum()
        return _judge(layout.qmatrix, fit.calibration.settings, answered, layout, whole)
    needs = read_qmatrix(qmatrix)
    settings = read_settings(needs, model, structure=structure, hierarchy=hierarchy)
    return _judge(needs, settings, np.ones(len(needs.items), bool), None, True)


def _judge(
    qmatrix: QMatrix, settings: Settings, answered: Flags, layout: Layout | None, whole: bool
) -> Identifiability:
    names, values = np.array(qmatrix.attributes, object), qmatrix.values[answered].astype(int)
    items, singles, twins = _tally(values)
    failures = []
    if not singles.all():
        failures.append(f"No item measures {_either(names[singles == 0])} alone.")
    if (items < LEAST_ITEMS).any():
        few = _either(names[items < LEAST_ITEMS])
        failures.append(f"Fewer than {LEAST_ITEMS} items measure {few}.")
    failures += [
        f"Apart from one single-attribute item each at most, {listed(names[group], 60)} are "
        "measured by the same items."
        for k, group in enumerate(twins)
        if group.sum() > 1 and group.argmax() == k
    ]
    others = twins & ~np.eye(len(names), dtype=bool)
    columns = {
        "items": items,
        "single_items": singles,
        "confounded_with": ["; ".join(names[group]) for group in others],
    }
    index, added = pd.Index(qmatrix.attributes, name="attribute"), _additions(values)
    labels = pd.Index([f"new{n + 1}" for n in range(len(added))], name="item")

    # The rules differ only on items with several attributes, and DINO mirrors DINA.
    rules = set(np.array(settings.rules)[answered][values.sum(axis=1) > 1].tolist())
    covered = not settings.hierarchy and (rules <= {"dina"} or rules == {"dino"})
    merged: tuple[str, ...] = ()
    if not covered and settings.structure == "free":
        merged = (layout or Layout(qmatrix, settings)).inseparable
    identified, verdict = _verdict(settings, covered, not failures, merged, whole)
    table = pd.DataFrame(columns, index)
    return Identifiability(identified, verdict, table, failures, pd.DataFrame(added, labels, index))


def _verdict(
    settings: Settings, covered: bool, met: bool, merged: tuple[str, ...], whole: bool
) -> tuple[bool | None, str]:
    state = f"The Q-matrix {'meets' if met else 'does not meet'} the Gu–Xu conditions"
    if merged:
        return False, (
            f"The model is not identified: some profiles that differ in {_either(merged)} "
            "have the same chances on every item."
        )
    if not covered:
        return None, (
            f"{state}. They concern DINA or DINO without a hierarchy, and do not decide whether "
            "this model is identified."
        )
    if met and not whole:
        return None, f"{state}. They assume that all items are seen together, and nobody saw all."
    if met:
        return True, f"{state}, so the model is identified."
    if settings.structure == "free":
        return False, f"{state}, so the model is not identified: other parameters can fit as well."
    return None, f"{state}. The attributes' structure may identify the model all the same."


def _either(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last


def _tally(values: Integers) -> tuple[Integers, Integers, Flags]:
    """By attribute: its items, those that need it alone, and whose columns equal its own."""
    alone = values * (values.sum(axis=1, keepdims=True) == 1)
    rest = values - alone * (alone.cumsum(axis=0) == 1)
    return values.sum(axis=0), alone.sum(axis=0), (rest[:, :, None] == rest[:, None]).all(axis=0)


def _additions(values: Integers) -> Integers:
    items, singles, _ = _tally(values)
    single = np.eye(len(items), dtype=int)
    counts = np.maximum(singles == 0, LEAST_ITEMS - items)
    twins = _tally(np.vstack([values, single.repeat(counts, axis=0)]))[2]
    # One more item of its own sets an attribute apart, and the last of a group needs none.
    return single.repeat(counts + np.triu(twins, 1).any(axis=1), axis=0)
