"""A cohort's diagnoses, under the user's labels."""

from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.classifier import Classifier, Rule, read_rule
from cdarel.cdm.layout import Layout
from cdarel.engine.likelihood import posterior
from cdarel.engine.patterns import Patterns, pack
from cdarel.inputs import Responses
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError
from cdarel.support.typing import Integers

MOST_POSTERIOR_CELLS = 2**28
_ROWS_SHOWN = 10


class Classification(Displayable):
    """An examinee with no answers gets the population's probabilities, all undetermined."""

    layout: Layout
    classifier: Classifier
    # The last rule's result by pattern, which the notices and the tables all ask for.
    _decided: tuple[Rule, Integers, Integers] | None = None

    def __init__(self, layout: Layout, classifier: Classifier, responses: Responses) -> None:
        self.layout, self.classifier, self.responses = layout, classifier, responses

    @cached_property
    def mastery(self) -> pd.DataFrame:
        """Examinees × attributes: the probability of mastery."""
        patterns, row_of = self._packed
        return self._by_attribute(self.classifier.mastery(patterns)[:, self.layout.bits][row_of])

    @cached_property
    def posterior(self) -> pd.DataFrame:
        """Examinees × profiles."""
        (patterns, row_of), classes = self._packed, self.classifier.classes
        shape = len(row_of), len(classes.profiles)
        if shape[0] * shape[1] > MOST_POSTERIOR_CELLS:
            raise CdarelError(
                f"A posterior of {shape[0]:,} examinees × {shape[1]:,} profiles is more than the "
                f"limit of {MOST_POSTERIOR_CELLS:,} numbers. Use .mastery, or classify in batches."
            )
        order, values = self.layout.display_order, np.empty(shape)
        patterns = patterns.rows(row_of)
        for rows in self.classifier.chunks(patterns):
            by_class = posterior(patterns.rows(rows), self.classifier.table)
            values[rows] = by_class[:, classes.class_of[order]] * classes.within[order]
        columns = pd.Index(self.layout.profile_labels, name="profile")
        frame = pd.DataFrame(values, self.responses.examinees, columns, copy=False)
        frame.attrs["attributes"] = self.layout.qmatrix.attributes
        return frame

    @cached_property
    def answered(self) -> pd.Series:
        """How many items each examinee answered."""
        counts = (self.responses.values >= 0).sum(axis=1)
        return pd.Series(counts, self.responses.examinees, name="answered")

    def profiles(self, rule: str = "map", threshold: float = 0.5) -> pd.DataFrame:
        """Examinees × attributes, 0 or 1, by "map", "eap" (above `threshold`) or "mle"."""
        return self._by_attribute(self.layout.users_bits(self._decide(rule, threshold)[0]))

    def undetermined(self, rule: str = "map", threshold: float = 0.5) -> pd.DataFrame:
        """Examinees × attributes: True where the tie rule, not the answers, decided."""
        return self._by_attribute(self.layout.users_bits(self._decide(rule, threshold)[1]) > 0)

    def examinees(self, rule: str = "map", threshold: float = 0.5) -> pd.DataFrame:
        """Per examinee: the profile, its undetermined attributes, and a status.

        The status is "ok", "tie" or "no answers".
        """
        decisions, undetermined = self._decide(rule, threshold)
        codes, masks = pd.factorize(undetermined)
        names = np.array(["; ".join(self.layout.names(mask)) for mask in masks], object)
        answered = self.answered.to_numpy()
        statuses = np.array(["ok", "tie", "no answers"], object)
        profile_codes, profiles = pd.factorize(decisions)
        columns = {
            "profile": np.array(self.layout.labels(profiles), object)[profile_codes],
            "status": statuses[np.where(answered, undetermined > 0, 2)],
            "undetermined": names[codes],
            "answered": answered,
        }
        return pd.DataFrame(columns, self.responses.examinees)

    @cached_property
    def _packed(self) -> tuple[Patterns, Integers]:
        return pack(self.responses.values, order=self.layout.item_order)

    def _decide(self, rule: str, threshold: float) -> tuple[Integers, Integers]:
        (patterns, row_of), chosen, last = self._packed, read_rule(rule, threshold), self._decided
        if last is None or last[0] != chosen:
            last = self._decided = chosen, *self.classifier.decide(patterns, chosen)
        _, decisions, undetermined = last
        undetermined = undetermined[row_of]
        if patterns.radix == 3:
            undetermined[self.answered.to_numpy() == 0] = self.layout.profiles[-1]
        return decisions[row_of], undetermined

    def _by_attribute(self, values: np.ndarray) -> pd.DataFrame:
        columns = pd.Index(self.layout.qmatrix.attributes, name="attribute")
        return pd.DataFrame(values, self.responses.examinees, columns, copy=False)

    def blocks(self, full: bool) -> list[Block]:
        table = pd.concat([self.examinees()[["profile", "status"]], self.mastery], axis=1)
        shown = table if full else table.head(_ROWS_SHOWN)
        rest = [f"and {len(table) - len(shown):,} more"] if len(shown) < len(table) else []
        return ["MAP profiles and mastery probabilities", shown, *rest]
