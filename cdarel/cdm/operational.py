"""A saved model at work on a new cohort."""

from functools import cached_property

import pandas as pd

from cdarel.cdm.classification import Classification
from cdarel.cdm.data import Data
from cdarel.cdm.fixed import FixedItems
from cdarel.cdm.groups.dif import drift_of
from cdarel.cdm.groups.samples import ASSUMED_EXAMINEES
from cdarel.cdm.model import Model
from cdarel.cdm.result import Fit


class CohortFit(Fit):
    """The items and the diagnoses are the saved model's, and the shares are the cohort's."""

    def __init__(self, classification: Classification, data: Data) -> None:
        self._classification = classification
        tests = drift_of(classification, data)
        assert tests
        self.drift_tests, recipe = tests, FixedItems(classification.calibration, tests.flagged)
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
    def notices(self) -> list[str]:
        """What a reader of any result for this cohort should know."""
        notices = [*super().notices, *self._classification.shift_notices(self.calibration)]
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
            * bool(self.drift_tests.flagged.any()),
        ]


def cohort_fit(classification: Classification, data: Data | None = None) -> CohortFit:
    """`data` are the classification's own, with the design under which to test for drift."""
    return CohortFit(classification, data or classification.data)
