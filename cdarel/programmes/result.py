"""The result of `transitions`, under the user's labels."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.groups.dif import between_groups
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.cdm.model import Model
from cdarel.cdm.profiles import labels_of
from cdarel.engine.patterns import pack
from cdarel.programmes.changes import Diagnoses, diagnose, population_values
from cdarel.programmes.estimating import Analysis
from cdarel.programmes.matching import ORDINALS
from cdarel.programmes.wording import MEANINGS, notices_of
from cdarel.reliability.formulas.indices import Values
from cdarel.reliability.refits.intervals import Intervals
from cdarel.reliability.tables import WHOLE_PROFILE, readable, tidy_table
from cdarel.support import criteria
from cdarel.support.display import Block, Displayable, likelihood_line, model_facts, without_nan
from cdarel.support.typing import Flags

TABLES = ("attributes", "indices", "profiles", "items", "examinees")
_CHANGE = ["before", "after", "gain", "learning", "forgetting"]
_JUDGED = [name for name in MEANINGS if name.endswith("_adjusted")]
_MOST_PAIRS_LISTED = 1024


class Transitions(Displayable):
    """The result of `cdarel.transitions`. Whatever takes time is computed when first asked for.

    Attributes:
        converged: whether the estimation met its tolerance.
        n_examinees: those with an answer in either sitting.
        n_items: a repeated item counts once, unless it is `free`.
        n_parameters: the free parameters.
        meanings: of the columns of the tables.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> result = cdarel.transitions(responses.iloc[:, :14], responses.iloc[:, 14:], qmatrix)
        >>> list(result.attributes)
        ['before', 'after', 'gain', 'learning', 'forgetting', '00', '01', '10', '11']
    """

    meanings = MEANINGS

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._space, joint = analysis, analysis.joint.space, analysis.joint
        self.converged, self.n_parameters = joint.converged, joint.parameters
        self.n_examinees, self.n_items = (
            analysis.sittings.paired.size,
            len(analysis.sittings.qmatrix.items),
        )

    @property
    def name(self) -> str:
        """The item rule, such as "dina"."""
        return self.model.name

    @property
    def loglik(self) -> float:
        """The log-likelihood of both sittings, at its maximum."""
        return self._analysis.maximum.loglik

    @property
    def aic(self) -> float:
        """Akaike's information criterion; lower is better."""
        return criteria.aic(self.loglik, self.n_parameters)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        return criteria.bic(self.loglik, self.n_parameters, self.n_examinees)

    @cached_property
    def model(self) -> Model:
        """The items as calibrated on both sittings, with each sitting's shares as a group's."""
        return Model(self._analysis.calibration)

    @cached_property
    def attributes(self) -> pd.DataFrame:
        """By attribute: mastery before and after, the gain, and the shares of the transitions."""
        index = pd.Index(self._space.attributes, name="attribute")
        return pd.DataFrame(population_values(self._analysis.joint).attribute, index)

    @cached_property
    def class_probabilities(self) -> pd.DataFrame:
        """The share of each pair of profiles: the first sitting's × the second's."""
        order, labels = self._space.display_order, pd.Index(self._space.profile_labels)
        shares = self._analysis.joint.shares[np.ix_(order, order)]
        return pd.DataFrame(shares, labels.rename("before"), labels.rename("after"))

    @cached_property
    def reliability(self) -> pd.DataFrame:
        """Of the transitions and gains of those who sat both: by attribute, and in whole."""
        values, index = self._estimates[0], [*self._space.attributes, WHOLE_PROFILE]
        columns = {
            name: np.append(own, values.pattern.get(name, np.nan))
            for name, own in values.attribute.items()
            if name not in self.attributes
        }
        return pd.DataFrame(columns, pd.Index(index, name="attribute"))

    def tidy(self) -> pd.DataFrame:
        """Every figure of `attributes` and `reliability`, with its 95% interval.

        Returns:
            A row per figure, with the columns level, attribute, index, estimate, lower and upper.

        Example:
            >>> import cdarel
            >>> responses, qmatrix = cdarel.datasets.ecpe()
            >>> halves = responses.iloc[:, :14], responses.iloc[:, 14:]
            >>> tidy = cdarel.transitions(*halves, qmatrix, replicates=0).tidy()
            >>> len(tidy[tidy["index"] == "gain"])
            4
        """
        return tidy_table(self._space.attributes, *self._estimates)

    @cached_property
    def _estimates(self) -> tuple[Values, Intervals]:
        return self._analysis.estimates()

    @cached_property
    def _diagnoses(self) -> Diagnoses:
        """Of every row, also those that the sample leaves out."""
        sittings = self._analysis.sittings
        order, ladders = sittings.stacked.items.order, sittings.stacked.ladders
        scores = np.hsplit(sittings.paired.responses.values, 2)
        patterns = [pack(ladders.to_steps(own), order=order, merge=False)[0] for own in scores]
        return diagnose(self._analysis.scoring, patterns)

    @cached_property
    def probabilities(self) -> pd.DataFrame:
        """Examinees × (attribute, transition): the probability of each, labelled such as "01"."""
        found, space = self._diagnoses.probabilities, self._space
        columns = {
            (name, f"{first}{second}"): found[:, k, first, second]
            for k, (name, top) in enumerate(zip(space.attributes, space.levels, strict=True))
            for first, second in np.ndindex(top + 1, top + 1)
        }
        table = pd.DataFrame(columns, self._analysis.sittings.paired.responses.examinees)
        return table.rename_axis(columns=["attribute", "transition"])

    @cached_property
    def examinees(self) -> pd.DataFrame:
        """Who learned and who forgot.

        The columns: which sittings they `sat`, the profile `before` and `after`, the attributes
        `learned` and `forgotten`, the expected `gain` in all, and the `probability` that all of
        that is right. A sitting that they missed has no profile, and they have no transitions.
        """
        found, read = self._diagnoses, self._analysis.sittings.paired.responses
        first, second = (own.max(axis=1) >= 0 for own in np.hsplit(read.values, 2))
        both = first & second

        def named(flags: Flags) -> np.ndarray:
            codes, masks = pd.factorize(self._space.masks(flags))
            return np.array(["; ".join(self._space.names(mask)) for mask in masks], object)[codes]

        columns = {
            "sat": np.array(["neither", *ORDINALS, "both"], object)[first + 2 * second],
            "before": np.where(first, labels_of(found.before), ""),
            "after": np.where(second, labels_of(found.after), ""),
            "learned": named((found.after > found.before) & both[:, None]),
            "forgotten": named((found.after < found.before) & both[:, None]),
            "gain": np.where(both, found.gains[:, -1], np.nan),
            "probability": np.where(both, found.certainty, np.nan),
        }
        return pd.DataFrame(columns, read.examinees)

    @cached_property
    def drift(self) -> pd.DataFrame:
        """The tests of the repeated items between the sittings, as `cdarel.dif` gives them."""
        return self._item_tests.table(ORDINALS)

    @cached_property
    def _item_tests(self) -> ItemTests:
        return between_groups(self._analysis.base, self._analysis.sittings.as_groups())

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of these results should know."""
        return notices_of(self._analysis, self._item_tests)

    def tables(self) -> dict[str, pd.DataFrame]:
        """What a report writes as CSV files.

        Returns:
            The tables by the names of their files. Only "examinees" names anyone.

        Example:
            >>> import cdarel
            >>> responses, qmatrix = cdarel.datasets.ecpe()
            >>> halves = responses.iloc[:, :14], responses.iloc[:, 14:]
            >>> list(cdarel.transitions(*halves, qmatrix, replicates=0).tables())
            ['attributes', 'indices', 'profiles', 'items', 'examinees']
        """
        chances = self.probabilities
        chances = chances.set_axis([f"{name} {move}" for name, move in chances], axis=1)
        pairs = self.class_probabilities.stack().nlargest(_MOST_PAIRS_LISTED)
        tables = (
            self.attributes,
            self.tidy().set_index(["level", "attribute", "index"]),
            pairs.to_frame("probability"),
            self._items(),
            pd.concat([self.examinees, chances], axis=1),
        )
        return dict(zip(TABLES, tables, strict=True))

    def _items(self) -> pd.DataFrame:
        return self.model.items.join(self.drift)

    def to_dict(self) -> dict[str, Any]:
        """The result as `cdarel transitions --json` prints it.

        Returns:
            Plain types, with None for an undefined number.

        Example:
            >>> import cdarel
            >>> responses, qmatrix = cdarel.datasets.ecpe()
            >>> halves = responses.iloc[:, :14], responses.iloc[:, 14:]
            >>> cdarel.transitions(*halves, qmatrix, replicates=0).to_dict()["model"]["items"]
            28
        """
        document = {
            "model": model_facts(self),
            "attributes": self.attributes.to_dict("index"),
            "reliability": self.reliability.to_dict("index"),
            "intervals": self.tidy().to_dict("records"),
            "drift": self.drift.reset_index().to_dict("records"),
            "notices": self.notices,
        }
        return without_nan(document)

    def blocks(self, full: bool) -> list[Block]:
        tidy, judged = self.tidy(), bool(self._analysis.replicates)
        interval = " [95% interval]" * judged
        caveat = interval or ", NOT adjusted for the sample or for misfit"
        leading = _JUDGED if judged else ["accuracy", "gain_reliability"]
        what = "Mean levels" if self._space.has_levels else "Mastery"
        blocks: list[Block] = [
            f"{self._analysis.base.title} in two sittings: {self.n_examinees:,} examinees, "
            f"{self.n_items:,} items",
            *([likelihood_line(self)] if full or not self._analysis.crowded else []),
            "",
            f"{what} before and after; for the whole profile, summed over the attributes{interval}",
            readable(tidy, _CHANGE[:3], intervals=True),
            "The chances of moving up (learning) and down (forgetting), for those who could",
            readable(tidy, _CHANGE[3:], intervals=True),
            f"How far one examinee's transition, and gain, can be trusted{caveat}",
            readable(tidy, leading, intervals=True),
        ]
        if full:
            plain = [name for name in self.reliability if name not in leading]
            blocks += [
                "The shares of the transitions: the state before, then after",
                readable(tidy, list(self.attributes)[len(_CHANGE) :], intervals=True).T,
                "The other indices, which take the fitted model as true",
                readable(tidy, plain, intervals=True).T,
                "The items, and whether each changed between the sittings",
                self._items(),
            ]
        return [*blocks, *self.notices]
