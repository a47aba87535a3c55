"""The command's arguments. Nothing heavy is imported, so --help stays quick.

An option that is left out is None and is not passed on, so that the library's default applies.
"""

from argparse import ArgumentParser
from typing import Any

from cdarel.cli.reading import add_reading_arguments
from cdarel.version import __version__

_RULES = "dina, dino, gdina, lcdm, acdm, llm or rrum; or one per item, with commas"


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
        ("plan", "forecast reliability, and find the items that would raise it", _plan),
        ("study", "run a simulation study", _study),
        ("irt", "fit one continuous ability", _irt),
    ):
        add_arguments(
            commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        )
    return parser


def _assess(parser: ArgumentParser) -> None:
    parser.add_argument("responses", nargs="?", metavar="RESPONSES", help="examinees × items")
    parser.add_argument(
        "qmatrix",
        nargs="?",
        metavar="QMATRIX",
        help="items × attributes, unless RESPONSES holds them",
    )
    _example(parser)
    _output(parser, "DIR", "write report.html, CSV tables and model.json here")
    parser.add_argument("--full", action="store_true", help="print every index, item and check")
    parser.add_argument("--title", help="the report's title")
    parser.add_argument(
        "--target",
        type=float,
        metavar="P",
        help="the accuracy that the report's advice aims at (0.9)",
    )
    model = parser.add_argument_group("the model")
    _model(model, f"auto (default; dina under --replicates 0), flexible, {_RULES}")
    for name, meaning in (
        ("--graded", "scores may be partial credit; a step column in the Q-matrix says so too"),
        ("--levels", "an entry of the Q-matrix above 1 is the level that the item needs"),
    ):
        model.add_argument(name, action="store_const", const=True, help=meaning)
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
    _stopping(model)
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
        help="refits in each of two sets, for intervals and adjusted indices; 0 skips them (200)",
    )
    _rule(indices)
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
    indices.add_argument("--group", metavar="COLUMN", help="add indices by group")
    indices.add_argument("--cluster", metavar="COLUMN", help="resample whole classes or schools")
    _seed(indices)
    _jobs(indices)
    add_reading_arguments(parser)


def _classify(parser: ArgumentParser) -> None:
    parser.add_argument("saved", metavar="MODEL", help="a model.json that assess wrote")
    parser.add_argument("responses", metavar="RESPONSES", help="new answers to the same items")
    _output(parser, "FILE", "write the CSV table here, not to standard output")
    _rule(parser)
    add_reading_arguments(parser)


def _plan(parser: ArgumentParser) -> None:
    parser.add_argument(
        "test", nargs="?", metavar="TEST", help="a Q-matrix, or a model.json that assess wrote"
    )
    _example(parser)
    _json(parser)
    _seed(parser)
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
    _model(assumed, f"{_RULES} (dina)")
    assumed.add_argument("--correlation", type=float, metavar="R", help="between attributes (0)")
    assumed.add_argument(
        "--mastery-rate", type=float, metavar="P", help="the share who have each attribute (0.5)"
    )
    assumed.add_argument("--sheet", metavar="NAME", help="the workbook sheet that holds it")
    assumed.add_argument("--encoding", metavar="NAME", help="its encoding, such as gbk")


def _study(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG.toml", help="the study's design")
    parser.add_argument(
        "--out",
        required=True,
        metavar="DIR",
        help="the study's folder; a run resumes or extends the study there",
    )
    _jobs(parser)
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers"
    )


def _irt(parser: ArgumentParser) -> None:
    parser.add_argument("responses", nargs="?", metavar="RESPONSES", help="examinees × items")
    _example(parser)
    _output(parser, "DIR", "write report.html and CSV tables here")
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
    _stopping(parser)
    add_reading_arguments(parser)


def _example(parser: ArgumentParser) -> None:
    parser.add_argument("--example", choices=("ecpe", "fraction"), help="use a shipped data set")


def _json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _output(parser: ArgumentParser, place: str, purpose: str) -> None:
    _json(parser)
    parser.add_argument("--out", metavar=place, help=purpose)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")


def _model(group: Any, models: str) -> None:
    group.add_argument("--model", metavar="M", help=models)
    group.add_argument(
        "--hierarchy",
        action="append",
        metavar="A:B",
        help="A is a prerequisite of B; write A:B:C for a chain, and repeat for more",
    )


def _stopping(group: Any) -> None:
    group.add_argument(
        "--tol", type=float, metavar="X", help="stop when no parameter moves by X (1e-6)"
    )
    group.add_argument("--max-iter", type=int, metavar="N", help="stop after N iterations (5000)")


def _rule(group: Any) -> None:
    group.add_argument(
        "--rule", default="map", metavar="R", help="the decision rule: map (default), eap or mle"
    )
    group.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        metavar="P",
        help="for eap: mastery is above P (0.5)",
    )


def _seed(group: Any) -> None:
    group.add_argument("--seed", type=int, metavar="N", help="for the random numbers (0)")


def _jobs(group: Any) -> None:
    group.add_argument("--jobs", type=int, metavar="N", help="workers (one per core)")
