"""Repeat Embibe's 1PL recovery study with 1 and with 6 answers per learner and item."""

import numpy as np
import pandas as pd
from common import results_folder, write_manifest

from cdarel import irt
from cdarel.support.parallel import generator

LEARNERS = ITEMS = 100
REPLICATIONS = 200
SEED = 0
# Embibe's correlations with the truth, which it reports for one answer each.
PUBLISHED = {"difficulty": 0.9857, "ability": 0.9954, "probability": 0.9926}


def correlations(attempts: int, replication: int) -> pd.Series:
    rng = generator(SEED, attempts, replication)
    ability, difficulty = rng.normal(size=LEARNERS), rng.uniform(-1, 1, ITEMS)
    learners, items = np.indices((LEARNERS, ITEMS)).reshape(2, -1).repeat(attempts, axis=1)
    chance = 1 / (1 + np.exp(difficulty[items] - ability[learners]))
    fit = irt.fit_sparse((learners, items, (rng.random(len(chance)) < chance).astype(int)), l2=0)
    # Series.corr passes over the rare perfect score, which has no estimate without a penalty.
    pairs = [
        (fit.items.difficulty, difficulty),
        (fit.abilities.ability, ability),
        (pd.Series(fit.predict(learners, items)), chance),
    ]
    return pd.Series([found.corr(pd.Series(truth)) for found, truth in pairs], list(PUBLISHED))


def summarise(attempts: int) -> pd.DataFrame:
    runs = pd.DataFrame([correlations(attempts, n) for n in range(REPLICATIONS)])
    return runs.agg(["mean", "std", "min", "max"]).T.assign(published=pd.Series(PUBLISHED))


if __name__ == "__main__":
    folder = results_folder("embibe_recovery")
    summary = pd.concat({n: summarise(n) for n in (1, 6)}, names=["answers", "quantity"])
    summary.to_csv(folder / "correlations.csv", float_format="%.4f")
    write_manifest(folder, learners=LEARNERS, items=ITEMS, replications=REPLICATIONS, seed=SEED)
