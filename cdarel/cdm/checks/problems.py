"""The checks' findings as sentences that a teacher can act on.

A problem is both unlikely by chance and large enough to matter. A remark is only one of these.
"""

from collections.abc import Iterator
from statistics import median
from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import bdtrc, ndtri

from cdarel.cdm.checks.conditions import LEAST_ITEMS, Identifiability
from cdarel.cdm.checks.evidence import ACCUSATION_LEVEL
from cdarel.cdm.checks.items import WEAK_DISCRIMINATION
from cdarel.cdm.checks.persons import MISFIT_LEVEL
from cdarel.cdm.groups.findings import dif_problems, drift_sentences
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.support.errors import listed

if TYPE_CHECKING:
    from cdarel.cdm.checks.evidence import Evidence
    from cdarel.cdm.checks.summary import Checks

_REMARK_LEVEL = 0.05
_M2_LEVEL = 0.001
_LARGE_RMSEA2 = 0.045
_LARGE_SRMSR = 0.05
_NEGLIGIBLE_RESIDUAL, _LARGE_RESIDUAL = 0.03, 0.1
_STANDING_OUT = 1.5
# Marked examinees are a problem of the sitting when they are this many times too many.
_MANY_MARKED = 3
# With fewer answers to an item than this, most faults go unnoticed.
_FEW_ANSWERS = 200
_MOST_NAMED = 5


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


