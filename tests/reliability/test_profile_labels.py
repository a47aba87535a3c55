"""Profiles that are given beside a posterior whose columns are labelled."""

import numpy as np
import pandas as pd
import pytest

from cdarel import CdarelError, reliability

PROFILES = [[0, 0], [1, 0], [0, 1], [1, 1]]
POSTERIOR = np.random.default_rng(0).dirichlet([1, 3, 1, 2], 20)


@pytest.mark.parametrize("label", ["{}{}", "X{}{}", "[{}, {}]"])
def test_profiles_must_agree_with_the_labels(label):
    posterior = pd.DataFrame(POSTERIOR, columns=[label.format(*row) for row in PROFILES])
    expected = reliability.accuracy(POSTERIOR, PROFILES)
    assert repr(reliability.accuracy(posterior, PROFILES)) == repr(expected)
    with pytest.raises(CdarelError, match="is given the profile 01"):
        reliability.accuracy(posterior, ["00", "01", "10", "11"])


def test_other_labels_say_nothing():
    expected = repr(reliability.accuracy(POSTERIOR, PROFILES))
    for columns in (None, ["V1", "V2", "V3", "V4"]):
        assert (
            repr(reliability.accuracy(pd.DataFrame(POSTERIOR, None, columns), PROFILES)) == expected
        )
