"""The commands and their purposes."""

from argparse import ArgumentParser

from cdarel.cli.arguments.one_sitting import of_assess, of_classify, of_irt
from cdarel.cli.arguments.programmes import of_agreement, of_dif, of_model, of_transitions
from cdarel.cli.arguments.research import of_plan, of_study
from cdarel.version import __version__

_COMMANDS = (
    ("assess", "fit a model and report how reliable its diagnoses are", of_assess),
    ("classify", "diagnose new examinees with a saved model", of_classify),
    ("dif", "test the items for DIF between groups, or for drift from a saved model", of_dif),
    ("transitions", "find who learned and who forgot between two sittings", of_transitions),
    ("agreement", "check the predicted retest agreement against a real retest", of_agreement),
    ("model", "make a model.json from published parameters", of_model),
    ("plan", "forecast reliability, and find the items that would raise it", of_plan),
    ("study", "run a simulation study", of_study),
    ("irt", "fit one continuous ability", of_irt),
)


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="cdarel",
        description="Tell how far the results of a cognitive diagnostic test can be trusted.",
        epilog="To begin: cdarel assess --example ecpe",
    )
    parser.add_argument("--version", action="version", version=f"cdarel {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, purpose, add_arguments in _COMMANDS:
        add_arguments(
            commands.add_parser(
                name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}."
            )
        )
    return parser
