"""An item response model together with the data it was fitted to."""

import math
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from cdarel.engine.em import Estimate
from cdarel.engine.patterns import Patterns, pack
from cdarel.engine.sample import Sample
from cdarel.inputs import ReadOptions, Responses, read_responses
from cdarel.irt import classical
from cdarel.irt.abilities import METHODS, pattern_abilities
from cdarel.irt.covariance import MOST_ITEMS, curve_covariances
from cdarel.irt.curve_kernels import SLOPE
from cdarel.irt.curves import FLAT, PARAMETERS, TITLES, Curves, read_numbers
from cdarel.irt.estimator import MOST_SLOPE, IrtEstimator
from cdarel.irt.model_kernels import MarginalModel
from cdarel.irt.quadrature import LEAST_NODES
from cdarel.support.arithmetic import ratio
from cdarel.support.display import Block, Displayable, likelihood_line
from cdarel.support.errors import check_choice, listed
from cdarel.support.typing import Flags, Floats, Integers


class IrtFit(Displayable):
    """Everything that takes time is computed when it is first asked for."""

    def __init__(
        self,
        estimator: IrtEstimator,
        model: MarginalModel,
        estimate: Estimate,
        responses: Responses,
        sample: Sample,
        row_of: Integers,
    ) -> None:
        self._estimator, self._model, self.estimate = estimator, model, estimate
        self.responses, self.sample = responses, sample
        self.patterns, self.row_of = estimator.patterns, row_of  # of the sample's rows
        self.name, self.prior, self.D = estimator.settings[:3]
        self.title = TITLES[self.name] + " with the weak prior" * bool(self.prior)
        self.loglik: float = estimate.loglik
        self.converged: bool = estimate.converged
        self.iterations: int = estimate.iterations
        self.n_examinees: int = sample.size
        self.n_items = len(responses.items)
        self.n_parameters = estimator.free_parameters()
        self.aic = 2 * self.n_parameters - 2 * self.loglik
        self.bic = math.log(sample.size) * self.n_parameters - 2 * self.loglik
        # The engine's ability is standard normal; Rasch moves the common slope into its spread.
        self._standard = Curves(*estimate.parameters.reshape(-1, 3).T.copy())
        slope = float(self._standard.slope.max())
        self.ability_sd = slope / self.D if self.name == "rasch" else 1.0
        self._curves = self._standard._replace(slope=self._standard.slope / self.ability_sd)
        self.nodes = model.nodes * self.ability_sd  # the abilities of the engine's classes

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
        if isinstance(self.sample.rows, slice):
            return self._by_examinee(self._eap[self.row_of], self.responses)
        return self.estimate_abilities("eap")

    def estimate_abilities(
        self, method: str = "eap", responses: Any = None, **options: Unpack[ReadOptions]
    ) -> pd.DataFrame:
        """`ability` and `se` by "eap", "map", "ml" or "wle", of these examinees or of new ones.

        "ml" is NaN where the likelihood has no finite maximum, as for zero and perfect scores.
        Without answers, "ml" and "wle" are NaN, and the others describe the population.
        """
        method = check_choice("method", str(method).lower(), METHODS)
        data = self.responses
        if responses is not None:
            data = read_responses(responses, data.items, **options)
        patterns, row_of = pack(data.values)
        return self._by_examinee(self._abilities_of(patterns, method)[row_of], data)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By examinee: items `answered`, and the `sum`, `weighted` and `z` scores.

        The weighted score adds up the discriminations of the items answered correctly.
        """
        values = self.responses.values
        answered, right = (values >= 0).sum(axis=1), values > 0
        weighted = np.einsum("ij,j->i", right, self._curves.slope / self.D)
        sums = right.sum(axis=1)
        scores = np.column_stack([sums, weighted, self._z_scores(sums)])
        scores[answered == 0] = np.nan
        table = pd.DataFrame(scores, self.responses.examinees, ["sum", "weighted", "z"])
        table.insert(0, "answered", answered)
        return table

    def success_at(self, theta: Any) -> Floats:
        """Items × abilities: P(correct), strictly between 0 and 1. NaN if nobody answered."""
        success = self._curves.success(read_numbers("theta", theta))
        success[~self._estimator.answered] = np.nan
        return success

    def information(self, theta: Any = None) -> pd.DataFrame:
        """The test's `information` and `se`, by default from −4 to 4 standard deviations."""
        points = np.linspace(-4, 4, 81) * self.ability_sd if theta is None else theta
        index = pd.Index(read_numbers("theta", points), name="ability")
        total = self._curves.information(index.to_numpy()).sum(axis=0)
        return pd.DataFrame({"information": total, "se": total**-0.5}, index)

    @cached_property
    def marginal_reliability(self) -> float:
        """The variance of the EAPs, over itself plus their mean error variance."""
        weights = self.patterns.weights
        variance = classical.mean_and_variance(self._eap[:, 0], weights)[1]
        return float(variance / (variance + np.average(self._eap[:, 1] ** 2, weights=weights)))

    @cached_property
    def cronbach_alpha(self) -> float:
        return classical.cronbach_alpha(classical.count_pairs(self.patterns))

    @cached_property
    def item_fit(self) -> pd.DataFrame:
        """`infit` and `outfit`, averaged over each examinee's posterior so that 1 is expected."""
        right, wrong, _ = self.estimate.counts
        table = classical.mean_squares(self.responses.items, right, wrong, self._success)
        return self._by_item(table.to_numpy(copy=True), list(table))

    def proportions_by_score(self) -> pd.DataFrame:
        """Columns: item, score, z, examinees (who answered the item), proportion (correct)."""
        answers = self.patterns.answers()
        counts = classical.count_by_group(answers, self.patterns.weights, self._pattern_sums)
        score = np.arange(self._pattern_sums.max() + 1)
        z = self._z_scores(score)
        return classical.tidy_points(self.responses.items, *counts, 0, score=score, z=z)

    def empirical_curves(self) -> pd.DataFrame:
        """Columns: item, ability, fitted, examinees, proportion (correct).

        Each examinee is spread over the posterior. Grouping by a point estimate would make every
        curve look steeper than it is.
        """
        right, wrong, _ = self.estimate.counts
        count = right + wrong
        right, wrong, ability, fitted = (
            values.reshape(self.n_items, LEAST_NODES, -1).sum(axis=2)
            for values in (right, wrong, count * self.nodes, count * self._success)
        )
        ability, fitted = (ratio(sums, right + wrong) for sums in (ability, fitted))
        items = self.responses.items
        return classical.tidy_points(items, right, wrong, 1, ability=ability, fitted=fitted)

    def search_notices(self) -> list[str]:
        """Doubts that a maximum was found."""
        notices, remedy = [], 'prior="weak"' if self.prior is None else "a simpler model"
        if not self.converged:
            notices.append(
                f"The fit did not converge in {self.iterations:,} iterations, so every figure is "
                f"provisional. Raise max_iter, or steady the fit with {remedy}."
            )
        if steep := self._names(abs(self._standard.slope) > 0.999 * MOST_SLOPE):
            notices.append(
                f"The slope of {steep} reached the limit of {MOST_SLOPE:g} logits per standard "
                f"deviation, so it is a bound and no estimate. Look for duplicated items, or use "
                f"more examinees or {remedy}."
            )
        return notices

    @cached_property
    def notices(self) -> list[str]:
        """What a reader of any result of this fit should know."""
        estimator, slope = self._estimator, self._standard.slope
        silent = self.responses.examinees[self.responses.values.max(axis=1) < 0]
        flat = estimator.varied & (abs(slope) <= FLAT)
        cases = {
            "Nobody answered {}: no parameters.": self._names(~estimator.answered),
            "Every answer to {} is the same, which says nothing of ability: no parameters.": (
                self._names(estimator.answered & ~estimator.varied)
            ),
            "Negative discrimination for {}: abler examinees do worse. Check the scoring key.": (
                self._names(slope < -FLAT)
            ),
            "The answers to {} are unrelated to the others: the fitted curve is flat.": (
                self._names(flat)
            ),
            "No answers from examinee {}: left out of the fit, and given the population's mean "
            "and standard deviation as ability and error.": listed(silent[:1000]),
        }
        told = [text.format(names) for text, names in cases.items() if names]
        return [*self.search_notices(), *told]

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
                f"Marginal reliability {self.marginal_reliability:.3f}, Cronbach's alpha "
                f"{self.cronbach_alpha:.3f}, ability SD {self.ability_sd:.3f}, D = {self.D:g}",
                table.join(self.item_fit),
            ]
        return [*blocks, *self.notices]

    @property
    def _success(self) -> Floats:
        return self.estimate.table.success

    @cached_property
    def _eap(self) -> Floats:
        return self._abilities_of(self.patterns, "eap")

    @cached_property
    def _pattern_sums(self) -> Integers:
        return (self.patterns.answers() > 0).sum(axis=1)

    @cached_property
    def _covariances(self) -> Floats:
        squares = self.sample.squares_by_pattern(self.row_of)
        return curve_covariances(self._model, self.estimate, self.patterns, squares)

    def _abilities_of(self, patterns: Patterns, method: str) -> Floats:
        table = self.estimate.table
        return pattern_abilities(patterns, table, self.nodes, self._curves, self.ability_sd, method)

    def _z_scores(self, sums: np.ndarray) -> Floats:
        own = self._pattern_sums.astype(float)
        mean, variance = classical.mean_and_variance(own, self.patterns.weights)
        return ratio(sums - mean, math.sqrt(variance))

    def _names(self, chosen: Flags) -> str:
        return listed(self.responses.items[item] for item in np.flatnonzero(chosen))

    def _by_item(self, values: Floats, columns: list[str]) -> pd.DataFrame:
        values[~self._estimator.varied] = np.nan
        return pd.DataFrame(values, classical.item_index(self.responses.items), columns)

    @staticmethod
    def _by_examinee(values: Floats, responses: Responses) -> pd.DataFrame:
        return pd.DataFrame(values, responses.examinees, ["ability", "se"])
