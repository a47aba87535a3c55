"""A fixed calibration on other examinees: its items stay, and their shares are estimated."""

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.data import Data
from cdarel.cdm.layout import Layout
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.support.typing import Floats


class FixedItems(MaximumLikelihood):
    """The data must be in the calibration's order of items."""

    def __init__(self, calibration: Calibration) -> None:
        super().__init__(calibration.layout.qmatrix, calibration.settings._replace(starts=1))
        self.calibration = calibration

    def layout(self, data: Data) -> Layout:
        return self.calibration.layout

    def anchors(self, layout: Layout) -> Floats:
        return self.calibration.cells
