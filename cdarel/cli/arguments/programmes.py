"""The arguments of the commands for groups, sittings and published values."""

from argparse import ArgumentParser

from cdarel.cli.arguments.reading import add_reading_arguments
from cdarel.cli.arguments.shared import (
    RULES,
    add_design,
    add_free,
    add_jobs,
    add_model,
    add_output,
    add_prior,
    add_report,
    add_rule,
    add_scales,
    add_seed,
    add_stopping,
)

_TEST = "the Q-matrix, or a model.json that assess wrote"


def of_dif(parser: ArgumentParser) -> None:
    parser.add_argument("responses", metavar="RESPONSES", help="examinees × items")
    parser.add_argument("test", metavar="TEST", help=_TEST)
    parser.add_argument(
        "--group",
        metavar="COLUMN",
        help="the groups to compare; without it, a model.json is tested for drift",
    )
    parser.add_argument(
        "--level", type=float, metavar="P", help="the chance of flagging a fair test (0.05)"
    )
    add_output(parser, "FILE", "write the table here as CSV")
    _fitting(parser, "dina")
    add_design(parser)
    add_reading_arguments(parser)


def of_transitions(parser: ArgumentParser) -> None:
    _sittings(parser)
    parser.add_argument("qmatrix", metavar="QMATRIX", help="of the items of both, or of the first")
    parser.add_argument("second_qmatrix", nargs="?", metavar="QMATRIX2", help="of the second")
    parser.add_argument("--full", action="store_true", help="print every index and item")
    add_free(parser, "repeated items that get new chances in the second sitting")
    parser.add_argument(
        "--no-forgetting",
        dest="forgetting",
        action="store_const",
        const=False,
        help="let nobody lose an attribute",
    )


def of_agreement(parser: ArgumentParser) -> None:
    _sittings(parser)
    parser.add_argument("test", metavar="TEST", help=f"{_TEST}; a Q-matrix is fitted to FIRST")
    add_rule(parser)


def _sittings(parser: ArgumentParser) -> None:
    parser.add_argument("first", metavar="FIRST", help="the first sitting's responses, with ids")
    parser.add_argument("second", metavar="SECOND", help="the second's")
    add_report(parser)
    parser.add_argument(
        "--replicates",
        type=int,
        metavar="N",
        help="as for assess; 0 skips the resamples and the judge (200)",
    )
    add_jobs(parser)
    _fitting(parser, "auto")
    add_design(parser)
    add_reading_arguments(parser)


def _fitting(parser: ArgumentParser, default: str) -> None:
    model = parser.add_argument_group("the model")
    add_model(model, f"auto, flexible, {RULES} ({default})")
    add_scales(model)
    add_prior(model)
    add_stopping(model)
    add_seed(model)


def of_model(parser: ArgumentParser) -> None:
    parser.add_argument("qmatrix", metavar="QMATRIX", help="items × attributes")
    parser.add_argument(
        "items",
        metavar="ITEMS",
        help="a table with the columns item, guess and slip; or item and one for each profile; "
        "or item, term and estimate",
    )
    parser.add_argument(
        "shares",
        nargs="?",
        metavar="SHARES",
        help="a table with the columns profile and probability (all equal)",
    )
    parser.add_argument("--out", required=True, metavar="FILE", help="the model.json to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier one")
    add_model(parser, f"{RULES} (dina for guess and slip, else gdina)")
    parser.add_argument("--link", metavar="L", help="of effects: identity, logit or log")
    parser.add_argument("--levels", action="store_true", help="the Q-matrix gives levels")
    parser.add_argument(
        "--examinees", type=int, metavar="N", help="how many the values were estimated on"
    )
