"""The report's tables for LaTeX, in which users' names stay text."""

import re
from collections.abc import Iterable

from cdarel.simulation.report.exhibits import Exhibit

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "*": "{*}"}  # a row that begins so would alter the line break before it
    | {
        character: f"\\text{name}{{}}"
        for character, name in zip(
            "\\~^<>|",
            ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"),
            strict=True,
        )
    }
)
_MINUS = re.compile(r"^-(?=\d)")
# What fits on a page of the article class.
_LETTERS_ACROSS, _ROWS_DOWN = 74, 40


def latex_document(exhibits: Iterable[Exhibit]) -> str:
    return "\n".join(["% Needs \\usepackage{booktabs,longtable}\n", *map(latex_table, exhibits)])


def latex_table(exhibit: Exhibit) -> str:
    """A table that is too wide for a page becomes several, which repeat its factors."""
    factors, columns, rows = exhibit.table
    lines, kept = [[*factors, *columns], *rows], list(range(len(factors)))
    widths = [max(map(len, column)) + 2 for column in zip(*lines, strict=True)]
    parts: list[list[int]] = []
    for place in range(len(factors), len(widths)):
        if not parts or sum(widths[p] for p in (*parts[-1], place)) > _LETTERS_ACROSS:
            parts.append([*kept])
        parts[-1].append(place)
    caption = f"{_escaped(exhibit.title)}. Monte Carlo standard errors in parentheses."
    return "\n".join(
        _environment(caption, len(factors), [[line[p] for p in part] for line in lines])
        for part in parts
    )


def _environment(caption: str, factors: int, lines: list[list[str]]) -> str:
    head, *body = (" & ".join(map(_escaped, line)) + r" \\" for line in lines)
    columns = "l" * factors + "r" * (len(lines[0]) - factors)
    top = rf"\toprule {head} \midrule"
    if len(body) > _ROWS_DOWN:
        start = [rf"{{\small\begin{{longtable}}{{{columns}}}", rf"\caption{{{caption}}} \\"]
        start += [rf"{top} \endfirsthead", rf"{top} \endhead"]
        end = r"\end{longtable}}"
    else:
        start = [r"\begin{table}[htbp]\centering\small", rf"\caption{{{caption}}}"]
        start += [rf"\begin{{tabular}}{{{columns}}}", top]
        end = r"\end{tabular}\end{table}"
    return "\n".join([*start, *body, r"\bottomrule", end, ""])


def _escaped(text: str) -> str:
    return _MINUS.sub("$-$", text.translate(_ESCAPES))
