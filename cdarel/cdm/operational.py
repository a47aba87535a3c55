"""A saved model at work on a new cohort."""

from functools import cached_property

import numpy as np
import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.cdm.data import Data
from cdarel.cdm.fixed import FixedItems
from cdarel.cdm.groups.dif import drift_of
from cdarel.cdm.groups.item_tests import ItemTests
from cdarel.cdm.groups.samples import ASSUMED_EXAMINEES, calibration_size, stand_ins
from cdarel.cdm.model import Model
from cdarel.cdm.result import Fit
from cdarel.inputs import Responses

# A cohort of this size can tell the judge enough about the items. A smaller one gets so many
# stand-ins for each examinee that it lacks.
_LARGE_COHORT, _STAND_INS = 150, 5


class CohortFit(Fit):
    """The items and the diagnoses are the saved model's, and the shares are the cohort's."""

    _is_fixed = True
    _drift_tests: ItemTests

    def __init__(self, classification: Classification, data: Data) -> None:
        self._classification = classification
        tests = drift_of(classification, data)
        assert tests
        self._drift_tests, recipe = tests, FixedItems(classification.calibration, tests.flagged)
        super().__init__(recipe, data, recipe.calibrate(data))

    @cached_property
    def model(self) -> Model:
        """The saved model."""
        return Model(self._classification.calibration)

    @cached_property
    def classification(self) -> Classification:
        """The saved model's diagnoses of the cohort."""
        return self._classification

    @cached_property
    def class_probabilities(self) -> pd.Series:
        """The cohort's own."""
        return Model(self.calibration).class_probabilities

    @cached_property
    def mastery_rates(self) -> pd.Series:
        """The cohort's own."""
        return Model(self.calibration).mastery_rates

    @cached_property
    def _padded_data(self) -> Data | None:
        """A small cohort's answers with stand-ins for the calibration's, on the items that held.

        None for a cohort that can speak for itself, and for a model that was never vetted: a wrong
        rule's stand-ins would vouch for it.
        """
        old, data = self.model.calibration, self.data
        layout, size = old.layout, data.effective_size
        drifted = layout.ladders.item_of[layout.items.order[self._drift_tests.flagged]]
        items = [item for place, item in enumerate(layout.ladders.items) if place not in drifted]
        count = int(min(calibration_size(old, items), _STAND_INS * (_LARGE_COHORT - size)))
        if count < 1 or not (items and old.vetted):
            return None
        sample, ladders = data.sample, data.ladders
        scores = ladders.to_scores(
            np.vstack([sample.answers, stand_ins(old, items, count, ladders)])
        )
        weights = np.append(sample.totals / sample.counts * size / data.size, np.ones(count))
        counts = np.append(sample.counts, np.ones(count))
        read = Responses(scores, pd.RangeIndex(len(scores)), ladders.items, weights, counts)
        return Data.of(read, ladders, data.items)

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of any result for this cohort should know."""
        notices = [*super().notices, *self._classification.shift_notices(self.calibration)]
        if self.data.effective_size < _LARGE_COHORT:
            notices.append(
                "This cohort is too small to test the saved model, so the adjusted figures lean on "
                "that model. Read them beside the calibration's own verdict."
                if self._padded_data
                else "The adjusted figures rest on this small cohort's answers alone, and err on "
                "the low side. A model calibrated as auto or flexible would lend them its own."
            )
        if not self.calibration.answer_counts:
            notices.append(
                f"The model does not say how many examinees it rests on. The tests of drift assume "
                f"{ASSUMED_EXAMINEES:,}; with fewer, they flag too readily."
            )
        return notices

    def headline(self) -> list[str]:
        return [
            f"Fixed calibration, {super().headline()[0]}",
            f"Log-likelihood {self._classification.loglik:.2f} as calibrated, and "
            f"{self.loglik:.2f} with the cohort's own shares"
            + " and the drifted items estimated anew"
            * bool(self._drift_tests.flagged.any()),
        ]


def cohort_fit(classification: Classification, data: Data | None = None) -> CohortFit:
    """`data` are the classification's own, with the design under which to test for drift."""
    return CohortFit(classification, data or classification.data)
