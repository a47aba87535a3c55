"""The command's arguments. Nothing heavy is imported, so --help stays quick.

An option that is left out is None and is not passed on, so that the library's default applies.
"""

from argparse import ArgumentParser

from cdarel.cli.arguments import (
    RULES,
    add_design,
    add_example,
    add_feedback,
    add_free,
    add_jobs,
    add_json,
    add_model,
    add_output,
    add_rule,
    add_scales,
    add_seed,
    add_stopping,
)
from cdarel.cli.programme_parsers import COMMANDS
from cdarel.cli.reading import add_reading_arguments
from cdarel.version import __version__


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="cdarel",
        description="Tell how far the results of a cognitive diagnostic test can be trusted.",
        epilog="To begin: cdarel assess --example ecpe",
    )
    parser.add_argument("--version", action="version", version=f"cdarel {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, add_arguments in (
        ("assess", "fit a model and report how reliable its diagnoses are", _assess),
        ("classify", "diagnose new examinees with a saved model", _classify),
        *COMMANDS,
        ("plan", "forecast reliability, and find the items that would raise it", _plan),
        ("study", "run a simulation study", _study),
        ("irt", "fit one continuous ability", _irt),
    ):
        add_arguments(
            commands.add_parser(
                name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
            )
        )
    return parser


def _assess(parser: ArgumentParser) -> None:
    parser.add_argument("responses", nargs="?", metavar="RESPONSES", help="examinees × items")
    parser.add_argument(
        "qmatrix",
        nargs="?",
        metavar="QMATRIX",
        help="items × attributes, unless RESPONSES holds them; or a model.json, to assess that "
        "fixed calibration on these examinees",
    )
    add_example(parser)
    add_output(parser, "DIR", "write report.html, CSV tables and model.json here")
    add_feedback(parser)
    parser.add_argument("--full", action="store_true", help="print every index, item and check")
    parser.add_argument("--title", help="the report's title")
    parser.add_argument(
        "--target",
        type=float,
        metavar="P",
        help="the accuracy that the report's advice aims at (0.9)",
    )
    model = parser.add_argument_group("the model")
    add_model(model, f"auto (default; dina under --replicates 0), flexible, {RULES}")
    add_scales(model)
    model.add_argument(
        "--anchors", metavar="MODEL", help="a model.json whose items keep their values"
    )
    add_free(model, "items of the anchors to estimate anew")
    model.add_argument(
        "--structure", metavar="S", help="free (default), independent or higher-order"
    )
    model.add_argument("--prior", metavar="weak", help="steady a short test or a small sample")
    model.add_argument(
        "--no-monotone",
        dest="monotone",
        action="store_const",
        const=False,
        help="let an attribute lower the chance of success",
    )
    model.add_argument(
        "--no-accelerate", dest="accelerate", action="store_const", const=False, help="use plain EM"
    )
    model.add_argument(
        "--starts",
        type=int,
        metavar="N",
        help="keep the best of exactly N starts (as many as the data need)",
    )
    add_stopping(model)
    model.add_argument(
        "--compare",
        action="append",
        metavar="M",
        help="also fit M, such as gdina or 2pl, and compare; repeat for several",
    )
    model.add_argument(
        "--effort",
        type=float,
        metavar="X",
        help="allow the checks X times their usual time and memory",
    )
    indices = parser.add_argument_group("the indices")
    indices.add_argument(
        "--replicates",
        type=int,
        metavar="N",
        help="refits for intervals (as many as are needed); 0 skips them and the judge",
    )
    add_rule(indices)
    indices.add_argument(
        "--draws",
        type=int,
        metavar="N",
        help="draws per examinee for ARC, ARM, PRC and PRM; 0 gives their limits (30000)",
    )
    indices.add_argument(
        "--bands",
        type=lambda text: [int(cut) for cut in text.split(",")],
        metavar="N,N",
        help="judge performance bands that begin at these numbers of attributes, such as 2,4",
    )
    indices.add_argument(
        "--group", metavar="COLUMN", help="test the items for DIF, then compare the groups"
    )
    model.add_argument(
        "--calibrate-groups",
        action="store_true",
        help="give each --group its own shares in the fit, and in model.json",
    )
    add_seed(indices)
    add_jobs(indices)
    add_design(parser)
    add_reading_arguments(parser)


def _classify(parser: ArgumentParser) -> None:
    parser.add_argument("saved", metavar="MODEL", help="a model.json that assess wrote")
    parser.add_argument("responses", metavar="RESPONSES", help="new answers to the same items")
    add_output(parser, "FILE", "write the CSV table here, not to standard output")
    add_feedback(parser)
    parser.add_argument("--title", help="the heading of the feedback")
    add_rule(parser)
    add_reading_arguments(parser)


def _plan(parser: ArgumentParser) -> None:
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


def _study(parser: ArgumentParser) -> None:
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


def _irt(parser: ArgumentParser) -> None:
    parser.add_argument("responses", nargs="?", metavar="RESPONSES", help="examinees × items")
    add_example(parser)
    add_output(parser, "DIR", "write report.html and CSV tables here")
    parser.add_argument("--title", help="the report's title")
    parser.add_argument(
        "--items", metavar="A,B,C", help="the item columns, where they are in doubt"
    )
    parser.add_argument("--model", metavar="M", help="rasch, 1pl, 2pl (default) or 3pl")
    parser.add_argument(
        "--prior", choices=("weak", "none"), help="by default weak for the 3PL only"
    )
    parser.add_argument("--D", type=float, help="the scaling constant, 1 (default) or 1.702")
    parser.add_argument(
        "--cut", type=float, metavar="ABILITY", help="judge pass/fail decisions at this ability"
    )
    add_stopping(parser)
    add_reading_arguments(parser)
