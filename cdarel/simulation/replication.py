"""One replication under the user's labels: what is true, and what was found."""

from copy import deepcopy
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.profiles import labels_of
from cdarel.cdm.result import Fit
from cdarel.reliability.assessment import Assessment
from cdarel.simulation.conditions import Condition
from cdarel.simulation.diagnosers import Diagnoser, answer_frame
from cdarel.simulation.qmatrices import as_frame
from cdarel.simulation.worlds.world import World
from cdarel.support.errors import CdarelError


class Replication:
    """What a study hands to an outcome of your own. Tables by item have a row for each step.

    Attributes:
        condition: the level of every factor.
        number: of the replication within its condition, from 0.
        fit: as from `cdarel.fit`; None under a classifier of your own.
        assessment: as from `cdarel.assess`, with the indices that the study lists; likewise.

    Example:
        >>> import tempfile
        >>> from cdarel import simulation
        >>> def missed_masters(replication, rng):
        ...     return (replication.diagnoses < replication.true_profiles).mean()
        >>> own = {"missed": missed_masters}
        >>> study = simulation.Study(N=100, replications=2, indices=[], custom_outcomes=own)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     study.run(folder, jobs=1).outcomes()["outcome"].tolist()[-3:]
        ['missed.A1', 'missed.A2', 'missed.A3']
    """

    def __init__(
        self, condition: Condition, number: int, world: World, diagnoser: Diagnoser
    ) -> None:
        self._condition, self._world, self._diagnoser = condition, world, diagnoser
        self.condition: dict[str, Any] = deepcopy(condition.levels)
        self.number = number
        self.fit: Fit | None = None
        self.assessment: Assessment | None = None

    @property
    def responses(self) -> pd.DataFrame:
        """Examinees × items; a missing answer is NaN."""
        return answer_frame(self._diagnoser.data.responses)

    @property
    def groups(self) -> pd.Series:
        """Each examinee's, from 1. The last is the focal group."""
        return pd.Series(self._world.sample.groups + 1, name="group")

    @property
    def qmatrix(self) -> pd.DataFrame:
        """The Q-matrix that the fit or classifier was given."""
        return as_frame(self._world.given)

    @property
    def diagnoses(self) -> pd.DataFrame:
        """Examinees × attributes, by the condition's decision rule or classifier."""
        return self._by_attribute(self._diagnoses)

    @property
    def true_profiles(self) -> pd.DataFrame:
        """Examinees × attributes."""
        return self._by_attribute(self._world.sample.profiles)

    @property
    def true_qmatrix(self) -> pd.DataFrame:
        """The Q-matrix that generated the answers."""
        return as_frame(self._condition.qmatrix)

    @property
    def true_items(self) -> pd.DataFrame:
        """By item: `guess` and `slip` outside the focal group, its `rule`, and if it has `dif`."""
        items, ladders = self._world.items, self._diagnoser.data.ladders
        by_item = {"rule": np.array(items.rules), "dif": self._world.dif}
        columns = {name: values[ladders.item_of] for name, values in by_item.items()}
        return pd.DataFrame({"guess": items.guess, "slip": items.slip, **columns}, ladders.index())

    @property
    def true_success_probabilities(self) -> pd.DataFrame:
        """Items × profiles, outside the focal group and before `residual` and `continuous`."""
        index = self.true_class_probabilities.index
        items, order = self._world.items, self._condition.layout.space.display_order
        return pd.DataFrame(
            (items.node_shares @ items.success)[:, order],
            self._diagnoser.data.ladders.index(),
            index,
        )

    @property
    def true_class_probabilities(self) -> pd.Series:
        """The population's share of each permitted profile, labelled as in a fit."""
        condition, groups = self._condition, self.condition["groups"]
        if not condition.is_listed:
            raise CdarelError(
                "This world has too many profiles to list. Work from true_profiles and true_items."
            )
        order, (others, focal) = condition.layout.space.display_order, condition.shares
        index = pd.Index(labels_of(condition.profiles[order]), name="profile")
        return pd.Series((others + (focal - others) / groups)[order], index, name="probability")

    @cached_property
    def _diagnoses(self) -> np.ndarray:
        return self._diagnoser.space.values(self._diagnoser.own())

    def _by_attribute(self, values: np.ndarray) -> pd.DataFrame:
        columns = pd.Index(self._condition.qmatrix.attributes, name="attribute")
        return pd.DataFrame(values, columns=columns, copy=True)
