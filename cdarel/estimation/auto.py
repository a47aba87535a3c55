"""The choice between DINA and the flexible model. It uses no random numbers."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.anchors import Anchors
from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule
from cdarel.cdm.data import Data
from cdarel.cdm.layout import MOST_FLEXIBLE_IN_A_LIST, lists_profiles
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.settings import DEFAULTS, Settings
from cdarel.estimation.flexible import Flexible
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError, listed

# DINA is the simpler to explain, so it may get this share fewer of the whole profiles right.
MAX_LOSS = 0.005
# With fewer, maximum likelihood suits its own examinees and fails the next.
MIN_EXAMINEES_PER_PARAMETER = 10


class Choice(NamedTuple):
    """What `auto` decided."""

    reason: str
    dina: Recipe | None  # None if DINA was no candidate


class Auto(Recipe):
    """DINA where the answers bear it out, and otherwise the flexible model.

    Given a `start`, it keeps that one's choice.
    """

    def __init__(self, qmatrix: QMatrix, settings: Settings) -> None:
        super().__init__(qmatrix, settings)
        # DINA's search always takes the same starts, so that no seed can change a diagnosis.
        dina = settings.with_rule("dina")._replace(seed=DEFAULTS.seed)
        self.dina = MaximumLikelihood(qmatrix, dina)
        self.flexible = Flexible(qmatrix, settings.as_flexible())

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        if start:
            recipe = self.flexible if start.settings.name == "flexible" else self.dina
            return recipe.calibrate(data, start, threads)
        chosen, choice = self._choose(data, threads)
        remarks = (choice.reason, *chosen.estimation.remarks)
        estimation = chosen.estimation._replace(choice=choice, remarks=remarks)
        return replace(chosen, estimation=estimation)

    def _choose(self, data: Data, threads: int | None) -> tuple[Calibration, Choice]:
        is_listed = lists_profiles(self.qmatrix, self.flexible.settings)
        if not is_listed and self.settings.beyond_flexible:
            reason = self._reason_for_options()
            return self.dina.calibrate(data, None, threads), Choice(reason, None)
        flexible = self.flexible.calibrate(data, None, threads)
        if not is_listed:
            reason = (
                "The flexible model was chosen, and DINA was not tried: beyond "
                f"{MOST_FLEXIBLE_IN_A_LIST} attributes its cost doubles with each one."
            )
            return flexible, Choice(reason, None)
        parameters = 2 * flexible.layout.steps + flexible.layout.classes - 1
        needed = MIN_EXAMINEES_PER_PARAMETER * parameters
        if data.effective_size < needed:
            reason = (
                "The flexible model was chosen: its items borrow strength from each other, and "
                f"DINA would need about {needed:,} examinees to do without that."
            )
            return flexible, Choice(reason, self.dina)
        dina = self.dina.calibrate(data, None, threads)
        loss, changed = _compare_diagnoses(dina, flexible, data)
        if loss <= MAX_LOSS:
            reason = (
                "DINA was chosen: the flexible model would get the whole profile right for at most "
                f"{100 * MAX_LOSS:g} more in every 100 examinees."
            )
            return dina, Choice(reason, self.dina)
        reason = (
            "The flexible model was chosen: the answers depart from DINA enough to change "
            f"{changed:.0%} of the profiles."
        )
        return flexible, Choice(reason, self.dina)

    def _reason_for_options(self) -> str:
        """Why DINA is fitted to so many attributes; or a refusal, if it cannot be."""
        options = listed(self.settings.beyond_flexible)
        count = len(self.qmatrix.attributes)
        if count > MOST_LISTED_ATTRIBUTES:
            raise CdarelError(
                f"With {count} attributes, auto is the flexible model, which has its own structure "
                f"and priors and is always monotone. Leave out {options}, or split the test: DINA "
                f"takes up to {MOST_LISTED_ATTRIBUTES} attributes."
            )
        return (
            f"DINA was chosen because you set {options}, which the flexible model does not take. "
            f"Beyond {MOST_FLEXIBLE_IN_A_LIST} attributes, auto fits only one of the two."
        )


def like_anchors(anchors: Anchors, qmatrix: QMatrix, settings: Settings, data: Data) -> Settings:
    """What `auto` means for a new form. Its rates are comparable only if it is estimated alike.

    An option that the user has set still holds.
    """
    old = anchors.old.settings
    if old.name == "flexible" and not settings.beyond_flexible:
        return settings.with_rule("flexible")
    inherited = {
        name: getattr(old, name)
        for name in old.beyond_flexible
        if name not in settings.beyond_flexible
    }
    if settings.hierarchy or qmatrix.values.max() > 1:
        inherited.pop("structure", None)
    new_items = len(qmatrix.items) - len(anchors.items)
    if data.effective_size < MIN_EXAMINEES_PER_PARAMETER * 2 * new_items:
        inherited["prior"] = "weak"
    rule = "gdina" if old.name in ("mixed", "flexible") else old.name
    return settings.with_rule(rule)._replace(seed=DEFAULTS.seed, **inherited)


def _compare_diagnoses(dina: Calibration, flexible: Calibration, data: Data) -> tuple[float, float]:
    """DINA's loss in whole-profile accuracy under the flexible model, and the share it changes."""
    classifier = flexible.classifier
    classes = classifier.classes
    profiles = flexible.layout.space.profiles
    by_dina = profiles.searchsorted(dina.classifier.decide(data.patterns, Rule())[0])
    loss = changed = 0.0
    for rows in classifier.chunks(data.patterns):
        posterior = classifier.posterior(data.patterns.rows(rows))
        weights = data.patterns.weights[rows]
        best = profiles.searchsorted(classes.decide(posterior, Rule())[0])
        places = np.array([best, by_dina[rows]])
        right = posterior[np.arange(len(best)), classes.class_of[places]] * classes.within[places]
        loss += (right[0] - right[1]) @ weights
        changed += (best != by_dina[rows]) @ weights
    return loss / data.size, changed / data.size
