"""What the experiments share: where their results go, and how they are written."""

import atexit
import json
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from cdarel.simulation import Study, StudyResults
from cdarel.simulation.storage.folder import current_versions
from cdarel.support.display import cell_text

HERE = Path(__file__).parent


def results_folder(name: str) -> Path:
    folder = HERE.parent / "results" / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def run_study(study: Study, folder: Path, prefix: str = "") -> StudyResults:
    """Keep the tables and the manifest. The replications last until the script ends."""
    scratch = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, scratch)
    results = study.run(scratch)
    for path in [*scratch.glob("*.csv"), scratch / "manifest.json"]:
        shutil.copy(path, folder / f"{prefix}{path.name}")
    return results


def write_manifest(folder: Path, **design: object) -> None:
    text = json.dumps({**design, "versions": current_versions()}, indent=1, ensure_ascii=False)
    (folder / "manifest.json").write_text(text + "\n", encoding="utf-8")


def markdown(table: pd.DataFrame) -> str:
    flat = table.reset_index() if any(table.index.names) else table
    rows = [list(flat.columns), ["---"] * flat.shape[1], *flat.to_numpy(object).tolist()]
    return "\n".join(f"| {' | '.join(map(cell_text, row))} |" for row in rows)


def write_page(folder: Path, title: str, sections: dict[str, pd.DataFrame]) -> None:
    """The folder's README: its tables, each under its heading."""
    parts = [f"# {title}", *(f"## {name}\n\n{markdown(t)}" for name, t in sections.items())]
    page = "\n\n".join(parts) + "\n"
    (folder / "README.md").write_text(page, encoding="utf-8")
