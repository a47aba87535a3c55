"""Tables 3 and 4 of Guo and Zhang (2018): ECPE and fraction subtraction.

The copy at hand has lost both tables, so the published values are those that its text quotes.
"""

import pandas as pd
from common import results_folder, write_manifest, write_page

import cdarel
from cdarel.simulation.conditions import PROTOCOLS

PUBLISHED = {
    "ecpe": {
        "attribute": {
            "arc": "0.825",
            "arm": "about 0.86",
            "consistency": "about 0.86",
            "tetrachoric": "0.888",
        },
        "pattern": {"prc": "0.616", "prm": "about 0.685", "consistency": "about 0.685"},
    },
    "fraction": {
        "attribute": {
            "arc": "0.818",
            "arm": "about 0.86",
            "consistency": "about 0.86",
            "tetrachoric": "0.876",
        },
        "pattern": {"prc": "about 0.6", "prm": "about 0.6", "consistency": "about 0.6"},
    },
}


def table_of(name: str) -> pd.DataFrame:
    data, rows = getattr(cdarel.datasets, name)(), {}
    paper, default = (
        cdarel.assess(cdarel.fit(*data, **PROTOCOLS[p]), replicates=0) for p in ("paper", "default")
    )
    for level, published in PUBLISHED[name].items():
        for index, value in published.items():
            own = paper.attributes[index].to_dict() if level == "attribute" else {}
            here, converged = (
                r.attributes[index].mean() if own else r.pattern[index] for r in (paper, default)
            )
            rows[level, index] = {
                **own,
                "mean or pattern": here,
                "published": value,
                "when converged": converged,
            }
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["level", "index"]))


def main() -> None:
    folder, sections = results_folder("real_data"), {}
    for number, name in enumerate(PUBLISHED, 3):
        table = sections[f"Table {number}: {name}"] = table_of(name)
        table.round(4).to_csv(folder / f"table{number}_{name}.csv")
    write_manifest(folder, protocol=PROTOCOLS["paper"], seed=0)
    write_page(folder, "The real data of Guo and Zhang (2018), under their protocol", sections)


if __name__ == "__main__":
    main()