class Findings:
    """An item is named for its likeliest cause, not for every symptom."""

    def __init__(
        self, checks: "Checks", evidence: "Evidence", drift: ItemTests | None, dif: ItemTests | None
    ) -> None:
        self._checks, self._evidence, names = checks, evidence, list(evidence.ladders.names)
        self._items = items = checks.items.set_axis(names)
        self._rows = pd.DataFrame()
        if checks.suggestions is not None:
            self._rows = checks.suggestions.set_axis(names).query("clear")
        explained = items["miskeyed"] | items.index.isin(self._rows.index)
        if drift:
            explained |= drift.flagged[evidence.positions]
        groups = evidence.data.groups
        unfair = dif_problems(dif, groups.names) if dif and groups else []
        self._others = items[~explained]
        self._explained = [evidence.ladders.items[j] for j in evidence.ladders.item_of[explained]]
        self.remarks: list[str] = []
        self.marked = ""  # how many examinees fit no profile, if any
        self.problems = [  # the most serious first
            *self._keys(),
            *(drift_sentences(drift) if drift else ()),
            *unfair,
            *_design(checks.identifiability),
            *self._overall(),
            *self._wrong_rows(),
            *self._misfits(),
            *self._pairs(),
            *self._weak_items(),
            *self._persons(),
        ]
        self._remark_on_size()

    def _keys(self) -> Iterator[str]:
        if len(miskeyed := self._items.query("miskeyed").index):
            yield (
                f"Check the answer key of {listed(miskeyed, 20)}: examinees who do well on the "
                "other items are marked right there less often than those who do badly. Correct "
                "the key or leave the item out, and fit again before acting on anything else."
            )

    def _overall(self) -> Iterator[str]:
        m2, srmsr = self._checks.m2, self._checks.srmsr or 0
        if not m2 or m2.p >= _REMARK_LEVEL:
            return
        figures = f"RMSEA2 {m2.rmsea2:.3f}, SRMSR {srmsr:.3f}"
        if m2.rmsea2 <= _LARGE_RMSEA2 and srmsr <= _LARGE_SRMSR:
            self.remarks.append(
                f"M2 rejects the model as exactly true ({p_text(m2.p)}), but the misfit is small "
                f"({figures}; the usual limits are {_LARGE_RMSEA2} and {_LARGE_SRMSR}). It calls "
                "for no change to the test. Indices that take the model as true may flatter it."
            )
        elif m2.p >= _M2_LEVEL:
            self.remarks.append(
                f"M2 casts doubt on the model ({p_text(m2.p)}; {figures}). That may be chance: "
                "it takes more examinees to tell whether the misfit matters."
            )
        else:
            yield (
                f"The model does not reproduce how the items go together (M2 {p_text(m2.p)}; "
                f"{figures}), so its diagnoses and its own indices of reliability are in doubt. "
                "Review the Q-matrix, and compare other models."
            )

    def _wrong_rows(self) -> Iterator[str]:
        rows = self._rows
        if rows.empty:
            return
        gains = rows["suggested_pvaf"] - rows["pvaf"]
        order = gains.sort_values(ascending=False, kind="stable").index
        for item, row in rows.loc[order[:_MOST_NAMED]].iterrows():
            claims = [f"needs {row['add']}"] if row["add"] else []
            claims += [f"does not need {row['drop']}"] if row["drop"] else []
            yield (
                f"The answers suggest that {item} {' and '.join(claims)}. If its content agrees, "
                f"change its row of the Q-matrix from {row['row']} to {row['suggested']}."
            )
        if len(order) > _MOST_NAMED:
            yield f"The answers also suggest other rows for {listed(order[_MOST_NAMED:])}."

    def _misfits(self) -> Iterator[str]:
        worst = self._others.query("misfit").sort_values("rmsd", ascending=False, kind="stable")
        if len(worst):
            remedy = "Review which attributes are needed there"
            if self._evidence.fixed.all():
                remedy += ", and whether the item has changed since the calibration"
            elif self._evidence.calibration.settings.name not in ("gdina", "lcdm", "flexible"):
                remedy += ", or try the flexible model"
            yield (
                f"The model misjudges some profiles' chances on {listed(worst.index)} (RMSD up to "
                f"{worst['rmsd'].iloc[0]:.2f}). {remedy}."
            )

    def _pairs(self) -> Iterator[str]:
        pairs = self._checks.pairs
        if pairs is None:
            return
        odd = pairs[pairs["p_adjusted"] < _REMARK_LEVEL]
        for side in ("first", "second"):
            odd = odd[~odd.index.isin(self._explained, side)]
        ladders, misfit = self._evidence.ladders, self._items["misfit"].to_numpy()
        for item in {ladders.items[j] for j in ladders.item_of[misfit]}:
            # A misfitting item disturbs many of its pairs; only one that stands out is more.
            own = pairs.loc[pairs.index.isin([item], "first") | pairs.index.isin([item], "second")]
            worst = own["z"].abs()
            stands_out = len(worst) < 2 or worst.iloc[0] > _STANDING_OUT * worst.iloc[1]
            odd = odd[~odd.index.isin(own.index[int(stands_out) :])]
        sizes = odd["residual"].abs()
        # No model is exact, so the evidence must rule out a negligible residual, not merely none.
        z = odd["z"].abs() * (1 - _NEGLIGIBLE_RESIDUAL / sizes)
        large, sure = sizes > _LARGE_RESIDUAL, z > -ndtri(ACCUSATION_LEVEL / (2 * len(pairs)))
        for sign, how, advice in (
            (1, "more", "Look for a shared passage, a giveaway, or a skill the Q-matrix lacks."),
            (-1, "less", "Check that both items need the attributes that the Q-matrix gives them."),
        ):  # fmt: skip
            names = [f"{a} with {b}" for a, b in odd.index[large & sure & (sign * odd["z"] > 0)]]
            if names:
                yield (
                    f"Some items go together {how} than their attributes explain: "
                    f"{listed(names, _MOST_NAMED)}. {advice}"
                )
        opening = "In {:,} of {:,} pairs of items the correlation differs from the model's"
        if len(small := odd[~large]):
            self.remarks.append(
                f"{opening.format(len(small), len(pairs))} by more than chance, but by at most "
                f"{small['residual'].abs().max():.3f}. Up to {_LARGE_RESIDUAL} that is no reason "
                "to change an item."
            )
        if unsure := int((large & ~sure).sum()):
            self.remarks.append(
                f"{opening.format(unsure, len(pairs))} by more than {_LARGE_RESIDUAL}. So large a "
                "difference would matter, but it takes more examinees to be sure of its size."
            )

    def _weak_items(self) -> Iterator[str]:
        if len(weak := self._others.query("weak").index):
            yield (
                f"Masters do hardly better than others on {listed(weak)} (by less than "
                f"{100 * WEAK_DISCRIMINATION:.0f} percentage points). Such an item adds little: "
                "revise or replace it."
            )

    def _persons(self) -> Iterator[str]:
        sample = self._evidence.data.sample
        marked = int(sample.counts @ self._checks.persons["misfit"].to_numpy()[sample.rows])
        if not marked:
            return
        self.marked = (
            f"The answers of {marked:,} of {sample.size:,} examinees ({marked / sample.size:.1%}) "
            f"fit no profile; chance alone marks {MISFIT_LEVEL:.0%}."
        )

        def beyond(rate: float) -> bool:
            return bool(bdtrc(marked - 1, sample.size, rate) < ACCUSATION_LEVEL)

        if beyond(_MANY_MARKED * MISFIT_LEVEL):
            yield f"{self.marked} Look for random answers, copying, or shifted answer sheets."
        elif beyond(MISFIT_LEVEL):
            self.remarks.append(
                f"{self.marked} Look at their answers before acting on a diagnosis."
            )

    def _remark_on_size(self) -> None:
        answers = filter(None, self._evidence.data.answer_counts().values())
        if (usual := round(median(answers))) < _FEW_ANSWERS:
            self.remarks.append(
                f"With {usual:,} answer{'s' * (usual != 1)} to a typical item, only a gross fault "
                "can be told from chance. An item that is not named may still have one."
            )


def _design(conditions: Identifiability) -> Iterator[str]:
    counts = conditions.attributes["items"].groupby("attribute", sort=False).sum()
    if conditions.identified is False:
        yield " ".join(filter(None, [conditions.verdict, *conditions.failures, conditions.remedy]))
    elif (counts < LEAST_ITEMS).any():
        yield (
            f"Fewer than {LEAST_ITEMS} items measure {listed(counts.index[counts < LEAST_ITEMS])}, "
            "which is little to tell mastery from luck. Add items."
        )
