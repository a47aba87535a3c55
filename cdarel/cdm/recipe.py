"""The whole procedure by which data become a calibration."""

from abc import ABC, abstractmethod

from cdarel.cdm.anchors import Anchors
from cdarel.cdm.calibration import Calibration
from cdarel.cdm.data import Data
from cdarel.cdm.settings import Settings
from cdarel.inputs import QMatrix


class Recipe(ABC):
    """Every refit goes through the recipe, so it repeats each choice that the data decide."""

    def __init__(
        self, qmatrix: QMatrix, settings: Settings, anchors: Anchors | None = None
    ) -> None:
        self.qmatrix = qmatrix
        self.settings = settings
        self.anchors = anchors

    @abstractmethod
    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        """Safe to call from several threads at once.

        `start` is this recipe's calibration of like data, from which it may set out. The number
        of `threads`, by default every core, never changes the result.
        """
