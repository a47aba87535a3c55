"""The examinees as a whole: their mastery, and their profiles."""

from typing import NamedTuple

import numpy as np

from cdarel.cdm.classification import Classification
from cdarel.cdm.result import Fit
from cdarel.reliability.assessment import Assessment
from cdarel.report.views.table import Column, Mark, Table, fine_share, share, table_of
from cdarel.support.typing import Floats

PROFILES_SHOWN = 16
# Odd, so that a probability of exactly one half has a bar of its own.
_BARS = 15
# The accuracy of a profile that fewer examinees have would rest on nobody.
_LEAST_MEMBERS = 1.0
# The table of mistakes grows with the square of the number of profiles.
_MOST_CONFUSED = 1024


class Distribution(NamedTuple):
    """Shares of examinees: by level, or for a binary attribute by probability of mastery."""

    attribute: str
    shares: Floats
    by_level: bool


def distributions(fit: Fit | Classification) -> list[Distribution]:
    sample, space, found = fit.data.sample, fit.calibration.layout.space, []
    weights = sample.totals / sample.totals.sum()
    for name, top in zip(space.attributes, space.levels, strict=True):
        chances = fit.mastery[name].to_numpy()[sample.rows].reshape(len(weights), -1)
        bars = np.minimum(chances[:, -1] * _BARS, _BARS - 1).astype(int)
        shares = weights @ chances if top > 1 else np.bincount(bars, weights, _BARS)
        found.append(Distribution(name, shares, top > 1))
    return found


def profile_table(result: Assessment) -> Table:
    every, space = result.by_profile, result.fit.calibration.layout.space
    frame = every.nlargest(PROFILES_SHOWN, "share")
    longest = frame["share"].max()
    frame["chart"] = [[Mark("bar", np.nan, 0, value / longest)] for value in frame["share"]]
    peopled = frame["share"] * result.fit.n_examinees >= _LEAST_MEMBERS
    frame["accuracy"] = frame["accuracy"].where(peopled)
    if space.count <= _MOST_CONFUSED:
        frame["mistaken"] = [
            _commonest_mistake(result, label) if shown else "" for label, shown in peopled.items()
        ]
    columns = {
        "chart": Column("", "", "chart"),
        "share": Column("share", "The examinees who truly have this profile.", write=fine_share),
        "diagnosed": Column("diagnosed", "The examinees who are given it.", write=fine_share),
        "accuracy": Column(
            "recognised",
            "How many of those who have it are given it; a dash if it is too rare to tell.",
            write=share,
        ),
        "mistaken": Column(
            "mistaken for", "The wrong profile that they get most, and how many get it.", "text"
        ),
    }
    note = ""
    if len(every) > len(frame):
        note = (
            f"These are the {len(frame)} commonest of {space.count:,} profiles. The others hold "
            f"{share(max(1 - frame['share'].sum(), 0))} of examinees; profiles.csv has "
            f"{'them all' if space.is_listed else f'the {len(every)} commonest'}."
        )
    return table_of(frame, columns, note)


def _commonest_mistake(result: Assessment, label: str) -> str:
    wrong = result.confusion.loc[label].drop(label)
    return f"{wrong.idxmax()} ({share(wrong.max())})" if wrong.max() > 0.005 else ""
