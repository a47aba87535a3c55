"""A diagnostic model together with the data it was fitted to."""

import math
from functools import cached_property

import numpy as np

from cdarel.cdm.classification import Classification
from cdarel.cdm.classifier import Classifier
from cdarel.cdm.estimator import Estimator
from cdarel.cdm.model import Model, classes_of
from cdarel.engine.em import Estimate
from cdarel.engine.patterns import Patterns
from cdarel.engine.sample import Sample
from cdarel.inputs import Responses
from cdarel.support.display import Block, likelihood_line
from cdarel.support.errors import listed
from cdarel.support.typing import Floats, Integers

# Starts whose log-likelihoods differ by more than this found different maxima.
_STARTS_DISAGREE = 0.01
_PROFILES_SHOWN = 32


class Fit(Model, Classification):
    """Everything that takes time is computed when it is first asked for."""

    def __init__(
        self,
        estimator: Estimator,
        estimates: list[Estimate],
        responses: Responses,
        sample: Sample,
        packed: tuple[Patterns, Integers],
    ) -> None:
        self.estimator, self.layout = estimator, estimator.layout
        self.responses, self.sample = responses, sample
        self.patterns, self.row_of = packed  # of the sample's rows
        self.estimate = estimates[0]
        self.loglik: float = self.estimate.loglik
        self.converged: bool = self.estimate.converged
        self.iterations: int = self.estimate.iterations
        self.start_logliks = [estimate.loglik for estimate in estimates]
        self.n_examinees: int = sample.size
        self.n_items = len(responses.items)

    @cached_property
    def classifier(self) -> Classifier:  # type: ignore[override]
        return classifier_of(self.estimator, self.estimate)

    @cached_property
    def cells(self) -> Floats:  # type: ignore[override]
        cells = np.full(len(self.layout.cell_masks), 0.5)
        cells[self.layout.cell_by_class] = self.estimate.table.success[:, : self.layout.classes]
        return cells

    @cached_property
    def profile_shares(self) -> Floats:  # type: ignore[override]
        return self.estimate.table.shares[self.layout.class_of] * self.classifier.classes.within

    @cached_property
    def n_parameters(self) -> int:
        return self.estimator.free_parameters()

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.loglik

    @property
    def bic(self) -> float:
        return math.log(self.n_examinees) * self.n_parameters - 2 * self.loglik

    @property
    def inseparable(self) -> tuple[str, ...]:
        """The attributes that the Q-matrix cannot separate in some profiles."""
        return self.layout.inseparable

    @property
    def unanswered_items(self) -> tuple[str, ...]:
        unanswered = self.layout.item_order[~self.layout.answered]
        return tuple(self.responses.items[item] for item in sorted(unanswered))

    def search_notices(self) -> list[str]:
        """Doubts that the maximum was found."""
        notices = []
        if not self.converged:
            notices.append(
                f"The fit did not converge in {self.iterations:,} iterations, so every figure is "
                "provisional. Raise max_iter, or steady the fit with the weak prior."
            )
        spread = max(self.start_logliks) - min(self.start_logliks)
        if spread > _STARTS_DISAGREE:
            same = sum(abs(other - self.loglik) <= _STARTS_DISAGREE for other in self.start_logliks)
            notices.append(
                f"The starts disagree: {same} of {len(self.start_logliks)} reached the best "
                f"log-likelihood, which was kept, and the worst was {spread:.2f} lower. "
                "Use more starts or a simpler model."
            )
        return notices

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of any result of this fit should know."""
        notices = self.search_notices()
        silent = self.answered.to_numpy() == 0
        counts = self.responses.frequencies
        counts = np.ones(len(silent)) if counts is None else counts
        tied = int(counts[(self._decide("map", 0.5)[1] > 0) & ~silent].sum())
        if self.inseparable:
            notices.append(
                f"The Q-matrix cannot separate {listed(self.inseparable, 16)}: its "
                f"{len(self.layout.profiles):,} profiles give only {self.layout.classes:,} "
                "distinguishable groups. Add an item that measures each of them alone."
            )
        if tied:
            notices.append(
                f"The likeliest profile is a tie for {tied:,} of {int(counts.sum()):,} examinees. "
                "They get the tied profile with the fewest attributes, and the attributes in "
                "doubt are marked undetermined in the table of examinees."
            )
        if silent.any():
            notices.append(
                f"No answers from examinee {listed(self.responses.examinees[silent][:1000])}: "
                "kept and marked in the table of examinees, left out of the fit and the indices."
            )
        if self.unanswered_items:
            notices.append(
                f"Nobody answered {listed(self.unanswered_items)}. Guess and slip are set to 0.5 "
                "there, which gives an answer no weight."
            )
        return notices

    def headline(self) -> list[str]:
        return [
            f"{self.title}: {self.n_examinees:,} examinees, {self.n_items:,} items, "
            f"{len(self.attributes)} attribute{'s' * (len(self.attributes) > 1)}",
            likelihood_line(self),
        ]

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [*self.headline()]
        if full:
            shares = self.class_probabilities
            common = shares.nlargest(_PROFILES_SHOWN) if len(shares) > _PROFILES_SHOWN else shares
            blocks += [self.items, common.to_frame()]
        return [*blocks, *self.notices]


def classifier_of(estimator: Estimator, estimate: Estimate) -> Classifier:
    within = estimator.within_classes(estimate.parameters)
    return Classifier(classes_of(estimator.layout, within), estimate.table)
