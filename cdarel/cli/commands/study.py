"""cdarel study"""

from argparse import Namespace
from pathlib import Path

from cdarel.cli.common import notify, show
from cdarel.simulation import Study
from cdarel.simulation.storage.folder import REPORT


def execute(options: Namespace) -> None:
    study = Study.from_toml(options.config)
    try:
        results = study.run(options.out, options.jobs, options.scheduler, isolate=True)
    except KeyboardInterrupt:
        notify(["Finished replications are stored. The same command resumes the study."])
        raise
    show(results.blocks(full=False))
    notify([f"The report is {Path(options.out, REPORT)}, beside the tables."])
