"""A calibration under the user's labels, which classifies without the data it came from."""

from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.cdm import storage
from cdarel.cdm.calibration import RULE_NAMES, Calibration
from cdarel.cdm.classification import Classification
from cdarel.cdm.effects import Effects
from cdarel.cdm.estimator import LINK_FUNCTIONS
from cdarel.inputs import ReadOptions, read_responses
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import listed
from cdarel.support.files import PathLike, as_path, write_files


class Model(Displayable):
    """A calibrated diagnostic model, as `cdarel.load` returns it.

    Tables by item have a row for each step of a graded item, labelled (item, step).

    Example:
        >>> import cdarel
        >>> cdarel.fit(*cdarel.datasets.fraction()).model
        DINA model of 15 items on A1, A2, A3, A4 and A5
    """

    def __init__(self, calibration: Calibration) -> None:
        self.calibration, self._layout = calibration, calibration.layout

    @property
    def name(self) -> str:
        """The item rule, such as "dina", or "mixed" if the items' rules differ."""
        return self.calibration.settings.name

    @property
    def title(self) -> str:
        """The name as it is printed, with the structure and the prior."""
        return self.calibration.title

    @property
    def attributes(self) -> tuple[str, ...]:
        """In the Q-matrix's column order."""
        return self._layout.space.attributes

    @cached_property
    def qmatrix(self) -> pd.DataFrame:
        """Items × attributes: 1 where the item needs the attribute, or the level it needs."""
        index, columns = self._layout.ladders.index(), pd.Index(self.attributes, name="attribute")
        return pd.DataFrame(self._layout.qmatrix.values.astype(int), index, columns)

    @cached_property
    def items(self) -> pd.DataFrame:
        """By item: `guess` with none of its attributes, and `slip` with all of them."""
        starts, positions = self._layout.cell_starts, self._layout.items.positions
        cells = self.calibration.cells
        guess, slip = cells[starts[positions]], 1 - cells[starts[positions + 1] - 1]
        return pd.DataFrame({"guess": guess, "slip": slip}, self._layout.ladders.index())

    @cached_property
    def rules(self) -> pd.DataFrame:
        """By item: its likeliest `rule`, and that rule's `probability`.

        The flexible model learns them: "dina", "dino", "additive" or "general", or "single" for an
        item of one attribute, where all are the same. Other models are sure of their rules.
        """
        layout, chances = self._layout, self.calibration.rule_probabilities
        rules, probability = np.array(layout.rules), np.ones(layout.steps)
        if chances is not None:
            single = np.bitwise_count(layout.needs) == 1
            rules = np.where(single, "single", np.array(RULE_NAMES)[chances.argmax(axis=1)])
            probability = np.where(single, 1, chances.max(axis=1))
        order = layout.items.positions
        columns = {"rule": rules[order], "probability": probability[order]}
        return pd.DataFrame(columns, layout.ladders.index())

    @cached_property
    def class_probabilities(self) -> pd.Series:
        """By profile, labelled "010" in the Q-matrix's column order."""
        calibration = self.calibration.tabulated("The table of the profiles' shares")
        space = calibration.layout.space
        index = pd.Index(space.profile_labels, name="profile")
        return pd.Series(calibration.shares[space.display_order], index, name="probability")

    @cached_property
    def mastery_rates(self) -> pd.Series:
        """By attribute: the share of the population who have it, or their mean level."""
        index = pd.Index(self.attributes, name="attribute")
        return pd.Series(self.calibration.mean_levels, index, name="mastery_rate")

    @cached_property
    def group_probabilities(self) -> pd.DataFrame:
        """Profiles × groups: each group's own shares. Without groups there are no columns."""
        space, groups = self._layout.space, self.calibration.group_shares
        columns = {name: shares[space.display_order] for name, shares in groups.items()}
        return pd.DataFrame(columns, self.class_probabilities.index).rename_axis(columns="group")

    @property
    def anchors(self) -> tuple[str, ...]:
        """The items that were held at an older calibration's values."""
        return self.calibration.anchors

    @cached_property
    def success_probabilities(self) -> pd.DataFrame:
        """Items × profiles: the probability of a correct answer, or of clearing a step reached."""
        calibration = self.calibration.tabulated("The table of items by profiles")
        layout = calibration.layout
        places = np.ix_(layout.items.positions, layout.class_of[layout.space.display_order])
        values = calibration.success[places]
        return pd.DataFrame(values, layout.ladders.index(), self.class_probabilities.index)

    def effects(self, link: str | None = None) -> pd.Series:
        """Each item's chances as an intercept, main effects and interactions.

        Args:
            link: "identity", "logit" or "log". By default each item takes its own: logit for
                LCDM and LLM, log for R-RUM, and identity for the rest.

        Returns:
            The estimates, by item and term.

        Example:
            >>> import cdarel
            >>> fit = cdarel.fit(*cdarel.datasets.fraction(), "gdina", starts=1)
            >>> fit.effects("logit").index.get_level_values("term")[:2].tolist()
            ['intercept', 'A1']
        """
        index = self._layout.ladders.index()
        effects: dict[tuple[Any, ...], float] = {}
        for place, label in enumerate(index.to_frame().itertuples(index=False, name=None)):
            own = Effects(self._layout, place, link)
            values = own.of(LINK_FUNCTIONS[own.link](self.calibration.cells[own.cells]))
            effects |= {(*label, term.name): v for term, v in zip(own.terms, values, strict=True)}
        return pd.Series(effects, name="estimate").rename_axis([*index.names, "term"])

    def classify(self, responses: Any, **options: Unpack[ReadOptions]) -> Classification:
        """Diagnose a new cohort or one examinee.

        Args:
            responses: a DataFrame, array or path; or one examinee as a Series or dict. Items are
                matched by name, and those that are absent count as missing.
            **options: how to read them, as for `cdarel.fit`.

        Returns:
            Their classification.

        Example:
            >>> import cdarel
            >>> responses, qmatrix = cdarel.datasets.ecpe()
            >>> cdarel.fit(responses, qmatrix).classify(responses.iloc[0]).profiles().shape
            (1, 3)
        """
        qmatrix = self._layout.qmatrix
        read = read_responses(
            responses, qmatrix.items, scores=qmatrix.scores, short_form=True, **options
        )
        return Classification(self.calibration, read)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write versioned JSON that holds no examinee's data.

        Args:
            path: the file to write.
            overwrite: whether a file that exists may be replaced.

        Example:
            >>> import cdarel, tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     cdarel.fit(*cdarel.datasets.ecpe()).save(f"{folder}/model.json")
        """
        write_files({as_path(path): storage.dumps(self.calibration)}, overwrite)

    def blocks(self, full: bool) -> list[Block]:
        count = len(self._layout.qmatrix.items)
        heading = f"{self.title} model of {count} items on {listed(self.attributes, 16)}"
        return [heading, self.item_table()] if full else [heading]

    def item_table(self) -> pd.DataFrame:
        """`items`, with the rules where they were learned."""
        return (
            self.items
            if self.calibration.rule_probabilities is None
            else self.items.join(self.rules)
        )


def load(path: PathLike) -> Model:
    """Open a saved model, of this or any earlier release.

    Args:
        path: a file that `save` or `cdarel assess --out` wrote.

    Returns:
        The model.

    Example:
        >>> import cdarel, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     cdarel.fit(*cdarel.datasets.ecpe()).save(f"{folder}/model.json")
        ...     cdarel.load(f"{folder}/model.json").name
        'dina'
    """
    return Model(storage.read(as_path(path)))
