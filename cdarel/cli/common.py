"""What the commands share: passing options on, and printing."""

import json
import re
import sys
from argparse import Namespace
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import pandas as pd

from cdarel import datasets
from cdarel.support.display import Block, printable, text_of, without_nan
from cdarel.support.errors import CdarelError

_ROWS_AT_ONCE = 2000


def given(options: Namespace, *names: str) -> dict[str, Any]:
    """The named options that the user set, as keywords."""
    return {name: getattr(options, name) for name in names if getattr(options, name) is not None}


def inputs(options: Namespace, *names: str) -> list[Any]:
    """The named files, or as many tables of the example in their place."""
    paths, wanted = [getattr(options, name) for name in names], " ".join(names).upper()
    if options.example and not any(paths):
        return list(getattr(datasets, options.example)()[: len(names)])
    if options.example or not all(paths):
        raise CdarelError(
            f"Give either {wanted} or --example ecpe. See cdarel {options.command} --help."
        )
    return paths


def model_options(options: Namespace) -> dict[str, Any]:
    chosen = given(options, "model", "hierarchy")
    if "," in chosen.get("model", ""):
        chosen["model"] = [name.strip() for name in chosen["model"].split(",")]
    if "hierarchy" in chosen:
        chains = [chain for text in chosen["hierarchy"] for chain in text.split(",")]
        chosen["hierarchy"] = [pair for chain in chains for pair in _links(chain)]
    return chosen


def _links(chain: str) -> list[tuple[str, str]]:
    names = [name.strip() for name in re.split("-?>" if ">" in chain else ":", chain)]
    if len(names) < 2:
        raise CdarelError(f"--hierarchy {chain}: expected PREREQUISITE:ATTRIBUTE, such as A1:A2.")
    return list(pairwise(names))


def show(blocks: list[Block]) -> None:
    print(text_of(blocks), end="\n\n", flush=True)


def without_notices(result: Any, full: bool) -> list[Block]:
    """Those go to standard error."""
    return [b for b in result.blocks(full) if not (isinstance(b, str) and b in result.notices)]


def show_json(document: dict[str, Any]) -> None:
    print(json.dumps(without_nan(document), indent=1))


def show_json_rows(key: str, table: pd.DataFrame) -> None:
    """One object that lists the rows under `key`, in memory that does not grow with them."""
    print(f'{{"{key}": [', end="")
    for first in range(0, len(table), _ROWS_AT_ONCE):
        rows = without_nan(table[first : first + _ROWS_AT_ONCE].to_dict("records"))
        print(",\n" if first else "\n", ",\n".join(map(json.dumps, rows)), sep="", end="")
    print("\n]}")


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        print(f"Note: {printable(notice)}", file=sys.stderr)
