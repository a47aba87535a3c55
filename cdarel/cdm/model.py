"""A calibrated diagnostic model, which classifies without the data it came from."""

from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.cdm import storage
from cdarel.cdm.classification import Classification
from cdarel.cdm.classifier import Classes, Classifier
from cdarel.cdm.effects import Effects
from cdarel.cdm.estimator import LINK_FUNCTIONS
from cdarel.cdm.layout import Layout
from cdarel.engine.likelihood import make_table
from cdarel.inputs import ReadOptions, read_responses
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import listed
from cdarel.support.files import PathLike, write_files
from cdarel.support.typing import Floats

MODEL_TITLES = {
    "dina": "DINA", "dino": "DINO", "gdina": "G-DINA", "lcdm": "LCDM", "acdm": "A-CDM",
    "llm": "LLM", "rrum": "R-RUM", "mixed": "Mixed",
}  # fmt: skip


class Model(Displayable):
    """`cells` and `profile_shares` are probabilities in the layout's order."""

    def __init__(self, layout: Layout, cells: Floats, profile_shares: Floats) -> None:
        self.layout, self.cells, self.profile_shares = layout, cells, profile_shares

    @cached_property
    def classifier(self) -> Classifier:
        layout = self.layout
        shares = np.bincount(layout.class_of, self.profile_shares)
        of_class, even = shares[layout.class_of], 1 / layout.sizes[layout.class_of]
        within = np.divide(self.profile_shares, of_class, out=even, where=of_class > 0)
        table = make_table(self.cells[layout.cell_by_class], shares)
        return Classifier(classes_of(layout, within), table)

    @property
    def name(self) -> str:
        """The item rule, such as "dina", or "mixed" if the items' rules differ."""
        return self.layout.settings.name

    @property
    def rule_title(self) -> str:
        return MODEL_TITLES[self.name]

    @property
    def title(self) -> str:
        settings = self.layout.settings
        traits = {
            "under a hierarchy": settings.hierarchy,
            "with independent attributes": settings.structure == "independent",
            "with a higher-order structure": settings.structure == "higher_order",
            "(weak prior)": settings.prior,
        }
        return " ".join([self.rule_title, *(text for text, on in traits.items() if on)])

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.layout.qmatrix.attributes

    @cached_property
    def qmatrix(self) -> pd.DataFrame:
        columns = pd.Index(self.attributes, name="attribute")
        return pd.DataFrame(self.layout.qmatrix.values.astype(int), self._item_index, columns)

    @cached_property
    def items(self) -> pd.DataFrame:
        """By item: `guess` with none of its attributes, and `slip` with all of them."""
        starts, positions = self.layout.cell_starts, self.layout.item_positions
        guess, slip = self.cells[starts[positions]], 1 - self.cells[starts[positions + 1] - 1]
        return pd.DataFrame({"guess": guess, "slip": slip}, self._item_index)

    @cached_property
    def class_probabilities(self) -> pd.Series:
        """By profile, labelled "010" in the Q-matrix's column order."""
        index = pd.Index(self.layout.profile_labels, name="profile")
        return pd.Series(self.profile_shares[self.layout.display_order], index, name="probability")

    @cached_property
    def success_probabilities(self) -> pd.DataFrame:
        """Items × profiles: the probability of a correct answer."""
        layout = self.layout
        values = self.success_by_profile()[np.ix_(layout.item_positions, layout.display_order)]
        return pd.DataFrame(values, self._item_index, self.class_probabilities.index)

    def success_by_profile(self) -> Floats:
        """Items × profiles, both in the layout's order."""
        return self.cells[self.layout.cell_by_class].take(self.layout.class_of, axis=1)

    def effects(self, link: str | None = None) -> pd.Series:
        """Intercepts, main effects and interactions, by item and term.

        `link` is "identity", "logit" or "log". By default each item takes its own: logit for
        LCDM and LLM, log for R-RUM, and identity for the rest.
        """
        effects: dict[tuple[str, str], float] = {}
        for place, item in enumerate(self._item_index):
            own = Effects(self.layout, place, link)
            values = own.of(LINK_FUNCTIONS[own.link](self.cells[own.cells]))
            effects |= {(item, term.name): v for term, v in zip(own.terms, values, strict=True)}
        return pd.Series(effects, name="estimate").rename_axis(["item", "term"])

    def classify(self, responses: Any, **options: Unpack[ReadOptions]) -> Classification:
        """Diagnose a new cohort or one examinee. Items are matched by name."""
        data = read_responses(responses, self.layout.qmatrix.items, **options)
        return Classification(self.layout, self.classifier, data)

    def to_json(self) -> str:
        return storage.dumps(self.layout, self.cells, self.profile_shares)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write versioned JSON that holds no examinee's data."""
        write_files({Path(path): self.to_json()}, overwrite)

    @property
    def _item_index(self) -> pd.Index:
        return pd.Index(self.layout.qmatrix.items, name="item")

    def blocks(self, full: bool) -> list[Block]:
        heading = f"{self.title} model of {len(self.items)} items on {listed(self.attributes, 16)}"
        return [heading, self.items] if full else [heading]


def classes_of(layout: Layout, within: Floats) -> Classes:
    count = len(layout.attributes)
    return Classes(
        layout.profiles, layout.class_of, within, layout.tie_ranks, count, layout.classes
    )


def load(path: PathLike) -> Model:
    """Open a model that `save` wrote."""
    return Model(*storage.read(Path(path)))
