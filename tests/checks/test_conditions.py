import numpy as np
import pandas as pd
import pytest
from checks.made_up import CHAIN, fit, in_booklets, qmatrix, simulate

from cdarel import CdarelError
from cdarel.cdm.checks import identifiability


def rows(*labels):
    values = [list(map(int, label)) for label in labels]
    return pd.DataFrame(values, [f"q{n}" for n in range(len(values))], [*"ABC"][: len(labels[0])])


@pytest.mark.parametrize(
    ("q", "failure", "added"),
    [
        (rows("10", "10", "11", "11", "11"), "No item measures B alone", [0, 1]),
        (rows("10", "10", "10", "01", "01"), "Fewer than 3 items measure B", [0, 1]),
        (rows("10", "01", "11", "11"), "A and B are measured by the same items", [1, 0]),
        (rows("1"), "Fewer than 3 items measure A", [2]),
    ],
)
def test_each_condition(q, failure, added):
    found = identifiability(q)
    assert found.identified is False
    assert len(found.failures) == 1 and failure in found.failures[0]
    assert found.additions.sum().tolist() == added


def test_the_smallest_identified_design():
    found = identifiability(rows("100", "010", "001", "110", "101", "011"))
    assert found.identified and not found.failures and found.additions.empty and not found.remedy


def test_the_additions_always_mend_and_none_is_spare():
    rng = np.random.default_rng(0)
    for _ in range(40):
        q = rows("111", *(f"{n:03b}" for n in rng.integers(1, 8, rng.integers(1, 6))))
        added = identifiability(q).additions
        assert identifiability(pd.concat([q, added])).identified
        for item in added.index:
            assert not identifiability(pd.concat([q, added.drop(item)])).identified


def test_only_what_is_true_is_claimed_of_other_models():
    good, chain = qmatrix(), rows(*["100", "110", "111"] * 3)
    assert identifiability(good, "dino").identified is True
    assert identifiability(good, "gdina").identified is None
    assert identifiability(good.iloc[[0, 1, 2, 3, 4, 5, 9, 10, 11]], "gdina").identified is True
    assert identifiability(chain).identified is False
    assert identifiability(chain, structure="independent").identified is None
    assert identifiability(chain, hierarchy=CHAIN).identified is None
    assert identifiability(chain.iloc[[0, 2]], hierarchy=CHAIN).identified is False
    with pytest.raises(CdarelError, match="cycle"):
        identifiability(good, hierarchy=[*CHAIN, ("C", "A")])


def test_a_fit_counts_only_what_was_answered():
    responses, q = simulate(0, items=9)
    assert identifiability(fit(responses, q)).identified is True
    assert identifiability(fit(in_booklets(responses), q)).identified is None
    responses[["q1", "q4"]] = np.nan
    assert identifiability(fit(responses, q)).failures[0] == "No item measures A alone."
