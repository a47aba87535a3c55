import numpy as np

import cdarel

BOTH = ["accuracy", "retest"]


def test_pass_fail_decisions_agree_with_simulation():
    rng = np.random.default_rng(0)
    ability, slope, difficulty = (
        rng.normal(size=40_000),
        rng.uniform(0.8, 2, 15),
        rng.normal(size=15),
    )
    chances = 1 / (1 + np.exp(-slope * (ability[:, None] - difficulty)))
    fit = cdarel.irt.fit(rng.random(chances.shape) < chances)
    first = fit.abilities["ability"] >= 0.4
    second = fit.estimate_abilities("eap", rng.random(chances.shape) < chances)["ability"] >= 0.4
    expected = [first.mean(), (first == (ability >= 0.4)).mean(), (first == second).mean()]
    np.testing.assert_allclose(
        cdarel.pass_fail(fit, 0.4)[["pass_rate", *BOTH]], expected, atol=0.006
    )
