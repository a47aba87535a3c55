"""The indices' error under G-DINA, under a hierarchy, and with DINA fitted to G-DINA data."""

from common import results_folder, run_study, write_page
from default_settings import error_tables

from cdarel.simulation import Study

SHARED = {
    "qmatrix": "identified",
    "K": 4,
    "J": 20,
    "N": [500, 2000],
    "replications": 60,
    "administrations": 100,
    "seed": 3,
}
# Each study's title and design, and the factor that says whether the fitted model is the true one.
STUDIES = {
    "gdina": ("G-DINA data", {"true_model": "gdina", "model": ["gdina", "dina"]}, "model"),
    "hierarchy": (
        "DINA under a chain",
        {"hierarchy": "linear", "fit_hierarchy": [True, False]},
        "fit_hierarchy",
    ),
}


def main() -> None:
    folder, sections = results_folder("other_models"), {}
    for name, (title, design, factor) in STUDIES.items():
        tables = error_tables(
            run_study(Study(**SHARED, **design), folder, f"{name}_"), ["N", factor]
        )
        sections |= {f"{title}. {heading}": table for heading, table in tables.items()}
    write_page(folder, "Other models: K = 4, J = 20", sections)


if __name__ == "__main__":
    main()
