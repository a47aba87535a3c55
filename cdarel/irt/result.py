"""An item response model together with the data it was fitted to."""

import math
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.classical.pairs import cronbach_alpha
from cdarel.classical.rows import Rows, distinct_rows
from cdarel.engine.em import Estimate
from cdarel.engine.patterns import Patterns, pack
from cdarel.engine.sample import Sample
from cdarel.inputs import ReadOptions, Responses
from cdarel.irt import precision, tallies
from cdarel.irt.abilities import METHODS, pattern_abilities
from cdarel.irt.arguments import read_numbers
from cdarel.irt.covariance import MOST_ITEMS, curve_covariances
from cdarel.irt.curve_kernels import SLOPE
from cdarel.irt.curves import PARAMETERS, TITLES, Curves
from cdarel.irt.estimator import IrtEstimator
from cdarel.irt.model_kernels import MarginalModel
from cdarel.irt.notices import Doubts, of_silent_examinees
from cdarel.irt.quadrature import LEAST_NODES
from cdarel.irt.reading import read_answers
from cdarel.support import criteria
from cdarel.support.arithmetic import ratio
from cdarel.support.display import Block, Displayable, likelihood_line
from cdarel.support.errors import check_choice
from cdarel.support.parallel import counting_steps
from cdarel.support.typing import Floats, Integers


