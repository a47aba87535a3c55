"""How often the diagnoses of two real sittings agree, beside what the judge predicted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from cdarel.cdm.data import Data
from cdarel.cdm.profiles import labels_of
from cdarel.classical.proportions import wilson_interval
from cdarel.reliability.refits.intervals import margin
from cdarel.reliability.tables import WHOLE_PROFILE, interval_text
from cdarel.support.display import Block, Displayable, without_nan
from cdarel.support.errors import listed
from cdarel.support.typing import Floats, Integers

TABLES = ("agreement", "cross_table", "profiles")
_MOST_PAIRS_LISTED = 1024
# A rate has moved if by this many times the margin of its 95% interval: about p < 0.005.
_CLEAR = 1.43


@dataclass(frozen=True, eq=False)
class Pairs:
    """Both diagnoses of those who have two. `data` holds their weights and design."""

    attributes: tuple[str, ...]
    levels: Integers  # sittings × rows of the sample × attributes
    data: Data

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.data.sample.totals))

    def margin(self, values: Floats) -> float:
        """Of the 95% interval of their mean."""
        data = self.data
        variance = (
            data.squares @ (values - self.mean(values)) ** 2 / data.size / max(data.size - 1, 1)
        )
        return float(margin(np.array(variance * data.design_effect(values)), self._freedom))

    @property
    def _freedom(self) -> int:
        return self.data.freedom or self.data.size - 1

    def figures(self, first: Integers, second: Integers) -> dict[str, float]:
        """Wilson's interval for the agreement, and the delta method's for κ."""
        data, same = self.data, (first == second) * 1.0
        observed, size = self.mean(same), data.effective_size
        if 0 < observed < 1:
            pull = self.margin(same) ** 2 / (observed * (1 - observed))
        else:
            pull = float(margin(np.array(1 / size), self._freedom)) ** 2
        lower, upper = map(float, wilson_interval(observed, pull))
        before, after = (
            np.bincount(own, data.sample.totals, max(first.max(), second.max()) + 1) / data.size
            for own in (first, second)
        )
        room = 1 - before @ after if before @ after < 1 - 1e-9 else np.nan
        kappa = float(1 - (1 - observed) / room)
        error = self.margin((same - (1 - kappa) * (after[first] + before[second])) / room)
        return {
            "observed": observed, "lower": lower, "upper": upper,
            "kappa": kappa, "kappa_lower": np.maximum(kappa - error, -1),
            "kappa_upper": np.minimum(kappa + error, 1),
        }  # fmt: skip


class Agreement(Displayable):
    """The result of `cdarel.agreement`.

    Attributes:
        n_examinees: those with a diagnosis from both sittings.
        table: by attribute and for the whole profile: the `observed` agreement, Cohen's `kappa`
            and the judge's `predicted` agreement, each with its 95% interval.
        meanings: of those columns.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> fit = cdarel.fit(responses, qmatrix)
        >>> cdarel.agreement(fit.profiles("map"), fit.profiles("mle")).n_examinees
        2922
    """

    meanings: ClassVar[dict[str, str]] = {
        "observed": "The share of examinees who got the same diagnosis in both sittings.",
        "kappa": "Cohen's κ: how far that is above chance, from 0 to 1.",
        "predicted": "The agreement that the judge expects from the first sitting alone, if "
        "nobody learns or forgets. It is that sitting's retest_adjusted.",
    }

    def __init__(self, pairs: Pairs, predicted: Floats | None, notices: list[str]) -> None:
        self._pairs, self._notices, self.n_examinees = pairs, notices, pairs.data.size
        profiles = np.unique(np.concatenate(pairs.levels), axis=0, return_inverse=True)[1]
        rows = [
            pairs.figures(*own)
            for own in (*pairs.levels.transpose(2, 0, 1), profiles.reshape(2, -1))
        ]
        self.table = pd.DataFrame(
            rows, pd.Index([*pairs.attributes, WHOLE_PROFILE], name="attribute")
        )
        names = ["predicted", "predicted_lower", "predicted_upper"]
        self.table[names] = np.nan if predicted is None else predicted

    @cached_property
    def cross_table(self) -> pd.DataFrame:
        """(Attribute, first diagnosis) × second diagnosis: examinees, under any weights."""
        pairs, tables = self._pairs, {}
        for name, (first, second) in zip(
            pairs.attributes, pairs.levels.transpose(2, 0, 1), strict=True
        ):
            count = max(first.max(), second.max(), 1) + 1
            counts = np.bincount(first * count + second, pairs.data.sample.totals, count**2)
            tables[name] = pd.DataFrame(counts.reshape(count, count))
        table = pd.concat(tables, names=["attribute", "first"]).rename_axis(columns="second")
        return table.fillna(0).astype(int) if pairs.data.sample.weights is None else table

    @cached_property
    def by_profile(self) -> pd.Series:
        """The same count for each pair of whole profiles that occurs, the commonest first."""
        labels = [pd.Series(labels_of(own)) for own in self._pairs.levels]
        counts = pd.Series(self._pairs.data.sample.totals, name="examinees").groupby(labels).sum()
        return counts.rename_axis(["first", "second"]).sort_values(ascending=False, kind="stable")

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of these results should know."""
        pairs, notices = self._pairs, list(self._notices)
        changes = zip(pairs.attributes, (pairs.levels[1] - pairs.levels[0]).T, strict=True)
        if moved := [
            f"{name} by {pairs.mean(own):+.2f}"
            for name, own in changes
            if abs(pairs.mean(own)) > _CLEAR * pairs.margin(own)
        ]:
            notices.append(
                f"The diagnosed rates moved between the sittings: {listed(moved, 16)}. If people "
                "learned or forgot, agreement understates the test's reliability; transitions "
                "tell real change from error."
            )
        return notices

    @cached_property
    def conclusion(self) -> str:
        """Whether the judge's prediction held."""
        table = self.table
        if table["predicted"].isna().all():
            return "No prediction: the judge needs the first sitting's answers, and replicates."
        excess = table["observed"] - table["predicted"]
        margins = (
            np.hypot(
                table["upper"] - table["lower"], table["predicted_upper"] - table["predicted_lower"]
            )
            / 2
        )
        parts = [
            f"{word} than predicted for {listed(table.index[sign * excess > _CLEAR * margins], 16)}"
            for word, sign in (("less", -1), ("more", 1))
            if (sign * excess > _CLEAR * margins).any()
        ]
        if not parts:
            return "The sittings agree as the judge predicted, within chance."
        return (
            f"The sittings agree {', and '.join(parts)}. Real change, or a day's form, lowers "
            "agreement; remembered answers raise it."
        )

    def tables(self) -> dict[str, pd.DataFrame]:
        """What a report writes as CSV files.

        Returns:
            The tables by the names of their files. None names anyone.

        Example:
            >>> import cdarel
            >>> diagnoses = cdarel.fit(*cdarel.datasets.ecpe()).profiles()
            >>> list(cdarel.agreement(diagnoses, diagnoses).tables())
            ['agreement', 'cross_table', 'profiles']
        """
        profiles = self.by_profile.head(_MOST_PAIRS_LISTED).to_frame()
        tables = self.table, self.cross_table.add_prefix("second_"), profiles
        return dict(zip(TABLES, tables, strict=True))

    def to_dict(self) -> dict[str, Any]:
        """The result as `cdarel agreement --json` prints it.

        Returns:
            Plain types, with None for an undefined number.

        Example:
            >>> import cdarel
            >>> diagnoses = cdarel.fit(*cdarel.datasets.fraction()).profiles()
            >>> cdarel.agreement(diagnoses, diagnoses).to_dict()["agreement"]["A1"]["kappa"]
            1.0
        """
        document = {
            "examinees": self.n_examinees,
            "agreement": self.table.to_dict("index"),
            "cross_table": self.tables()["cross_table"].reset_index().to_dict("records"),
            "conclusion": self.conclusion,
            "notices": self.notices,
        }
        return without_nan(document)

    def blocks(self, full: bool) -> list[Block]:
        columns = {
            name: [
                interval_text(*row)
                for row in self.table[[name, f"{ends}lower", f"{ends}upper"]].to_numpy()
            ]
            for name, ends in (("observed", ""), ("predicted", "predicted_"), ("kappa", "kappa_"))
            if name != "predicted" or self.table[name].notna().any()
        }
        return [
            f"How often two sittings gave {self.n_examinees:,} examinees the same diagnosis "
            "[95% interval]",
            pd.DataFrame(columns, list(self.table.index)),
            self.conclusion,
            "",
            "The first diagnosis by the second",
            self.cross_table.round(1).add_prefix("second: "),
            *self.notices,
        ]
