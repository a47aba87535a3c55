"""The report's plots, as matplotlib figures."""

import numpy as np
from matplotlib.figure import Figure

from cdarel.cdm.model import Model
from cdarel.cdm.result import Fit
from cdarel.irt.result import IrtFit
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import PLAIN
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.reliability.verdicts import percent
from cdarel.report.figures import BLUE, GREY, ORANGE, new_figure, set_name, set_names

MOST_CURVES = 60
_MOST_PROFILES = 16
_ITEMS_PER_PANEL = 35
_MOST_PANELS = 3


def _as_percent(share: float, place: float) -> str:
    return f"{100 * share:.3g}%"


def reliability(result: Assessment) -> Figure:
    """Accuracy and retest agreement by attribute, with their intervals."""
    tidy, names = result.tidy(), [*result.fit.attributes, WHOLE_PROFILE]
    figure, (axes,) = new_figure(1.1 + 0.36 * len(names))
    styles = ("diagnosis is right", BLUE, "o", -0.15), ("a retest agrees", ORANGE, "s", 0.15)
    for index, (label, colour, marker, shift) in zip(result.leading, styles, strict=True):
        rows, heights = tidy[tidy["index"] == index], np.arange(len(names)) + shift
        axes.hlines(heights, rows["lower"], rows["upper"], colour)
        name = f"{index}, not adjusted" if index in PLAIN else index
        axes.plot(rows["estimate"], heights, marker, color=colour, label=f"{label} ({name})")
    set_names(axes.yaxis, names)
    for height, share in enumerate(tidy.loc[tidy["index"] == "undetermined", "estimate"]):
        if share:
            place = axes.get_yaxis_transform()
            axes.text(
                1.01, height + 0.25, f"{percent(share)} undetermined", size=8, transform=place
            )
    axes.set(xlim=(min(axes.get_xlim()[0], 0.5), 1.005), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(_as_percent)
    axes.grid(axis="x", color="#e4e7eb")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def mastery(fit: Fit) -> Figure:
    """A histogram of the examinees' mastery probabilities for each attribute."""
    count, weights = len(fit.attributes), fit.data.patterns.weights
    columns = count if count <= 5 else 4
    figure, panels = new_figure(
        0.7 + 1.3 * -(-count // columns), count, columns, sharex=True, sharey=True
    )
    probabilities = fit.calibration.classifier.mastery(fit.data.patterns)
    for axes, name, bit in zip(
        panels, fit.attributes, fit.calibration.layout.space.first_bits, strict=True
    ):
        heights, edges = np.histogram(probabilities[:, bit], 15, (0, 1), weights=weights)
        axes.stairs(heights / weights.sum(), edges, fill=True, color=BLUE)
        axes.yaxis.set_major_formatter(_as_percent)
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        set_name(axes, name)
    figure.supxlabel("probability of mastery", fontsize=9)
    figure.supylabel("examinees", fontsize=9)
    return figure


def profile_shares(model: Model) -> Figure:
    """The commonest profiles' estimated shares."""
    every = model.class_probabilities
    shares = every.nlargest(_MOST_PROFILES)
    figure, (axes,) = new_figure(0.7 + 0.22 * len(shares))
    bars = axes.barh(range(len(shares)), shares, color=BLUE)
    axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3, fontsize=8)
    set_names(axes.yaxis, list(shares.index), 60, fontfamily="monospace")
    axes.set(ylim=(len(shares) - 0.4, -0.6), xlim=(0, 1.1 * shares.max()))
    axes.xaxis.set_major_formatter(_as_percent)
    others = len(every) - len(shares)
    rest = f" (the other {others:,} profiles hold {1 - shares.sum():.0%})" if others else ""
    axes.set_xlabel(f"share of examinees{rest}", fontsize=9)
    return figure


def items(model: Model) -> Figure:
    """Each item's chance of success with none and with all of its attributes."""
    table = model.items
    count = -(-len(table) // _ITEMS_PER_PANEL)
    labels = "with none of its attributes (guess)", "with all of them (1 − slip)"
    if count > _MOST_PANELS:
        figure, (axes,) = new_figure(4.5)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        axes.plot(table["guess"], 1 - table["slip"], ".", color=BLUE, alpha=0.6)
        axes.set(xlabel=f"success {labels[0]}", ylabel=f"success {labels[1]}")
        return figure
    rows = -(-len(table) // count)
    figure, panels = new_figure(1.1 + 0.17 * rows, count, count)
    for number, axes in enumerate(panels):
        part = table.iloc[number * rows : (number + 1) * rows]
        heights, ends = range(len(part)), (part["guess"], 1 - part["slip"])
        axes.hlines(heights, *ends, GREY)
        for end, label, colour, marker in zip(ends, labels, (ORANGE, BLUE), "so", strict=True):
            axes.plot(
                end, heights, marker, color=colour, markersize=4, label=None if number else label
            )
        set_names(axes.yaxis, list(part.index), 12 + 20 // count**2, fontsize=8)
        axes.set(xlim=(-0.03, 1.03), ylim=(rows - 0.3, -0.7))
    figure.supxlabel("chance of a right answer", fontsize=9)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def item_curves(fit: IrtFit, items: list[str] | None = None) -> Figure:
    """Fitted curves over their empirical points, by default of the first 60 items."""
    names = list(fit.items.loc[items].index if items else fit.items.index[:MOST_CURVES])
    points, columns = fit.empirical_curves(), min(len(names), 5)
    theta = np.linspace(-3.5, 3.5, 57) * fit.ability_sd
    curves = dict(zip(fit.items.index, fit.success_at(theta), strict=True))
    height = 0.6 + 1.25 * -(-len(names) // columns)
    figure, panels = new_figure(height, len(names), columns, sharex=True, sharey=True)
    for axes, name in zip(panels, names, strict=True):
        own = points[points["item"] == name]
        sizes = 3 + 20 * own["examinees"] / own["examinees"].max()
        axes.plot(theta, curves[name], color=BLUE, linewidth=1.2)
        axes.scatter(own["ability"], own["proportion"], sizes, ORANGE, linewidths=0, zorder=3)
        set_name(axes, name)
    panels[0].set(xlim=(theta[0], theta[-1]), ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
    figure.supxlabel("ability", fontsize=9)
    figure.supylabel("chance of a right answer", fontsize=9)
    return figure


def information(fit: IrtFit) -> Figure:
    """The test's information, and the examinees' abilities, on one scale."""
    figure, (top, bottom) = new_figure(3.8, 2, sharex=True, height_ratios=(2, 1))
    curve, sample = fit.information()["information"], fit.sample
    top.plot(curve.index, curve, color=BLUE)
    top.set(ylabel="test information", ylim=(0, None))
    weights = sample.totals / sample.size
    abilities = fit.abilities["ability"].to_numpy()[sample.rows]
    bottom.stairs(
        *np.histogram(abilities, curve.index[::2], weights=weights), fill=True, color=GREY
    )
    bottom.yaxis.set_major_formatter(_as_percent)
    bottom.set(xlabel="ability", ylabel="examinees")
    return figure
