"""What the commands on two sittings share."""

from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cdarel
from cdarel.cli.common import given, notify, show, show_json
from cdarel.cli.fitting import DESIGN
from cdarel.support.files import check_free

WORK = ("replicates", "seed", "jobs", *DESIGN)


def default_model(options: Namespace) -> str:
    return "dina" if options.replicates == 0 else "auto"


def check_place(options: Namespace, tables: Iterable[str], *tests: str | None) -> None:
    if options.out:
        names = ["report.html", *(f"{name}.csv" for name in tables)]
        sources = [options.first, options.second, options.key, *tests]
        check_free([Path(options.out, name) for name in names], options.overwrite, sources)


def present(result: Any, options: Namespace, full: bool = False) -> None:
    if options.json:
        show_json(result.to_dict())
    else:
        notices = result.notices
        show([b for b in result.blocks(full) if not (isinstance(b, str) and b in notices)])
    notify(result.notices)
    if options.out:
        report = cdarel.write_report(result, options.out, **given(options, "title", "overwrite"))
        notify([f"Wrote {report} and its tables."])
