"""What a recipe makes of data: the items' table and the profiles' shares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cdarel.cdm.classifier import Classes, Classifier
from cdarel.cdm.cohort import Cohort, Roster
from cdarel.cdm.data import Data, Membership
from cdarel.cdm.layout import Layout
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES
from cdarel.cdm.settings import MODEL_TITLES, Settings
from cdarel.cdm.unlisted.network import Network
from cdarel.engine.draw import draw_classes
from cdarel.engine.likelihood import ClassTable, make_table
from cdarel.support.typing import Floats, Integers

if TYPE_CHECKING:
    from cdarel.cdm.estimator import Maximum
    from cdarel.estimation.auto import Choice
    from cdarel.estimation.flexible import Solution

# The rules among which the flexible model's items choose.
RULE_NAMES = ("dina", "dino", "additive", "general")


class Estimation(NamedTuple):
    """How a calibration came about. One that was loaded or assumed has the defaults."""

    loglik: float = np.nan
    parameters: int = 0
    converged: bool = True
    iterations: int = 0
    start_logliks: tuple[float, ...] = ()
    notices: tuple[str, ...] = ()  # doubts that the estimate is the one that was sought
    maximum: "Maximum | None" = None  # what large-sample theory needs of a maximum likelihood
    solution: "Solution | None" = None  # the same for the flexible model
    choice: "Choice | None" = None  # what `auto` found
    remarks: tuple[str, ...] = ()  # for the reader, and no cause for a warning


@dataclass(frozen=True, eq=False)
class Calibration:
    """Items follow the layout's order, and shares by profile follow `space.profiles`."""

    layout: Layout
    settings: Settings
    classifier: Classifier  # under the pooled shares
    estimation: Estimation = field(default_factory=Estimation)
    group_shares: Mapping[str, Floats] = field(default_factory=dict)
    anchors: tuple[str, ...] = ()  # the items that were held at an older calibration's values
    vetted: bool = False  # the flexible model, or a DINA that auto found no worse
    # By item: the effective number of examinees behind it, for telling drift from noise.
    answer_counts: Mapping[str, float] = field(default_factory=dict)
    rule_probabilities: Floats | None = None  # of the flexible model: steps × rules

    @classmethod
    def from_cells(
        cls,
        layout: Layout,
        settings: Settings,
        cells: Floats,
        shares: Floats,
        node_weights: Floats | None = None,
        **more: Any,
    ) -> Self:
        """With `node_weights`, the cells have a last axis over the nodes."""
        if node_weights is None:
            cells, node_weights = cells[:, None], np.ones(1)
        by_class = np.bincount(layout.class_of, shares)
        of_class, even = by_class[layout.class_of], 1 / layout.sizes[layout.class_of]
        within = np.divide(shares, of_class, out=even, where=of_class > 0)
        classes = Classes(layout.space, layout.class_of, within, layout.classes)
        table = make_table(layout.by_column(cells), (node_weights[:, None] * by_class).ravel())
        return cls(layout, settings, Classifier(classes, table, len(node_weights)), **more)

    @property
    def table(self) -> ClassTable:
        return self.classifier.table

    @cached_property
    def success(self) -> Floats:
        """Items × classes, as a mean over the nodes."""
        joint = self.classifier.joint_shares
        columns = self.table.success[:, : joint.size]
        if len(joint) == 1:
            return columns
        return joint.sum(axis=1) @ columns.reshape(-1, *joint.shape)

    @cached_property
    def cells(self) -> Floats:
        if isinstance(self.classifier, Network):
            return self.cells_by_node @ self.classifier.node_weights
        cells = np.full(len(self.layout.cell_masks), 0.5)
        cells[self.layout.cell_by_class] = self.success
        return cells

    @cached_property
    def cells_by_node(self) -> Floats:
        """Cells × nodes."""
        if isinstance(self.classifier, Network):
            return self.classifier.parameters.chances
        joint = self.classifier.joint_shares
        by_class = self.table.success[:, : joint.size].reshape(-1, *joint.shape)
        cells = np.full((len(self.layout.cell_masks), len(joint)), 0.5)
        cells[self.layout.cell_by_class] = by_class.swapaxes(1, 2)
        return cells

    @cached_property
    def shares(self) -> Floats:
        by_class = self.classifier.joint_shares.sum(axis=0)
        return by_class[self.layout.class_of] * self.classifier.classes.within

    @cached_property
    def indicators(self) -> Floats:
        """(The cells, then the bits) × padded classes: the share of each class that has it."""
        layout, bits = self.layout, self.classifier.classes.summary.attributes
        cells = np.zeros((len(layout.cell_masks), bits.shape[1]))
        cells[layout.cell_by_class, np.arange(layout.classes)] = 1
        return np.vstack([cells, bits])

    @property
    def mean_levels(self) -> Floats:
        """By attribute: in the population, the share of masters or the mean level."""
        return np.bincount(self.layout.space.owners, self.classifier.rates)

    def tabulated(self, task: str) -> "Calibration":
        """With a share for each profile, for a task that needs them, or else a refusal."""
        layout, settings = self.layout, self.settings
        if not isinstance(self.classifier, Network):
            return self
        if layout.space.width > MOST_LISTED_ATTRIBUTES:
            raise layout.space.refusal(task)
        general = settings.with_rule("gdina")
        every_item = replace(layout.items, answered=np.ones(layout.steps, bool))
        layout = Layout(layout.qmatrix, general, every_item)
        return replace(self, layout=layout, classifier=self.classifier.tabulated(layout.space))

    @property
    def rule_title(self) -> str:
        return MODEL_TITLES[self.settings.name]

    @property
    def title(self) -> str:
        traits = {
            "for graded items": self.layout.ladders.graded,
            "under a hierarchy": self.settings.hierarchy,
            "with independent attributes": self.settings.structure == "independent",
            "with a higher-order structure": self.settings.structure == "higher_order",
            f"in {len(self.group_shares)} groups": self.group_shares,
            "on anchors": self.anchors,
            "(weak prior)": self.settings.prior,
        }
        return " ".join([self.rule_title, *(text for text, holds in traits.items() if holds)])

    def cohort(self, roster: Roster, rng: np.random.Generator) -> Cohort:
        """Draw the roster's profiles, each from its group's shares where those are known."""
        profiles, success, columns = self.draw(roster.size, rng, roster.groups)
        return Cohort(roster, success, columns, profiles)

    def draw(
        self, count: int, rng: np.random.Generator, groups: Membership | None = None
    ) -> tuple[Integers, Floats, Integers]:
        """New examinees' masks, chances as steps × columns, and each one's column."""
        if isinstance(self.classifier, Network):
            return *self.classifier.examinees(count, rng), np.arange(count)
        places = draw_classes(self.shares, count, rng)
        if groups and self.group_shares:
            for code, name in enumerate(groups.names):
                members = np.flatnonzero(groups.codes == code)
                shares = self.group_shares.get(name, self.shares)
                places[members] = draw_classes(shares, len(members), rng)
        columns, joint = self.layout.class_of[places], self.classifier.joint_shares
        if len(joint) > 1:
            columns += joint.shape[1] * draw_classes(joint.sum(axis=1), count, rng)
        return self.layout.space.profiles[places], self.table.success, columns

    def simulate(
        self, like: Data, rng: np.random.Generator, size: int | None = None
    ) -> tuple[Data, Integers]:
        """Answers and true profiles of as many examinees as `like` has, or of `size` new ones."""
        roster = Roster.of(like) if size is None else Roster.drawn(like, size, rng)
        cohort = self.cohort(roster, rng)
        return cohort.administer(rng), cohort.profiles
