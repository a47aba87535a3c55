"""The K × ρ × J study of Guo and Zhang (2018): their Tables 1 and 2 and Figures 1 and 2.

guo_zhang_2018_table2.csv holds the 13 rows of their Table 2 that the copy at hand preserves.
"""

import pandas as pd
from common import HERE, results_folder, run_study, write_page
from matplotlib.figure import Figure

from cdarel.simulation import Study

CELL = ["K", "rho", "J"]
PAPERS = {
    "attribute": ["arc", "arm", "consistency", "tetrachoric"],
    "pattern": ["prc", "prm", "consistency"],
}
OURS = ["retest", "retest_refit"]
# Consistency is dotted, because ARM and PRM lie on top of it.
STYLES = {
    "arc": "C0o-",
    "prc": "C0o-",
    "arm": "C1s-",
    "prm": "C1s-",
    "consistency": "k.:",
    "tetrachoric": "C4^-",
    "retest": "C2v-",
    "retest_refit": "C3D-",
}


def papers_table(summary: pd.DataFrame, level: str) -> pd.DataFrame:
    rows = summary[summary["level"] == level].set_index(["index", *CELL])
    columns = {
        f"{n}_{what}": rows[what].xs(n) for n in PAPERS[level] + OURS for what in ("bias", "rmse")
    }
    return pd.DataFrame({**columns, "truth": rows["truth"].xs("retest")})


def papers_figure(table: pd.DataFrame, level: str) -> Figure:
    figure = Figure((10, 6.5), layout="constrained")
    panels = figure.subplots(2, sharex=True)
    for axes, what, title in zip(panels, ("bias", "rmse"), ("(A) Bias", "(B) RMSE"), strict=True):
        for name in PAPERS[level] + OURS:
            axes.plot(
                table[f"{name}_{what}"].to_numpy(),
                STYLES[name],
                label=name,
                markersize=4,
                linewidth=1,
            )
        axes.axhline(0, color="grey", linewidth=0.6)
        axes.set_title(f"{title}, {level} level, against the refit truth", loc="left")
    panels[1].set_xticks(range(len(table)), ["\n".join(map(str, cell)) for cell in table.index])
    panels[1].set_xlabel("K, ρ and J")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=6, frameon=False
    )
    return figure


def beside_published(table: pd.DataFrame) -> pd.DataFrame:
    """The published biases' signs are unreliable, so their sizes are compared."""
    published = pd.read_csv(HERE / "guo_zhang_2018_table2.csv", index_col=CELL).abs()
    ours, columns = table.loc[published.index].abs(), {}
    for name in ["truth", *published.columns.drop("truth")]:
        label = name.replace("_bias", "_abs_bias")
        columns |= {label: ours[name], f"{label}_published": published[name]}
    return pd.DataFrame({"truth_difference": ours["truth"] - published["truth"], **columns})


def mean_rmse(summaries: dict[str, pd.DataFrame]) -> pd.DataFrame:
    means = (
        pd.concat(summaries, names=["truth_kind"])
        .groupby(["truth_kind", "level", "index"], sort=False)["rmse"]
        .mean()
        .unstack()
    )
    best = [means.loc[key, PAPERS[key[1]]].min() for key in means.index]
    return means.assign(**{f"{name} / best of the paper's": means[name] / best for name in OURS})


def main() -> None:
    folder = results_folder("simulation_grid")
    results = run_study(Study.from_toml(HERE / "paper_grid.toml"), folder)
    tables = {level: papers_table(results.table(), level) for level in PAPERS}
    for number, (level, table) in enumerate(tables.items(), 1):
        table.round(4).to_csv(folder / f"table{number}_{level}.csv")
        papers_figure(table, level).savefig(folder / f"figure{number}_{level}.png", dpi=100)
    comparison = beside_published(tables["pattern"])
    comparison.round(4).to_csv(folder / "published_comparison.csv")
    sections = {
        "Mean RMSE over the 18 cells": mean_rmse(
            {truth: results.table(truth) for truth in ("refit", "fixed")}
        ),
        "Beside the published rows": comparison.filter(regex="truth|rmse"),
        "Table 1: attribute level": tables["attribute"],
        "Table 2: pattern level": tables["pattern"],
    }
    write_page(folder, "The simulation study of Guo and Zhang (2018)", sections)


if __name__ == "__main__":
    main()
