"""How results show themselves in a terminal and in a notebook."""

import unicodedata
from html import escape
from typing import Any, TypeAlias

import pandas as pd

Block: TypeAlias = str | pd.DataFrame


def cell_text(value: Any) -> str:
    if value is None or value is pd.NA:
        return "-"
    if isinstance(value, float):
        if value != value:
            return "-"
        return f"{value:,.1f}" if abs(value) >= 1000 else f"{round(value, 3) + 0.0:.3f}"
    return str(value)


def printable(text: str) -> str:
    """Keep users' names from moving the cursor or breaking a row."""
    return "".join(" " if unicodedata.category(c) == "Cc" else c for c in text)


def text_table(frame: pd.DataFrame) -> str:
    """Labels on the left and values on the right, aligned for Chinese names too."""
    from tabulate import tabulate  # a fit that prints nothing need not import it

    levels = frame.index.nlevels
    rows = [[*(name or "" for name in frame.index.names), *frame.columns]]
    for label, *values in frame.itertuples(name=None):
        rows.append([*(label if levels > 1 else [label]), *values])
    return tabulate(
        [[printable(cell_text(value)) for value in row] for row in rows],
        tablefmt="plain",
        disable_numparse=True,
        colalign=["left"] * levels + ["right"] * frame.shape[1],
    )


def text_of(blocks: list[Block]) -> str:
    """Sentences on their own lines; tables set off by blank lines."""
    parts = [printable(b) if isinstance(b, str) else f"\n{text_table(b)}\n" for b in blocks]
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def likelihood_line(fit: Any) -> str:
    """What a heading says of any fitted model."""
    state = "converged" if fit.converged else "NOT converged"
    return (
        f"Log-likelihood {fit.loglik:.2f}, AIC {fit.aic:.1f}, BIC {fit.bic:.1f} "
        f"({fit.n_parameters:,} parameters, {state})"
    )


def model_facts(fit: Any) -> dict[str, Any]:
    """What JSON output says of any fitted model."""
    facts = {name: getattr(fit, name) for name in ("name", "loglik", "converged", "aic", "bic")}
    return facts | {
        name: getattr(fit, f"n_{name}") for name in ("examinees", "items", "parameters")
    }


def without_nan(value: Any) -> Any:
    """For JSON, which has null and no NaN."""
    if isinstance(value, dict):
        return {key: without_nan(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(without_nan, value))
    return None if value != value else value


class Text(str):
    """A string that a prompt or notebook shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


class Displayable:
    """Gives `repr`, `summary()` and notebook display to a result that lists its blocks."""

    def blocks(self, full: bool) -> list[Block]:
        raise NotImplementedError

    def summary(self) -> str:
        """The whole result as text; `repr` gives the short version.

        Returns:
            Sentences and tables, to print.

        Example:
            >>> import cdarel
            >>> print(cdarel.fit(*cdarel.datasets.ecpe()).summary())
            DINA: 2,922 examinees, 28 items, 3 attributes...
        """
        return Text(text_of(self.blocks(full=True)))

    def __repr__(self) -> str:
        return text_of(self.blocks(full=False))

    def _repr_html_(self) -> str:
        body = "\n".join(
            f"<p>{escape(block)}</p>"
            if isinstance(block, str)
            else block.to_html(float_format=cell_text, na_rep="-", border=0)
            for block in self.blocks(full=False)
        )
        # The classes stop a notebook from reading a name such as $x$ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
