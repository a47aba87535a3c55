"""Many attributes: time and memory, the headline against the truth, and against enumeration.

The constants of belief propagation were chosen on other tests and seeds than these.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import results_folder, write_manifest, write_page
from scipy.special import expit, logit

import cdarel
from cdarel.cdm.classifier import DECISION_RULES, Rule

SEED, RUNS, NEWCOMERS = 3025, 5, 20_000
COUNTS = 10, 15, 20, 25, 30


class Design(NamedTuple):
    examinees: int = 2000
    items: int = 100
    attributes: int = 25
    mixed: bool = True  # half the items DINA, a quarter DINO and a quarter additive
    needs: tuple[int, ...] = (1, 2, 3)  # equally often; with 1, each attribute has its own item
    clusters: int = 0  # in place of one factor: skills correlate 0.7 within these, 0.2 between
    residual: float = 0.0  # in logits
    softness: float = 0.0
    missing: float = 0.0


WORLDS = {
    "DINA": Design(mixed=False),
    "mixed rules": Design(),
    "five clusters of attributes": Design(clusters=5),
    "a residual ability of 0.6": Design(residual=0.6),
    "continuous skills, s = 1/3": Design(softness=1 / 3),
    "300 examinees": Design(examinees=300),
    "no item on one attribute": Design(needs=(2, 3, 4)),
}
SMALL = Design(1000, 40, 12)
ENUMERATED = {
    "1 to 3 attributes an item": SMALL,
    "and 30% missing": SMALL._replace(missing=0.3),
    "and a residual ability": SMALL._replace(residual=0.6),
    "2 to 6 attributes an item": SMALL._replace(needs=(2, 3, 4, 5, 6)),
}


class World:
    """A test and a population, written without the package."""

    def __init__(self, design: Design, run: int) -> None:
        self.design, count = design, design.attributes
        self.rng = rng = np.random.default_rng([SEED, run])
        rows = np.zeros((design.items, count), int)
        for item, row in enumerate(rows):
            size = 1 if item < count and 1 in design.needs else rng.choice(design.needs)
            others = rng.permutation(np.delete(np.arange(count), item % count))
            row[[item % count, *others[: size - 1]]] = 1
        self.qmatrix = pd.DataFrame(rows).add_prefix("I", axis=0).add_prefix("A", axis=1)
        self.guess, self.slip = rng.uniform(0.05, 0.3, (2, design.items))
        self.rules = rng.integers(4, size=design.items) * design.mixed
        self.centres, self.loadings = rng.uniform(-0.6, 0.6, count), rng.uniform(0.5, 0.85, count)

    def examinees(self, count: int) -> tuple[np.ndarray, pd.DataFrame, pd.DataFrame]:
        """Their profiles, and their answers in two sittings."""
        design, normal, q = self.design, self.rng.standard_normal, self.qmatrix.to_numpy()
        general, own = normal((count, 1)), normal((count, design.attributes))
        skills = self.centres + self.loadings * general + np.sqrt(1 - self.loadings**2) * own
        if design.clusters:
            shared = normal((count, design.clusters))[:, np.arange(len(q.T)) % design.clusters]
            skills = self.centres + 0.2**0.5 * general + 0.5**0.5 * shared + 0.3**0.5 * own
        degrees = expit(skills / max(design.softness, 1e-9)).clip(1e-12, 1 - 1e-12)
        every, any_one = np.exp(np.log(degrees) @ q.T), 1 - np.exp(np.log1p(-degrees) @ q.T)
        additive = degrees @ q.T / q.sum(axis=1)
        command = np.select([self.rules < 2, self.rules == 2], [every, any_one], additive)
        logits = logit(self.guess + (1 - self.guess - self.slip) * command)
        chances = expit(logits + design.residual * normal((count, 1)))

        def sit() -> pd.DataFrame:
            answers = pd.DataFrame(self.rng.random(chances.shape) < chances, dtype=float)
            gaps = self.rng.random(chances.shape) < design.missing
            return answers.mask(gaps).set_axis(self.qmatrix.index, axis=1)

        return skills > 0, sit(), sit()

    def fit(self) -> cdarel.Fit:
        answers = self.examinees(self.design.examinees)[1]
        return cdarel.fit(answers, self.qmatrix, "auto", progress=False)


def warm_up(attributes: int) -> None:
    cdarel.assess(World(Design(200, 2 * attributes, attributes), 0).fit(), 2, progress=False)


def cost(attributes: int) -> dict[str, float]:
    """Medians over three tests, in a process of its own, once its code is loaded."""
    warm_up(attributes)
    rows = []
    for run in range(3):
        world = World(Design(attributes=attributes), run)
        wall, processor = time.perf_counter(), time.process_time()
        cdarel.assess(world.fit(), progress=False)
        rows.append([time.perf_counter() - wall, time.process_time() - processor])
    seconds, processor = np.median(rows, axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024  # Linux counts kilobytes
    return {"seconds": seconds, "processor seconds": processor, "peak MB": round(peak)}


def costs() -> pd.DataFrame:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        # Other processes compile what is not yet cached, so that its memory does not count.
        list(pool.map(warm_up, COUNTS[:2]))
        rows = list(pool.map(cost, COUNTS))
    table = pd.DataFrame(rows, pd.Index(COUNTS, name="attributes"))
    return table.assign(**{"time over that of 10": table["seconds"] / table["seconds"].iloc[0]})


def against_truth(design: Design, run: int) -> pd.DataFrame:
    """A row for each attribute and the whole profile, by index."""
    world = World(design, run)
    fit = world.fit()
    tidy = cdarel.assess(fit, progress=False).tidy()
    truth, *sittings = world.examinees(NEWCOMERS)
    first, second = (fit.classify(answers).profiles().to_numpy() for answers in sittings)
    parts = []
    for index, same in (("accuracy", first == truth), ("retest", first == second)):
        real = np.append(same.mean(axis=0), same.all(axis=1).mean())
        parts.append(tidy[tidy["index"] == f"{index}_adjusted"].assign(truth=real))
    return pd.concat(parts).assign(run=run)


def errors(rows: pd.DataFrame) -> pd.Series:
    error = rows["estimate"] - rows["truth"]
    return pd.Series(
        {
            "truth": rows["truth"].mean(),
            "bias": error.mean(),
            "its standard error": error.groupby(rows["run"]).mean().sem(),
            "RMSE": (error**2).mean() ** 0.5,
            "largest error": error.abs().max(),
            "coverage": rows["truth"].between(rows["lower"], rows["upper"]).mean(),
        }
    )


def against_enumeration(design: Design) -> dict[str, float]:
    """The same fitted model, by belief propagation and over all 4,096 profiles."""
    world = World(design, 0)
    calibration = (fit := world.fit()).calibration
    truth, answers, _ = world.examinees(NEWCOMERS // 4)
    data, space = fit.classify(answers).data, calibration.layout.space
    both = calibration.classifier, calibration.tabulated("The comparison").classifier
    gaps = np.abs(np.subtract(*(own.mastery(data.patterns) for own in both)))
    found = {"mean error of a probability": gaps.mean(), "99th centile": np.quantile(gaps, 0.99)}
    for rule in DECISION_RULES:
        ours, exact = (space.values(own.diagnose(data, Rule(rule))) for own in both)
        found[f"{rule}: same profile"] = (ours == exact).all(axis=1).mean()
        found[f"{rule}: accuracy lost"] = (exact == truth).mean() - (ours == truth).mean()
    return found


def main() -> None:
    folder = results_folder("many_attributes")
    tables = {"Fit and assessment of 2,000 examinees × 100 items": costs()}
    runs = {(name, run): against_truth(WORLDS[name], run) for name in WORLDS for run in range(RUNS)}
    rows = pd.concat(runs, names=["world", None, None]).reset_index("world")
    for (level, index), own in rows.groupby(["level", "index"]):
        where = "by attribute" if level == "attribute" else "of the whole profile"
        tables[f"{index} {where}"] = own.groupby("world", sort=False)[[*own]].apply(errors)
    exact = {name: against_enumeration(design) for name, design in ENUMERATED.items()}
    tables["Against enumeration, at 12 attributes"] = pd.DataFrame(exact).T.rename_axis("test")
    write_page(folder, "Many attributes", tables)
    designs = {name: design._asdict() for name, design in (WORLDS | ENUMERATED).items()}
    write_manifest(folder, seed=SEED, runs=RUNS, newcomers=NEWCOMERS, designs=designs)


if __name__ == "__main__":
    main()
