"""Calibration by the flexible model's posterior mean, and the choice between it and DINA."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cdarel.cdm.calibration import Calibration, Estimation
from cdarel.cdm.classifier import Classifier, Rule
from cdarel.cdm.data import Data
from cdarel.cdm.flexible.answer_kernels import MOST_IN_CELLS
from cdarel.cdm.flexible.chain import Observed, Runner, latent_for
from cdarel.cdm.flexible.chain_kernels import SAMPLING, SETTLING
from cdarel.cdm.flexible.classifiers import mean_classifier
from cdarel.cdm.flexible.posterior import Posterior
from cdarel.cdm.flexible.sampling import Effort, sample_posterior
from cdarel.cdm.flexible.state_kernels import ADDITIVE, GENERAL, RULE_NAMES
from cdarel.cdm.flexible.trials import Newcomers
from cdarel.cdm.flexible.world import World
from cdarel.cdm.layout import MOST_SAMPLED_IN_A_LIST, Layout, lists_profiles
from cdarel.cdm.likelihood_recipe import MaximumLikelihood
from cdarel.cdm.profiles import MOST_LISTED_ATTRIBUTES
from cdarel.cdm.recipe import Recipe
from cdarel.cdm.settings import Settings
from cdarel.inputs import QMatrix
from cdarel.support.errors import CdarelError, listed
from cdarel.support.parallel import generator, job_count

MOST_EXAMINEES = 20_000
# A chain may take this many sweeps for each of `max_iter`: 15,000 by default.
_SWEEPS_PER_ITERATION = 3
# `auto` keeps DINA unless the flexible model gets this much more of the whole profiles right.
LEAST_GAIN = 0.005
# The judge's chains see this many answers, within these limits on the examinees.
_JUDGED_ANSWERS, _JUDGED_EXAMINEES = 300_000, (1000, 4000)
# A refit averages this many draws, as far apart as this many answers visited allow.
_REFIT_DRAWS, _REFIT_WORK, _REFIT_SPACING = 8, 2 * 10**5, (3, 16)
_REFIT_STREAM = 520
CHAINS_DISAGREE = (
    "The flexible model's chains settled on different readings of the attributes. They are pooled, "
    "so the intervals carry the difference, but another seed may move the estimates. Longer chains "
    "may help: raise max_iter, or replicates if another model was fitted."
)
_DINA_NOT_TRIED = (
    f"The flexible model was chosen, and DINA was not tried: beyond {MOST_SAMPLED_IN_A_LIST} "
    "attributes its cost doubles with each one."
)


def judging_effort(layout: Layout, sweeps: int) -> Effort:
    """For a posterior that only judges: more examinees would hardly narrow the interval."""
    return Effort(sweeps, int(np.clip(_JUDGED_ANSWERS // layout.steps, *_JUDGED_EXAMINEES)))


class Flexible(Recipe):
    """Given a `start`, one short chain sets out from one of its draws."""

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        if start and start.estimation.posterior:
            return self._refit(data, start, start.estimation.posterior)
        layout = Layout(self.qmatrix, self.settings, data.items)
        effort = Effort(_SWEEPS_PER_ITERATION * self.settings.max_iter, MOST_EXAMINEES)
        return self.summarise(
            sample_posterior(layout, data, effort, self.settings.seed, threads), data
        )

    def summarise(self, posterior: Posterior, data: Data) -> Calibration:
        mixing, notices = posterior.mixing, []
        if not mixing.agreed:
            notices.append(CHAINS_DISAGREE)
        if mixing.examinees < data.size:
            notices.append(
                f"The flexible model was calibrated on {mixing.examinees:,} of the {data.size:,} "
                "examinees, evenly spread over the response patterns. All are diagnosed."
            )
        calibration = self._calibration(
            posterior.layout, posterior.classifier, posterior.trusting, data
        )
        estimation = calibration.estimation._replace(
            converged=mixing.agreed, iterations=mixing.sweeps, remarks=tuple(notices),
            posterior=posterior,
        )  # fmt: skip
        return replace(calibration, estimation=estimation)

    def _refit(self, data: Data, start: Calibration, posterior: Posterior) -> Calibration:
        observed, layout = Observed.of(data, posterior.mixing.examinees), start.layout
        # Each resample needs a stream of its own, and only its answers tell it from the others.
        rng = generator(self.settings.seed, _REFIT_STREAM, zlib.crc32(observed.patterns.codes.data))
        world = posterior.trusting[int(rng.integers(len(posterior.trusting)))]
        masks = start.classifier.draw_profiles(observed.patterns, rng)
        latent = latent_for(observed, world, masks, rng)
        runner = Runner(layout, observed, world, latent, rng)
        spacing = int(np.clip(_REFIT_WORK // observed.cost(layout), *_REFIT_SPACING))
        runner.run(SETTLING, 2)
        runner.run(SAMPLING, spacing)
        worlds = list(runner.worlds(SAMPLING, spacing, _REFIT_DRAWS))
        return self._calibration(layout, mean_classifier(layout, worlds), worlds, data)

    def _calibration(
        self, layout: Layout, classifier: Classifier, worlds: Sequence[World], data: Data
    ) -> Calibration:
        rules = np.array([world.rules for world in worlds])
        chances = (rules[..., None] == np.arange(len(RULE_NAMES))).mean(axis=0)
        sizes = np.bitwise_count(layout.needs).astype(int)
        cells = np.where(
            sizes <= MOST_IN_CELLS, 2 ** np.minimum(sizes, MOST_IN_CELLS) - 2, sizes + 1
        )
        by_item = 2 + chances[:, ADDITIVE] * (sizes - 1) + chances[:, GENERAL] * cells
        # The shares, and the softness and the residual ability's spread.
        shares = layout.space.count - 1 if layout.space.is_listed else 2 * layout.space.width
        parameters = round(by_item @ layout.items.answered) + shares + 2
        loglik = classifier.loglik(data.patterns)
        estimation = Estimation(loglik, parameters, start_logliks=(loglik,))
        return Calibration(layout, self.settings, classifier, estimation, rule_chances=chances)


class Choice(NamedTuple):
    """What `auto` found."""

    dina_recipe: Recipe
    dina: Calibration
    gain: float  # of the flexible model over DINA, in the judge's whole-profile accuracy by MAP

    @property
    def flexible(self) -> bool:
        return self.gain > LEAST_GAIN

    @property
    def reason(self) -> str:
        if not self.flexible:
            return (
                "DINA was chosen: the flexible model would get the whole profile right for at most "
                f"{100 * LEAST_GAIN:g} more in every 100 new examinees."
            )
        return (
            "The flexible model was chosen: it gets the whole profile right for about "
            f"{100 * self.gain:.0f} more in every 100 new examinees than DINA does."
        )


class Auto(Recipe):
    """DINA, unless the judge finds the flexible model's diagnoses better.

    Given a `start` it keeps that one's choice, since choosing takes as long as a hundred refits.
    """

    def __init__(self, qmatrix: QMatrix, settings: Settings) -> None:
        super().__init__(qmatrix, settings)
        items = len(qmatrix.items)
        self.dina = MaximumLikelihood(qmatrix, settings._replace(rules=("dina",) * items))
        flexible = Settings(
            ("flexible",) * items, hierarchy=settings.hierarchy, max_iter=settings.max_iter,
            seed=settings.seed,
        )  # fmt: skip
        self.flexible = Flexible(qmatrix, flexible)

    def calibrate(
        self, data: Data, start: Calibration | None = None, threads: int | None = None
    ) -> Calibration:
        if start:
            recipe = self.dina if start.settings.name == "dina" else self.flexible
            return recipe.calibrate(data, start, threads)
        if not lists_profiles(self.qmatrix, self.flexible.settings):
            only, reason = self._without_comparing()
            found = only.calibrate(data, None, threads)
            remarks = (reason, *found.estimation.remarks)
            return replace(found, estimation=found.estimation._replace(remarks=remarks))
        dina, jobs = self.dina.calibrate(data, None, threads), job_count(threads)
        layout = Layout(self.qmatrix, self.flexible.settings, data.items)
        # A smaller sample often settles that DINA will do. If not, the larger one decides.
        for effort in (
            judging_effort(layout, _SWEEPS_PER_ITERATION * self.settings.max_iter),
            Effort(_SWEEPS_PER_ITERATION * self.settings.max_iter, MOST_EXAMINEES),
        ):
            posterior = sample_posterior(layout, data, effort, self.settings.seed, threads)
            newcomers = Newcomers.of(
                posterior, data, dina.classifier.work, self.settings.seed, jobs, few=True
            )
            simple, flexible = (
                newcomers.accuracy(newcomers.diagnose(classifier, Rule(), 0, jobs))
                for classifier in (dina.classifier, posterior.classifier)
            )
            choice = Choice(self.dina, dina, flexible - simple)
            if not choice.flexible or data.size <= effort.examinees:
                break
        chosen = self.flexible.summarise(posterior, data) if choice.flexible else dina
        remarks = (choice.reason, *chosen.estimation.remarks)
        estimation = chosen.estimation._replace(posterior=posterior, choice=choice, remarks=remarks)
        return replace(chosen, estimation=estimation)

    def _without_comparing(self) -> tuple[Recipe, str]:
        """For too many attributes to fit both: the one to fit, and why."""
        if not self.settings.beyond_flexible:
            return self.flexible, _DINA_NOT_TRIED
        options, count = listed(self.settings.beyond_flexible), len(self.qmatrix.attributes)
        if count > MOST_LISTED_ATTRIBUTES:
            raise CdarelError(
                f"With {count} attributes, auto is the flexible model, which has its own structure "
                f"and priors and is always monotone. Leave out {options}, or split the test: DINA "
                f"takes up to {MOST_LISTED_ATTRIBUTES} attributes."
            )
        return self.dina, (
            f"DINA was chosen because you set {options}, which the flexible model does not take. "
            f"Beyond {MOST_SAMPLED_IN_A_LIST} attributes, auto fits only one of the two."
        )
