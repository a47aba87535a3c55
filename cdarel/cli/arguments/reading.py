"""The options for reading input."""

from argparse import ArgumentParser, Namespace
from typing import Any

_ARGUMENTS: dict[str, dict[str, Any]] = {
    "id": {"metavar": "COLUMN", "help": "the column that names the examinees"},
    "weights": {"metavar": "COLUMN", "help": "the column of sampling weights"},
    "frequencies": {"metavar": "COLUMN", "help": "the column that counts each row's examinees"},
    "sheet": {"metavar": "NAME", "help": "the sheet or R object that holds the responses"},
    "qmatrix_sheet": {"metavar": "NAME", "help": "the sheet or R object that holds the Q-matrix"},
    "encoding": {"metavar": "NAME", "help": "the encoding of text files, such as gbk or cp1252"},
    "missing": {
        "metavar": "CODE",
        "action": "append",
        "help": "a value that marks a missing answer, such as 9; repeat for several",
    },
    "correct": {"metavar": "VALUE", "help": "the value that means correct, such as 2 for 1/2"},
    "omitted": {
        "choices": ("missing", "wrong"),
        "help": "how to score an omitted answer (default: missing, left out of the likelihood)",
    },
    "key": {"metavar": "FILE", "help": "the right answer to each item, for scoring raw answers"},
    "pass_mark": {
        "metavar": "SCORE",
        "help": "cut scores into right and wrong: the lowest that is right, such as 2 or 50%%",
    },
    "attempt": {
        "choices": ("first", "last", "best"),
        "help": "which attempt to keep where an examinee has several",
    },
    "item": {"metavar": "COLUMN", "help": "the column of a log that names the items"},
    "answer": {"metavar": "COLUMN", "help": "the column of a log that holds the answers"},
    "exclude": {
        "metavar": "COLUMN",
        "action": "append",
        "help": "a column or item to leave out; repeat for several",
    },
}


def add_reading_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the input")
    for name, settings in _ARGUMENTS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def reading_options(args: Namespace) -> dict[str, Any]:
    """The options that were given, as keywords for `read_test` and `read_responses`."""
    return {name: getattr(args, name) for name in _ARGUMENTS if getattr(args, name) is not None}
