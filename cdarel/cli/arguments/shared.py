"""Arguments that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

RULES = "dina, dino, gdina, lcdm, acdm, llm or rrum; or one per item, with commas"


def add_example(parser: ArgumentParser) -> None:
    parser.add_argument("--example", choices=("ecpe", "fraction"), help="use a shipped data set")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_output(parser: ArgumentParser, place: str, purpose: str) -> None:
    add_json(parser)
    parser.add_argument("--out", metavar=place, help=purpose)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")


def add_report(parser: ArgumentParser, files: str = "report.html and CSV tables") -> None:
    add_output(parser, "DIR", f"write {files} here")
    parser.add_argument("--title", help="the report's title")


def add_prior(group: Any) -> None:
    group.add_argument("--prior", metavar="weak", help="steady a short test or a small sample")


def add_model(group: Any, models: str) -> None:
    group.add_argument("--model", metavar="M", help=models)
    group.add_argument(
        "--hierarchy",
        action="append",
        metavar="A:B",
        help="A is a prerequisite of B; write A:B:C for a chain, and repeat for more",
    )


def add_stopping(group: Any) -> None:
    group.add_argument(
        "--tol", type=float, metavar="X", help="stop when no parameter moves by X (1e-6)"
    )
    group.add_argument("--max-iter", type=int, metavar="N", help="stop after N iterations (5000)")


def add_rule(group: Any) -> None:
    group.add_argument(
        "--rule", default="map", metavar="R", help="the decision rule: map (default), eap or mle"
    )
    group.add_argument(
        "--threshold",
        type=_thresholds,
        default=0.5,
        metavar="P",
        help="for eap: mastery is above P (0.5); or by attribute, as in A1=0.7,A3=0.8",
    )


def add_seed(group: Any) -> None:
    group.add_argument("--seed", type=int, metavar="N", help="for the random numbers (0)")


def add_jobs(group: Any) -> None:
    group.add_argument("--jobs", type=int, metavar="N", help="workers (one per core)")


def add_scales(group: Any) -> None:
    for name, meaning in (
        ("--graded", "scores may be partial credit; a step column in the Q-matrix says so too"),
        ("--levels", "an entry of the Q-matrix above 1 is the level that the item needs"),
    ):
        group.add_argument(name, action="store_const", const=True, help=meaning)


def add_design(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the examinees were sampled")
    group.add_argument("--cluster", metavar="COLUMN", help="the classes or schools drawn whole")
    group.add_argument(
        "--jackknife",
        type=names,
        metavar="ZONE,HALF",
        help="the columns of a paired jackknife, such as JKZONE,JKREP",
    )
    group.add_argument(
        "--replicate-weights",
        type=lambda text: names(text) if "," in text else text,
        metavar="PREFIX",
        help="what their columns' names begin with, such as W_FSTURWT; or the names, with commas",
    )
    group.add_argument(
        "--fay", type=float, metavar="K", help="Fay's factor of those (read off the weights)"
    )


def add_free(group: Any, meaning: str) -> None:
    group.add_argument("--free", type=names, action="extend", metavar="A,B", help=meaning)


def add_feedback(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--feedback",
        metavar="DIR",
        help="write a class overview and a printable page for each pupil here",
    )


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _thresholds(text: str) -> float | list[float] | dict[str, float]:
    try:
        if "=" in text:
            pairs = (part.rsplit("=", 1) for part in names(text))
            return {name.strip(): float(value) for name, value in pairs}
        return list(map(float, names(text))) if "," in text else float(text)
    except ValueError:
        raise ArgumentTypeError(f"expected 0.7, 0.7,0.6,0.8 or A1=0.7,A3=0.8, not {text}") from None