class IrtFit(Displayable):
    """The result of `cdarel.irt.fit`. What takes time is computed when it is first asked for.

    Attributes:
        name: "rasch", "1pl", "2pl" or "3pl". `title` is the same for people.
        prior: "weak", or None for plain maximum likelihood.
        D: the constant in the logit.
        loglik: the marginal log-likelihood. It, `aic` and `bic` leave the prior out.
        converged: whether EM reached its tolerance, which took `iterations`.
        n_examinees: those who answered anything. `n_items` and `n_parameters` count likewise.
        ability_sd: the abilities' standard deviation, which is 1 except in the Rasch model.

    Example:
        >>> import cdarel
        >>> fit = cdarel.irt.fit(cdarel.datasets.ecpe().responses)
        >>> fit.n_parameters, round(fit.marginal_reliability, 2)
        (56, 0.78)
    """

    def __init__(
        self,
        estimator: IrtEstimator,
        model: MarginalModel,
        estimate: Estimate,
        responses: Responses,
        sample: Sample,
        row_of: Integers,
    ) -> None:
        self._estimator, self._model, self._estimate = estimator, model, estimate
        self.responses, self._sample = responses, sample
        self._patterns, self._row_of = estimator.patterns, row_of  # of the sample's rows
        self.name, self.prior, self.D = estimator.settings[:3]
        self.title = TITLES[self.name] + " with the weak prior" * bool(self.prior)
        self.loglik: float = estimate.loglik
        self.converged: bool = estimate.converged
        self.iterations: int = estimate.iterations
        self.n_examinees: int = sample.size
        self.n_items = len(responses.items)
        self.n_parameters = estimator.free_parameters()
        self.aic = criteria.aic(self.loglik, self.n_parameters)
        self.bic = criteria.bic(self.loglik, self.n_parameters, sample.size)
        # The engine's ability is standard normal; Rasch moves the common slope into its spread.
        standard = Curves(*estimate.parameters.reshape(-1, 3).T.copy())
        slope = float(standard.slope.max())
        self.ability_sd = slope / self.D if self.name == "rasch" else 1.0
        self._curves = standard._replace(slope=standard.slope / self.ability_sd)
        self._nodes = model.nodes * self.ability_sd  # the abilities of the engine's classes

    @cached_property
    def items(self) -> pd.DataFrame:
        """By item: discrimination, difficulty and guessing."""
        values = self._curves.traditional(self.D)
        if self.name == "rasch":
            values[:, 0] = 1
        return self._by_item(values, PARAMETERS)

    @cached_property
    def standard_errors(self) -> pd.DataFrame:
        """Shaped like `items`. NaN for a parameter that is fixed, on a bound or undetermined."""
        covariances = self._covariances.copy()
        if self.name == "rasch":
            covariances[:, SLOPE] = covariances[:, :, SLOPE] = 0
        return self._by_item(self._curves.traditional_errors(covariances, self.D), PARAMETERS)

    @property
    def ability_sd_se(self) -> float:
        """The standard error of `ability_sd`, which only the Rasch model estimates."""
        variance = self._covariances[self._model.free[0], SLOPE, SLOPE]
        return math.sqrt(variance) / self.D if self.name == "rasch" and variance else math.nan

    @cached_property
    def abilities(self) -> pd.DataFrame:
        """By examinee: the posterior mean (EAP) as `ability`, and its standard deviation `se`."""
        if isinstance(self._sample.rows, slice):
            return self._by_examinee(self._eap[self._row_of], self.responses)
        return self.estimate_abilities("eap")

    def estimate_abilities(
        self, method: str = "eap", responses: Any = None, **options: Unpack[ReadOptions]
    ) -> pd.DataFrame:
        """Estimate the abilities of the fit's examinees, or of new ones.

        Args:
            method: "eap", "map", "ml" or Warm's "wle".
            responses: new examinees' answers to the same items, in any form that `fit` takes.
            **options: how to read them, such as `id=` and `missing=`.

        Returns:
            `ability` and `se` by examinee. "ml" is NaN where the likelihood has no finite maximum,
            as for zero and perfect scores. Without answers, "ml" and "wle" are NaN, and the others
            describe the population.

        Example:
            >>> import cdarel
            >>> answers = cdarel.datasets.ecpe().responses
            >>> cdarel.irt.fit(answers).estimate_abilities("wle", answers.head(3)).shape
            (3, 2)
        """
        method = check_choice("method", str(method).lower(), METHODS)
        data = self.responses
        if responses is not None:
            data = read_answers(responses, data.items, **options)
        patterns, row_of = pack(data.values)
        return self._by_examinee(self._abilities_of(patterns, method)[row_of], data)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By examinee: items `answered`, and the `sum`, `weighted` and `z` scores.

        The weighted score adds up the discriminations of the items answered correctly. `z` sets
        each answer against its item's proportion correct, so it compares across booklets.
        """
        values = self.responses.values
        answered, right = (values >= 0).sum(axis=1), values > 0
        weighted = np.einsum("ij,j->i", right, self._curves.slope / self.D)
        sums = right.sum(axis=1)
        own = self._mean_excess(self._patterns.answers())
        z = self._standardised(self._mean_excess(values), own)
        scores = np.column_stack([sums, weighted, z])
        scores[answered == 0] = np.nan
        table = pd.DataFrame(scores, self.responses.examinees, ["sum", "weighted", "z"])
        table.insert(0, "answered", answered)
        return table

    def success_at(self, theta: Any) -> Floats:
        """Read the fitted curves at some abilities.

        Args:
            theta: an ability, or a list of them.

        Returns:
            Items × abilities: P(correct), strictly between 0 and 1. NaN if nobody answered.

        Example:
            >>> import cdarel
            >>> cdarel.irt.fit(cdarel.datasets.ecpe().responses).success_at([-1, 1])[0].round(2)
            array([0.7 , 0.91])
        """
        success = self._curves.success(read_numbers("theta", theta))
        success[~self._estimator.answered] = np.nan
        return success

    def information(self, theta: Any = None) -> pd.DataFrame:
        """The information in the test that examinees really took.

        Each item counts by the share of examinees who answered it.

        Args:
            theta: an ability or a list of them; by default from −4 to 4 standard deviations.

        Returns:
            By ability: `information`, and the standard error `se` that goes with it.

        Example:
            >>> import cdarel
            >>> cdarel.irt.fit(cdarel.datasets.ecpe().responses).information(0).round(1)
                     information   se
            ability
            0.0              4.3  0.5
        """
        points = np.linspace(-4, 4, 81) * self.ability_sd if theta is None else theta
        index = pd.Index(read_numbers("theta", points), name="ability")
        total = self._answer_counts @ self._curves.information(index.to_numpy()) / self.n_examinees
        return pd.DataFrame({"information": total, "se": total**-0.5}, index)

    @property
    def marginal_reliability(self) -> float:
        """The share of the abilities' variance that the EAPs of new examinees would explain.

        NaN, with a notice, where the sample cannot place it within about 0.03.
        """
        return self._reliability.estimate

    @property
    def reliability_interval(self) -> tuple[float, float]:
        """The 95% interval of `marginal_reliability`; NaN with too few answers for each item."""
        return self._reliability.lower, self._reliability.upper

    @cached_property
    def cronbach_alpha(self) -> float:
        """α of the sum of the items that each examinee answered, averaged over the examinees."""
        return cronbach_alpha(self._patterns, (self._patterns.answers() >= 0).sum(axis=1))

    @property
    def alpha_interval(self) -> tuple[float, float]:
        """The 95% interval of `cronbach_alpha`."""
        return precision.interval(self.cronbach_alpha, self._design.relative_error)

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        """`infit` and `outfit`, averaged over each examinee's posterior so that 1 is expected."""
        right, wrong, _ = self._estimate.counts
        table = tallies.mean_squares(self.responses.items, right, wrong, self._success)
        return self._by_item(table.to_numpy(copy=True), list(table))

    def proportions_by_score(self) -> pd.DataFrame:
        """Each item's proportion correct at each sum score, which needs no model.

        Returns:
            Columns `item`, `score`, `z`, `examinees` (who answered the item) and `proportion`.

        Example:
            >>> import cdarel
            >>> points = cdarel.irt.fit(cdarel.datasets.ecpe().responses).proportions_by_score()
            >>> points.query("item == 'E1' and score == 28").proportion.item()
            1.0
        """
        answers = self._patterns.answers()
        counts = tallies.count_by_group(answers, self._patterns.weights, self._pattern_sums)
        score = np.arange(self._pattern_sums.max() + 1)
        z = self._standardised(score, self._pattern_sums)
        return tallies.tidy_points(self.responses.items, *counts, 0, score=score, z=z)

    def empirical_curves(self) -> pd.DataFrame:
        """Observed proportions correct along the ability scale, beside the fitted ones.

        Each examinee is spread over the posterior. Grouping by a point estimate would make every
        curve look steeper than it is.

        Returns:
            Columns `item`, `ability`, `fitted`, `examinees` and `proportion`.

        Example:
            >>> import cdarel
            >>> points = cdarel.irt.fit(cdarel.datasets.ecpe().responses).empirical_curves()
            >>> bool((points.fitted - points.proportion).abs().median() < 0.01)
            True
        """
        right, wrong, _ = self._estimate.counts
        count = right + wrong
        right, wrong, ability, fitted = (
            values.reshape(self.n_items, LEAST_NODES, -1).sum(axis=2)
            for values in (right, wrong, count * self._nodes, count * self._success)
        )
        ability, fitted = (ratio(sums, right + wrong) for sums in (ability, fitted))
        items = self.responses.items
        return tallies.tidy_points(items, right, wrong, 1, ability=ability, fitted=fitted)

    def search_notices(self) -> list[str]:
        """Doubts that a maximum was found."""
        return self._doubts.of_search()

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of any result of this fit should know, and how the input was read."""
        told = [*self._doubts.of_items(), *of_silent_examinees(self.responses)]
        withheld = precision.why_withheld(self._reliability, self.name, self._design)
        return [*self.search_notices(), *told, *withheld, *self.responses.notes]

    def headline(self) -> list[str]:
        return [
            f"{self.title}: {self.n_examinees:,} examinees, {self.n_items:,} items, one ability",
            likelihood_line(self),
        ]

    def blocks(self, full: bool) -> list[Block]:
        blocks: list[Block] = [*self.headline()]
        if full:
            table = self.items
            if self.n_items <= MOST_ITEMS:
                table = table.join(self.standard_errors.dropna(axis=1, how="all").add_suffix("_se"))
            blocks += [
                f"Ability SD {self.ability_sd:.3f}, D = {self.D:g}",
                self._reliabilities(),
                table.join(self.item_fit),
            ]
        return [*blocks, *self.notices]

    @property
    def _success(self) -> Floats:
        return self._estimate.table.success

    @cached_property
    def _eap(self) -> Floats:
        return self._abilities_of(self._patterns, "eap")

    @cached_property
    def _pattern_sums(self) -> Integers:
        return (self._patterns.answers() > 0).sum(axis=1)

    @cached_property
    def _covariances(self) -> Floats:
        squares = self._sample.squares_by_pattern(self._row_of)
        with counting_steps("Standard errors", "steps"):
            return curve_covariances(self._model, self._estimate, self._patterns, squares)

    def _abilities_of(self, patterns: Patterns, method: str) -> Floats:
        table = self._estimate.table
        return pattern_abilities(
            patterns, table, self._nodes, self._curves, self.ability_sd, method
        )

    @cached_property
    def _rows(self) -> Rows:
        return distinct_rows(self._sample, self._patterns, self._row_of)

    @property
    def _doubts(self) -> Doubts:
        return Doubts(
            self.responses.items, self._estimator, self._estimate, self._rows, self._nodes
        )

    @property
    def _answer_counts(self) -> Floats:
        return self._estimator.right + self._estimator.wrong

    @property
    def _design(self) -> precision.Design:
        return precision.Design(
            self.n_examinees / self._rows.design_effect,
            int(self._estimator.answered.sum()),
            float(self._answer_counts.sum() / self.n_examinees),
        )

    @cached_property
    def _reliability(self) -> precision.Reliability:
        weights = self._patterns.weights
        variance = tallies.mean_and_variance(self._eap[:, 0], weights)[1]
        plain = variance / (variance + np.average(self._eap[:, 1] ** 2, weights=weights))
        return precision.judge_reliability(float(plain), self.name, self._design)

    def _reliabilities(self) -> pd.DataFrame:
        rows = {
            "marginal reliability": (self.marginal_reliability, *self.reliability_interval),
            "Cronbach's alpha": (self.cronbach_alpha, *self.alpha_interval),
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["estimate", "95% from", "to"])

    def _mean_excess(self, answers: Integers) -> Floats:
        """By row: the mean, over the items answered, of the answer less the item's proportion."""
        given, rates = answers >= 0, ratio(self._estimator.right, self._answer_counts, 0)
        return ratio((answers > 0).sum(axis=1) - np.einsum("ij,j->i", given, rates), given.sum(1))

    def _standardised(self, values: np.ndarray, by_pattern: np.ndarray) -> Floats:
        mean, variance = tallies.mean_and_variance(by_pattern, self._patterns.weights)
        return ratio(values - mean, math.sqrt(variance))

    def _by_item(self, values: Floats, columns: list[str]) -> pd.DataFrame:
        values[~self._estimator.varied] = np.nan
        return pd.DataFrame(values, tallies.item_index(self.responses.items), columns)

    @staticmethod
    def _by_examinee(values: Floats, responses: Responses) -> pd.DataFrame:
        return pd.DataFrame(values, responses.examinees, ["ability", "se"])
