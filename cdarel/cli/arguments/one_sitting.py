"""The arguments of the commands that score one sitting."""

from argparse import ArgumentParser

from cdarel.cli.arguments.reading import add_reading_arguments
from cdarel.cli.arguments.shared import (
    RULES,
    add_design,
    add_example,
    add_feedback,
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
    names,
)


def of_assess(parser: ArgumentParser) -> None:
    parser.add_argument("responses", nargs="?", metavar="RESPONSES", help="examinees × items")
    parser.add_argument(
        "qmatrix",
        nargs="?",
        metavar="QMATRIX",
        help="items × attributes, unless RESPONSES holds them; or a model.json, to assess that "
        "fixed calibration on these examinees",
    )
    add_example(parser)
    add_report(parser, "report.html, CSV tables and model.json")
    add_feedback(parser)
    parser.add_argument("--full", action="store_true", help="print every index, item and check")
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
    add_prior(model)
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


def of_classify(parser: ArgumentParser) -> None:
    parser.add_argument("saved", metavar="MODEL", help="a model.json that assess wrote")
    parser.add_argument("responses", metavar="RESPONSES", help="new answers to the same items")
    add_output(parser, "FILE", "write the CSV table here, not to standard output")
    add_feedback(parser)
    parser.add_argument("--title", help="the heading of the feedback")
    add_rule(parser)
    add_reading_arguments(parser)


def of_irt(parser: ArgumentParser) -> None:
    parser.add_argument("responses", nargs="?", metavar="RESPONSES", help="examinees × items")
    add_example(parser)
    add_report(parser)
    parser.add_argument(
        "--items", type=names, metavar="A,B,C", help="the item columns, where they are in doubt"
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
