"""The result of `plan`, under the user's labels."""

from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.model import Model
from cdarel.planning.forecast import Forecast, PlannedTest
from cdarel.planning.lengthening import GOAL_INDICES, Lengthening
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, check_choice, listed
from cdarel.support.parallel import available_cores, in_threads, with_progress

# Forecasts with and without an item share their random numbers, so fewer examinees serve.
_REMOVAL_SHARE = 4


class Plan(Displayable):
    """Every figure is model-implied: what the model's own population would give under MAP."""

    def __init__(self, model: Model, basis: str, seed: int) -> None:
        self.model, self.basis, self.seed = model, basis, seed
        calibration, layout = model.calibration, model.calibration.layout
        success = calibration.success.take(layout.class_of, axis=1)
        self.test = PlannedTest(success, calibration.shares, layout.space)
        self.search: Lengthening | None = None
        self._labels = pd.Index([*model.attributes, WHOLE_PROFILE])

    @cached_property
    def baseline(self) -> Forecast:
        return self.test.forecast(self.seed)

    @property
    def exact(self) -> bool:
        return self.test.exact

    @property
    def forecast(self) -> pd.DataFrame:
        """By attribute and for the whole profile: accuracy, retest, and their standard errors."""
        return self._table(self.baseline)

    def removal_costs(self, index: str = "accuracy") -> pd.DataFrame:
        """Items × attributes: how much lower `index` would be without the item."""
        row = GOAL_INDICES.index(check_choice("index", index, GOAL_INDICES))
        costs = self._removal_costs[self.model.calibration.layout.items.positions, row]
        return pd.DataFrame(costs, self.model.items.index, self._labels)

    @property
    def reached(self) -> bool:
        return self._searched().reached

    @property
    def added_items(self) -> pd.DataFrame:
        """The Q-matrix rows of the advised items."""
        needs = np.array(self._searched().needs, np.int64)
        names = pd.Index([f"new{number + 1}" for number in range(len(needs))], name="item")
        return pd.DataFrame(
            self.model.calibration.layout.space.values(needs), names, list(self.model.attributes)
        )

    @property
    def forecast_after(self) -> pd.DataFrame:
        """As `forecast`, with the advised items added."""
        return self._table(self._searched().steps[-1])

    @property
    def advice(self) -> str:
        search = self._searched()
        goal, count = search.goal, len(search.needs)
        whom = "every attribute" if goal.level == "attribute" else "the whole profile"
        subject = "An accuracy" if goal.index == "accuracy" else "A retest agreement"
        aim = f"{subject} of {goal.target:g} for {whom}"
        quality = f"guess {search.guess:.2f}, slip {search.slip:.2f}"
        if not search.reached:
            return (
                f"{aim} is out of reach: {count} added items ({quality}) give only "
                f"{goal.worst(search.steps[-1]):.3f}. It takes better items or a lower target."
            )
        if not count:
            return f"{aim} is already reached."
        kinds = Counter(
            " + ".join(self.model.calibration.layout.space.names(needs)) for needs in search.needs
        )
        what = listed((f"{number} on {kind}" for kind, number in kinds.most_common()), 20)
        return f"{aim} takes {count} more item{'s' * (count > 1)} ({quality}): {what}."

    @property
    def method(self) -> str:
        if self.exact:
            return "exact"
        return f"simulated, standard error at most {self.baseline.errors.max():.4f}"

    def to_dict(self) -> dict[str, Any]:
        document = {
            "basis": self.basis,
            "exact": self.exact,
            "forecast": self.forecast.to_dict("index"),
        }
        if self.search:
            document["reached"], document["advice"] = self.reached, self.advice
            document["added_items"] = self.added_items.to_dict("index")
            document["forecast_after"] = self.forecast_after.to_dict("index")
        return document

    @cached_property
    def _removal_costs(self) -> np.ndarray:
        test, examinees = self.test, self.test.examinees // _REMOVAL_SHARE
        count = len(test.success)

        def without(item: int) -> np.ndarray:
            return test.without_item(item).forecast(self.seed, examinees).values

        done = with_progress(
            in_threads(without, range(count), available_cores()), "Items", count, True
        )
        return test.forecast(self.seed, examinees).values - np.array(list(done))

    def _searched(self) -> Lengthening:
        if self.search is None:
            raise CdarelError("There is no advice without a target. Pass one, such as target=0.9.")
        return self.search

    def _table(self, forecast: Forecast) -> pd.DataFrame:
        values = np.vstack([forecast.values, forecast.errors]).T
        return pd.DataFrame(values, self._labels, [*GOAL_INDICES, "accuracy_se", "retest_se"])

    def comparison(self) -> pd.DataFrame:
        """The baseline, beside the forecast with the advised items if there are any."""
        table = self.forecast[list(GOAL_INDICES)]
        if self.search and self.search.needs:
            after = self.forecast_after[list(GOAL_INDICES)]
            return table.join(after.add_suffix(" with added items"))
        return table

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [
            f"Model-implied forecast ({self.method}), from {self.basis}",
            self.comparison(),
        ]
        if self.search:
            blocks.append(self.advice)
            if self.search.needs and self.reached:
                blocks.append(self.added_items)
        return blocks + self.removal_blocks() if full else blocks

    def removal_blocks(self) -> list[Block]:
        return ["Accuracy lost by removing an item", self.removal_costs()]
