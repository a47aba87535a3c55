"""A cohort's diagnoses, under the user's labels."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cdarel.cdm.calibration import Calibration
from cdarel.cdm.classifier import Rule, read_rule
from cdarel.cdm.data import Data
from cdarel.cdm.fixed import FixedItems
from cdarel.engine.patterns import Patterns, pack
from cdarel.inputs import Responses
from cdarel.support.display import Block, Displayable
from cdarel.support.errors import CdarelError, listed
from cdarel.support.typing import Floats, Integers

MOST_POSTERIOR_CELLS = 2**28
_ROWS_SHOWN = 10
# A cohort is called unlike the calibration's from this size, where the mean of its mastery
# probabilities is off by so many standard errors and by at least so much.
_LEAST_COHORT, _SHIFT_ERRORS, _LEAST_SHIFT = 20, 3, 0.02


class Classification(Displayable):
    """The diagnoses of a cohort, as `Model.classify` returns them.

    An examinee with no answers gets the population's probabilities, all undetermined.

    Example:
        >>> import cdarel
        >>> responses, qmatrix = cdarel.datasets.ecpe()
        >>> cdarel.fit(responses, qmatrix).classify(responses[:50]).mastery.shape
        (50, 3)
    """

    def __init__(self, calibration: Calibration, responses: Responses) -> None:
        self.calibration, self.responses = calibration, responses
        self._space, self._classifier = calibration.layout.space, calibration.classifier
        # The last rule's result by pattern, which the notices and the tables all ask for.
        self._decided: tuple[Rule, Integers, Integers] | None = None

    @cached_property
    def data(self) -> Data:
        """The answers in the calibration's order."""
        return Data.of(
            self.responses, self.calibration.layout.ladders, self.calibration.layout.items
        )

    @cached_property
    def loglik(self) -> float:
        """The log-likelihood of these answers under the calibration."""
        if self.responses.values.max() < 0:
            return 0.0
        return self._classifier.loglik(self.data.patterns)

    @cached_property
    def mastery(self) -> pd.DataFrame:
        """Examinees × attributes: the probability of mastery.

        With levels, the columns are (attribute, level) and hold the probability of each level.
        """
        (patterns, row_of), space = self._packed, self._space
        reached = self._classifier.mastery(patterns)
        if not space.has_levels:
            return self._by_attribute(reached[:, space.first_bits][row_of])
        columns: dict[tuple[str, int], Any] = {}
        for name, exactly in zip(space.attributes, space.level_shares(reached), strict=True):
            columns |= {(name, level): own[row_of] for level, own in enumerate(exactly.T)}
        table = pd.DataFrame(columns, self.responses.examinees)
        return table.rename_axis(columns=["attribute", "level"])

    @cached_property
    def posterior(self) -> pd.DataFrame:
        """Examinees × profiles."""
        classifier = self.calibration.tabulated("The posterior").classifier
        (patterns, row_of), classes = self._packed, classifier.classes
        space = classes.space
        shape = len(row_of), len(space.profiles)
        if shape[0] * shape[1] > MOST_POSTERIOR_CELLS:
            raise CdarelError(
                f"A posterior of {shape[0]:,} examinees × {shape[1]:,} profiles is more than the "
                f"limit of {MOST_POSTERIOR_CELLS:,} numbers. Use .mastery, or classify in batches."
            )
        order, values = space.display_order, np.empty(shape)
        patterns = patterns.rows(row_of)
        for rows in classifier.chunks(patterns):
            by_class = classifier.posterior(patterns.rows(rows))
            values[rows] = by_class[:, classes.class_of[order]] * classes.within[order]
        columns = pd.Index(space.profile_labels, name="profile")
        frame = pd.DataFrame(values, self.responses.examinees, columns, copy=False)
        frame.attrs["attributes"] = space.attributes
        return frame

    @cached_property
    def answered(self) -> pd.Series:
        """How many items each examinee answered."""
        counts = (self.responses.values >= 0).sum(axis=1)
        return pd.Series(counts, self.responses.examinees, name="answered")

    def profiles(self, rule: str = "map", threshold: Any = 0.5) -> pd.DataFrame:
        """Each examinee's diagnosis.

        Args:
            rule: "map" for the likeliest profile, "mle" for the one that best explains the
                answers, or "eap" to decide each attribute by its own probability.
            threshold: under "eap", the probability that mastery must exceed: one number, one for
                each attribute, or a dict by attribute, with 0.5 for those that it leaves out.

        Returns:
            Examinees × attributes: 0 or 1, or the level.

        Example:
            >>> import cdarel
            >>> fit = cdarel.fit(*cdarel.datasets.ecpe())
            >>> fit.profiles("eap", threshold=0.8).iloc[0].tolist()
            [1, 1, 1]
        """
        return self._by_attribute(self._space.values(self._decide(rule, threshold)[0]))

    def undetermined(self, rule: str = "map", threshold: Any = 0.5) -> pd.DataFrame:
        """Where the rule for ties, not the answers, decided.

        Args:
            rule: as for `profiles`.
            threshold: as for `profiles`.

        Returns:
            Examinees × attributes, True or False.

        Example:
            >>> import cdarel
            >>> fit = cdarel.fit(*cdarel.datasets.fraction())
            >>> int(fit.undetermined().any(axis=1).sum())
            274
        """
        return self._by_attribute(self._space.touches(self._decide(rule, threshold)[1]))

    def examinees(self, rule: str = "map", threshold: Any = 0.5) -> pd.DataFrame:
        """A line for each examinee.

        Args:
            rule: as for `profiles`.
            threshold: as for `profiles`.

        Returns:
            The columns `profile`, such as "010"; `status`, which is "ok", "tie" or "no answers";
            the `undetermined` attributes; and the number of items `answered`.

        Example:
            >>> import cdarel
            >>> cdarel.fit(*cdarel.datasets.ecpe()).examinees().iloc[0].tolist()[:2]
            ['111', 'ok']
        """
        decisions, undetermined = self._decide(rule, threshold)
        codes, masks = pd.factorize(undetermined)
        names = np.array(["; ".join(self._space.names(mask)) for mask in masks], object)
        answered = self.answered.to_numpy()
        statuses = np.array(["ok", "tie", "no answers"], object)
        profile_codes, profiles = pd.factorize(decisions)
        columns = {
            "profile": np.array(self._space.labels(profiles), object)[profile_codes],
            "status": statuses[np.where(answered, undetermined > 0, 2)],
            "undetermined": names[codes],
            "answered": answered,
        }
        return pd.DataFrame(columns, self.responses.examinees)

    @cached_property
    def notices(self) -> list[str]:
        """What the reader left out or guessed, and who could not be diagnosed with certainty."""
        notices, silent = list(self.responses.notes), self.answered.to_numpy() == 0
        counts = self.responses.frequencies
        counts = np.ones(len(silent)) if counts is None else counts
        if tied := int(counts[(self._decide("map", 0.5)[1] > 0) & ~silent].sum()):
            notices.append(
                f"The likeliest profile is a tie for {tied:,} of {int(counts.sum()):,} examinees. "
                "They get the tied profile with the fewest attributes, and the attributes in "
                "doubt are marked undetermined in the table of examinees."
            )
        if silent.any():
            notices.append(
                f"No answers from examinee {listed(self.responses.examinees[silent])}: "
                "kept and marked in the table of examinees, left out of the fit and the indices."
            )
        return notices

    @cached_property
    def mastery_rates(self) -> pd.DataFrame:
        """By attribute: the share of masters, or the mean level.

        `cohort` estimates it for these examinees. `diagnosed` counts their MAP diagnoses, which
        lean towards the rate of the `calibration`.
        """
        return self._rates(FixedItems(self.calibration).calibrate(self.data))

    def _rates(self, own: Calibration) -> pd.DataFrame:
        patterns, space = self.data.patterns, self._space
        decided = space.values(self._classifier.decide(patterns, Rule())[0])
        columns = {
            "cohort": self._mean_levels(own),
            "diagnosed": np.average(decided, 0, patterns.weights),
            "calibration": self.calibration.mean_levels,
        }
        return pd.DataFrame(columns, pd.Index(space.attributes, name="attribute"))

    def _mean_levels(self, calibration: Calibration) -> Floats:
        patterns = self.data.patterns
        reached = np.average(calibration.classifier.mastery(patterns), 0, patterns.weights)
        return np.bincount(self._space.owners, reached)

    def shift_notices(self, own: Calibration | None = None) -> list[str]:
        """If the cohort is unlike the calibration's. `own` has its shares, if they are at hand."""
        if self.answered.gt(0).sum() < _LEAST_COHORT:
            return []
        expected = self.calibration.mean_levels
        # A mean of probabilities has a standard error of at most ½ / √n.
        noise = _SHIFT_ERRORS * self.data.squares.sum() ** 0.5 / (2 * self.data.size)
        if np.abs(self._mean_levels(self.calibration) - expected).max() < max(noise, _LEAST_SHIFT):
            return []
        rates = self._rates(own) if own else self.mastery_rates
        cohort, diagnosed, before = (listed(rates[name].map("{:.2f}".format), 60) for name in rates)
        what = "mean levels" if self._space.has_levels else "mastery rates"
        return [
            f"This cohort is unlike the calibration's. Its {what} on {listed(rates.index, 60)} are "
            f"{cohort}, where the calibration's were {before}. The diagnoses lean towards the old "
            f"rates, and counting them gives {diagnosed}: do not report that count. For rates "
            "that allow for items having drifted too, assess this cohort."
        ]

    @cached_property
    def _packed(self) -> tuple[Patterns, Integers]:
        """Of every row, also those that the sample leaves out."""
        layout = self.calibration.layout
        return pack(layout.ladders.to_steps(self.responses.values), order=layout.items.order)

    def _decide(self, rule: str, threshold: Any) -> tuple[Integers, Integers]:
        chosen = read_rule(rule, threshold, self._space.attributes)
        (patterns, row_of), last = self._packed, self._decided
        if last is None or last[0] != chosen:
            last = self._decided = chosen, *self._classifier.decide(patterns, chosen)
        _, decisions, undetermined = last
        undetermined = undetermined[row_of]
        if patterns.radix == 3:
            undetermined[self.answered.to_numpy() == 0] = 2**self._space.width - 1
        return decisions[row_of], undetermined

    def _by_attribute(self, values: np.ndarray) -> pd.DataFrame:
        columns = pd.Index(self._space.attributes, name="attribute")
        return pd.DataFrame(values, self.responses.examinees, columns, copy=False)

    def blocks(self, full: bool) -> list[Block]:
        mastery, what = self.mastery, "mastery probabilities"
        if self._space.has_levels:
            mastery = mastery.set_axis([f"{name} = {level}" for name, level in mastery], axis=1)
            what = "the probability of each level"
        table = pd.concat([self.examinees()[["profile", "status"]], mastery], axis=1)
        shown = table if full else table.head(_ROWS_SHOWN)
        rest = [f"and {len(table) - len(shown):,} more"] if len(shown) < len(table) else []
        notices = [*self.notices, *self.shift_notices()]
        return [f"MAP profiles and {what}", shown, *rest, *notices]
