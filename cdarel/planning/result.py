"""The result of `plan`, under the user's labels."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.planning.footing import usual_length
from cdarel.planning.forecast import Forecast, Forecaster
from cdarel.planning.lengthening import GOAL_INDICES, Lengthening
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, check_choice, listed
from cdarel.support.parallel import with_progress
from cdarel.support.typing import Floats

# Forecasts with and without an item share their answers, so a part of the examinees serves.
_REMOVAL_SHARE = 0.25
# The advice is called rough if the verdict's interval reaches this far below its figure.
_LARGE_DOUBT = 0.04
# A fall beyond the simulation's noise: many items of one kind can sway a related attribute.
_REAL_LOSS = 0.01


class Plan(Displayable):
    """The result of `cdarel.plan`. All that concerns added items needs a target.

    Attributes:
        forecast: by attribute and for the whole profile, the present test's `accuracy` and
            `retest`, and the errors that the plan's own simulation leaves in them.
        exact: whether that forecast sums over every possible pattern of answers.
        basis: the model that diagnoses, in words.

    Example:
        >>> import cdarel
        >>> print(cdarel.plan([[1, 0], [0, 1]], target=0.7).advice)
        On these assumptions, an accuracy of 0.7 for every attribute is already reached...
    """

    def __init__(self, forecaster: Forecaster, search: Lengthening | None, progress: bool) -> None:
        self._forecaster, self._search, self._progress = forecaster, search, progress
        self._footing, self._space = forecaster.footing, forecaster.space
        self._labels = pd.Index([*self._space.attributes, WHOLE_PROFILE])
        self.forecast, self.basis = self._table(forecaster.baseline), self._footing.basis
        self.exact = forecaster.is_exact(forecaster.test)

    @property
    def reached(self) -> bool:
        """Whether the target is met, with the added items if there are any."""
        return self._searched().reached

    @property
    def added_items(self) -> pd.DataFrame:
        """The Q-matrix rows of the advised items."""
        rows = self._space.values(self._added_needs())
        names = pd.Index([f"new{number + 1}" for number in range(len(rows))], name="item")
        return pd.DataFrame(rows, names, list(self._space.attributes))

    @property
    def forecast_after(self) -> pd.DataFrame:
        """As `forecast`, with the advised items added."""
        return self._table(self._searched().forecast)

    @property
    def advice(self) -> str:
        """What it takes to reach the target, in sentences that can stand alone."""
        goal, condition = self._searched().goal, self._footing.condition
        whom = "every attribute" if goal.level == "attribute" else "the whole profile"
        subject = "an accuracy" if goal.index == "accuracy" else "a retest agreement"
        opening = f"{condition}, {subject}" if condition else subject.capitalize()
        return f"{opening} of {goal.target:g} for {whom} {self._outcome()}"

    @property
    def assumptions(self) -> list[str]:
        """Sentences on what the figures rest on."""
        sentences = list(self._footing.assumptions)
        if self._search and self._search.added:
            sentences.append(
                "Every examinee takes each added item. It is scored right or wrong, needs all the "
                "attributes named, and its guess and slip are known."
            )
        return sentences

    @property
    def method(self) -> str:
        """How the figures were computed, in a few words."""
        if self._footing.verdict is not None:
            return "on the verdict's scale"
        errors = self._forecaster.baseline.errors
        return "exact" if self.exact else f"simulated, standard error at most {errors.max():.4f}"

    def removal_costs(self, index: str = "accuracy") -> pd.DataFrame:
        """How much lower an index would be without each item, with all its steps.

        Args:
            index: "accuracy" or "retest".

        Returns:
            Items × the attributes and the whole profile.

        Example:
            >>> import cdarel
            >>> costs = cdarel.plan([[1, 0], [0, 1]]).removal_costs()
            >>> costs.round(2).iloc[0].tolist()
            [0.3, 0.0, 0.24]
        """
        row = GOAL_INDICES.index(check_choice("index", index, GOAL_INDICES))
        items = pd.Index(self._footing.calibration.layout.ladders.items, name="item")
        return pd.DataFrame(self._removal_costs[:, row], items, self._labels)

    def comparison(self) -> pd.DataFrame:
        """The present figures, beside those with the advised items if there are any.

        Returns:
            By attribute and for the whole profile: `accuracy` and `retest`, and the same names
            followed by "with added items".

        Example:
            >>> import cdarel
            >>> cdarel.plan([[1, 0], [0, 1]], target=0.89).comparison().shape
            (3, 4)
        """
        table = self.forecast[list(GOAL_INDICES)]
        if self._search and self._search.added:
            after = self.forecast_after[list(GOAL_INDICES)]
            return table.join(after.add_suffix(" with added items"))
        return table

    def to_dict(self) -> dict[str, Any]:
        """The plan without the removal costs.

        Returns:
            Plain types, for JSON.

        Example:
            >>> import cdarel
            >>> cdarel.plan([[1, 0], [0, 1]], target=0.7).to_dict()["reached"]
            True
        """
        document = {
            "basis": self.basis,
            "exact": self.exact,
            "assumptions": self.assumptions,
            "forecast": self.forecast.to_dict("index"),
        }
        if self._search:
            document["reached"], document["advice"] = self.reached, self.advice
            document["added_items"] = self.added_items.to_dict("index")
            document["forecast_after"] = self.forecast_after.to_dict("index")
        return document

    def blocks(self, full: bool) -> list[Block]:
        heading = f"Model-implied forecast ({self.method}), from {self.basis}"
        if self._footing.verdict is not None:
            heading = f"Forecast {self.method}, for {self.basis}"
        blocks: list[Block] = [heading, self.comparison()]
        if self._search:
            blocks.append(self.advice)
            if self._search.added and self.reached:
                blocks.append(self.added_items)
        blocks += self.assumptions
        if full:
            blocks += ["", "Accuracy lost by removing an item", self.removal_costs()]
        return blocks

    def _outcome(self) -> str:
        search, new, footing = self._searched(), self._forecaster.test.new_items, self._footing
        goal, count = search.goal, len(search.added)
        before, after = (
            goal.pick(self._forecaster.baseline.values),
            goal.pick(search.forecast.values),
        )
        lowest = "the lowest" if goal.level == "attribute" else "it"
        items = f"item{'s' * (count != 1)} (guess {new.guess:.2f}, slip {new.slip:.2f})"
        change = f"from {before.min():.3f} to {after.min():.3f}"
        if not search.reached:
            tried = f"{count} added {items} would take {lowest} {change}"
            lowered = np.array(self._labels)[after < before - _REAL_LOSS]
            tried += f", and lower {listed(lowered)}" * bool(len(lowered))
            return (
                f"is out of reach: {tried if count else f'{lowest} is {before.min():.3f}'}. It "
                f"takes {footing.remedy}better items, more of them, or a lower target."
            )
        if not count:
            state = "would need no more items" if footing.best_case else "is already reached"
            doubt = ""
            if footing.lower is not None and (end := goal.pick(footing.lower).min()) < goal.target:
                doubt = f" That is not certain, since an interval reaches down to {end:.3f}."
            return f"{state}: {lowest} is {before.min():.3f}.{doubt}"
        kinds = Counter(" + ".join(self._space.requirements(own)) for own in self._added_needs())
        what = listed((f"{number} on {kind}" for kind, number in kinds.most_common()), 60)
        given = ""
        if footing.data and footing.data.has_missing:
            given = (
                f" Every examinee must take {'them all' if count > 1 else 'it'}, on top of the "
                f"{usual_length(footing.data)} items that they now answer on average."
            )
        rise = f"{lowest.capitalize()} then rises {change}."
        if footing.lower is not None:
            weakest = before.argmin()
            if (room := before[weakest] - goal.pick(footing.lower)[weakest]) > _LARGE_DOUBT:
                rise += f" This is rough, as the present figure may itself be {room:.2f} lower."
        return f"takes {count} more {items}: {what}. {rise}{given}"

    @cached_property
    def _removal_costs(self) -> Floats:
        count = len(self._footing.calibration.layout.ladders.items)
        losses = (self._forecaster.loss_without(item, _REMOVAL_SHARE) for item in range(count))
        return np.array(list(with_progress(losses, "Removing items", count, self._progress)))

    def _added_needs(self) -> np.ndarray:
        return self._forecaster.test.new_items.needs[list(self._searched().added)]

    def _searched(self) -> Lengthening:
        if self._search is None:
            raise CdarelError("There is no advice without a target. Pass one, such as target=0.9.")
        return self._search

    def _table(self, forecast: Forecast) -> pd.DataFrame:
        columns = [*GOAL_INDICES, "accuracy_se", "retest_se"]
        return pd.DataFrame(np.vstack(forecast).T, self._labels, columns)
