"""The arguments of the commands that plan a test or run a study."""

from argparse import ArgumentParser

from cdarel.cli.arguments.reading import add_reading_arguments
from cdarel.cli.arguments.shared import (
    RULES,
    add_example,
    add_jobs,
    add_json,
    add_model,
    add_seed,
)


def of_plan(parser: ArgumentParser) -> None:
    parser.add_argument(
        "test", nargs="?", metavar="TEST", help="a Q-matrix, or a model.json that assess wrote"
    )
    parser.add_argument(
        "--responses",
        metavar="FILE",
        help="answers on which to judge a model.json; without them the model is taken as true",
    )
    add_example(parser)
    add_json(parser)
    add_seed(parser)
    goal = parser.add_argument_group("the target")
    goal.add_argument(
        "--target", type=float, metavar="P", help="find the items that reach P, such as 0.9"
    )
    goal.add_argument("--index", metavar="I", help="accuracy (default) or retest")
    goal.add_argument("--level", metavar="L", help="attribute (default) or pattern")
    goal.add_argument("--max-added", type=int, metavar="N", help="give up after N items (50)")
    for name in ("guess", "slip"):
        goal.add_argument(
            f"--{name}",
            type=float,
            metavar="P",
            help=f"the {name} of a Q-matrix's items (0.2), and of added items",
        )
    assumed = parser.add_argument_group("for a Q-matrix")
    add_model(assumed, f"{RULES} (dina)")
    assumed.add_argument("--correlation", type=float, metavar="R", help="between attributes (0)")
    assumed.add_argument(
        "--mastery-rate", type=float, metavar="P", help="the share who have each attribute (0.5)"
    )
    assumed.add_argument(
        "--levels",
        action="store_true",
        default=None,
        help="an entry above 1 is the level that the item needs",
    )
    add_reading_arguments(parser)


def of_study(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG.toml", help="the study's design")
    parser.add_argument(
        "--out",
        required=True,
        metavar="DIR",
        help="the study's folder; a run resumes or extends the study there",
    )
    add_jobs(parser)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers"
    )
