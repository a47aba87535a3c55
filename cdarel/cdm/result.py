"""A recipe's calibration, together with the data it was made from."""

from collections.abc import Callable
from functools import cached_property, wraps
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classification import Classification
from cdarel.cdm.data import Data
from cdarel.cdm.model import Model
from cdarel.cdm.recipe import Recipe
from cdarel.inputs import Responses
from cdarel.support import criteria
from cdarel.support.display import Block, Displayable, likelihood_line
from cdarel.support.errors import listed

if TYPE_CHECKING:
    from cdarel.cdm.groups.item_tests import ItemTests

_PROFILES_SHOWN = 32


def _from(part: type, name: str) -> Any:
    """A member of the fit's `model` or `classification`, offered on the fit with its docstring."""
    member, find = vars(part)[name], attrgetter(f"{part.__name__.lower()}.{name}")
    if not callable(member):
        return property(find, doc=member.__doc__)
    return wraps(member)(lambda fit, *arguments, **options: find(fit)(*arguments, **options))


class Fit(Displayable):
    """The result of `cdarel.fit`. It offers all that its `model` and `classification` do.

    Everything that takes time is computed when it is first asked for.

    Attributes:
        loglik: the log-likelihood.
        converged: whether the estimation met its tolerance.
        iterations: how many it took.
        start_logliks: the log-likelihood that each start reached, the best first.
        n_examinees: those with an answer and a weight.
        n_items: a graded item counts once.
        n_parameters: the free parameters; profiles that no item tells apart count once.

    Example:
        >>> import cdarel
        >>> fit = cdarel.fit(*cdarel.datasets.ecpe())
        >>> fit.n_examinees, fit.n_items, fit.n_parameters
        (2922, 28, 63)
    """

    name: str = _from(Model, "name")
    title: str = _from(Model, "title")
    attributes: tuple[str, ...] = _from(Model, "attributes")
    qmatrix: pd.DataFrame = _from(Model, "qmatrix")
    items: pd.DataFrame = _from(Model, "items")
    rules: pd.DataFrame = _from(Model, "rules")
    class_probabilities: pd.Series = _from(Model, "class_probabilities")
    mastery_rates: pd.Series = _from(Model, "mastery_rates")
    group_probabilities: pd.DataFrame = _from(Model, "group_probabilities")
    anchors: tuple[str, ...] = _from(Model, "anchors")
    success_probabilities: pd.DataFrame = _from(Model, "success_probabilities")
    effects: Callable[..., pd.Series] = _from(Model, "effects")
    classify: Callable[..., Classification] = _from(Model, "classify")
    save: Callable[..., None] = _from(Model, "save")
    mastery: pd.DataFrame = _from(Classification, "mastery")
    posterior: pd.DataFrame = _from(Classification, "posterior")
    answered: pd.Series = _from(Classification, "answered")
    profiles: Callable[..., pd.DataFrame] = _from(Classification, "profiles")
    undetermined: Callable[..., pd.DataFrame] = _from(Classification, "undetermined")
    examinees: Callable[..., pd.DataFrame] = _from(Classification, "examinees")

    # A saved model at work on a cohort has these; see `CohortFit`.
    _is_fixed = False
    _drift_tests: "ItemTests | None" = None

    def __init__(self, recipe: Recipe, data: Data, calibration: Calibration) -> None:
        self.recipe, self.data, self.calibration = recipe, data, calibration
        estimation = calibration.estimation
        self.loglik, self.converged = estimation.loglik, estimation.converged
        self.iterations, self.start_logliks = estimation.iterations, list(estimation.start_logliks)
        self.n_examinees, self.n_items = data.size, len(data.responses.items)
        self.n_parameters = estimation.parameters

    @cached_property
    def model(self) -> Model:
        """The calibrated model alone, without the answers."""
        return Model(self.calibration)

    @cached_property
    def classification(self) -> Classification:
        """The diagnoses of the examinees that it was fitted to."""
        return Classification(self.calibration, self.responses)

    @cached_property
    def _padded_data(self) -> Data | None:
        """What the judge is to see in place of the answers, if anything."""
        return None

    @property
    def responses(self) -> Responses:
        """The answers as they were read."""
        return self.data.responses

    @property
    def aic(self) -> float:
        """Akaike's information criterion; lower is better."""
        return criteria.aic(self.loglik, self.n_parameters)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        return criteria.bic(self.loglik, self.n_parameters, self.n_examinees)

    @property
    def inseparable(self) -> tuple[str, ...]:
        """The attributes that the Q-matrix cannot separate in some profiles."""
        return self.calibration.layout.inseparable

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of any result of this fit should know."""
        layout, notices = self.calibration.layout, self.search_notices()
        notices += self.calibration.estimation.remarks
        if self.inseparable and layout.space.is_listed:
            notices.append(
                f"The Q-matrix cannot separate {listed(self.inseparable, 16)}: its "
                f"{len(layout.space.profiles):,} profiles give only {layout.classes:,} "
                "distinguishable groups. Add an item that measures each of them alone."
            )
        notices += self.classification.notices
        if layout.unanswered:
            notices.append(
                f"Nobody answered {listed(layout.unanswered)}. Guess and slip are set to 0.5 "
                "there, which gives an answer no weight."
            )
        return notices

    def search_notices(self) -> list[str]:
        """Doubts that the estimate is the one that was sought."""
        return list(self.calibration.estimation.notices)

    def headline(self) -> list[str]:
        return [
            f"{self.title}: {self.n_examinees:,} examinees, {self.n_items:,} items, "
            f"{len(self.attributes)} attribute{'s' * (len(self.attributes) > 1)}",
            likelihood_line(self),
        ]

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [*self.headline()]
        if full and not self.calibration.layout.space.is_listed:
            blocks += [self.model.item_table(), self.mastery_rates.to_frame()]
        elif full:
            shares = self.class_probabilities
            blocks.append(self.model.item_table())
            if len(shares) > _PROFILES_SHOWN:
                blocks.append(f"The commonest {_PROFILES_SHOWN} of {len(shares):,} profiles")
                shares = shares.nlargest(_PROFILES_SHOWN)
            blocks.append(shares.to_frame())
        return [*blocks, *self.notices]


def dina_of_auto(fit: Fit) -> Fit | None:
    """The DINA that `auto` could have chosen, whether or not it did; None for any other fit."""
    choice = fit.calibration.estimation.choice
    if not (choice and choice.dina):
        return None
    if fit.name == "dina":
        return fit
    return Fit(choice.dina, fit.data, choice.dina.calibrate(fit.data))
