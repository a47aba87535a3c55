"""The report's charts as matplotlib figures, to save, restyle or put in a paper."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cdarel.cdm.classification import Classification
from cdarel.cdm.model import Model
from cdarel.cdm.operational import cohort_fit
from cdarel.cdm.result import Fit
from cdarel.cdm.unlisted.network import Network
from cdarel.inputs.options import several
from cdarel.irt.result import IrtFit
from cdarel.reliability.assessment import Assessment
from cdarel.reliability.formulas.catalogue import PLAIN
from cdarel.reliability.refits.groups import rate_name
from cdarel.reliability.tables import WHOLE_PROFILE
from cdarel.report.figures import BLUE, GREY, ORANGE, in_own_style, new_figure, set_name, set_names
from cdarel.report.views import abilities
from cdarel.report.views.examinees import PROFILES_SHOWN, distributions
from cdarel.report.views.table import share
from cdarel.support.errors import check_choice, check_count, check_type

Calibrated = Model | Fit | Classification

_CALIBRATED = "the result of cdarel.fit, of cdarel.load or of classify"
_ITEMS_PER_PANEL = 35
_MOST_PANELS = 3


def _as_percent(value: float, place: float) -> str:
    return f"{100 * value:.3g}%"


@in_own_style
def reliability(result: Assessment) -> Figure:
    """Plot accuracy and retest agreement by attribute, with their intervals.

    Args:
        result: from `cdarel.assess`.

    Returns:
        A figure with a row for each attribute and one for the whole profile.

    Example:
        >>> import cdarel
        >>> result = cdarel.assess(cdarel.fit(*cdarel.datasets.ecpe()), replicates=0)
        >>> len(cdarel.plots.reliability(result).axes[0].get_yticks())
        4
    """
    check_type("The result", result, Assessment, "that of cdarel.assess")
    tidy, names = result.tidy(), [*result.fit.attributes, WHOLE_PROFILE]
    figure, (axes,) = new_figure(1.1 + 0.4 * len(names))
    styles = ("diagnosis is right", BLUE, "o", -0.15), ("a retest agrees", ORANGE, "s", 0.15)
    for index, (label, colour, marker, shift) in zip(result.leading, styles, strict=True):
        rows, heights = tidy[tidy["index"] == index], np.arange(len(names)) + shift
        axes.hlines(heights, rows["lower"], rows["upper"], colour)
        name = f"{index}, not adjusted" if index in PLAIN else index
        axes.plot(rows["estimate"], heights, marker, color=colour, label=f"{label} ({name})")
    set_names(axes.yaxis, names, inches=2.6, lines=2)
    for height, tied in enumerate(tidy.loc[tidy["index"] == "undetermined", "estimate"]):
        if tied:
            place = axes.get_yaxis_transform()
            axes.text(1.01, height + 0.25, f"{share(tied)} undetermined", size=8, transform=place)
    axes.set(xlim=(min(axes.get_xlim()[0], 0.5), 1.005), ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(_as_percent)
    axes.grid(axis="x", color="#e4e7eb")
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


@in_own_style
def mastery(fit: Fit | Classification) -> Figure:
    """Plot how the examinees' mastery probabilities are spread.

    Args:
        fit: from `cdarel.fit`, or a new cohort from `classify`.

    Returns:
        A figure with a histogram for each attribute; for one with levels, the share at each.

    Example:
        >>> import cdarel
        >>> cdarel.plots.mastery(cdarel.fit(*cdarel.datasets.ecpe())).axes[2].get_title()
        'lexical'
    """
    check_type("The fit", fit, Fit | Classification, "the result of cdarel.fit or of classify")
    found = distributions(fit)
    columns = len(found) if len(found) <= 5 else 4
    rows, any_levels = -(-len(found) // columns), any(each.by_level for each in found)
    figure, panels = new_figure(0.7 + 1.6 * rows, len(found), columns, sharey=True)
    for axes, (name, shares, by_level) in zip(panels, found, strict=True):
        if by_level:
            axes.bar(range(len(shares)), shares, color=BLUE)
            axes.set_xticks(range(len(shares)))
        else:
            axes.stairs(shares, np.linspace(0, 1, len(shares) + 1), fill=True, color=BLUE)
            axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        if any_levels:
            axes.set_xlabel("level" if by_level else "probability of mastery", fontsize=9)
        axes.yaxis.set_major_formatter(_as_percent)
        set_name(axes, name, columns)
    if not any_levels:
        figure.supxlabel("probability of mastery", fontsize=9)
    figure.supylabel("examinees", fontsize=9)
    return figure


@in_own_style
def profile_shares(model: Calibrated) -> Figure:
    """Plot the estimated shares of the 16 commonest profiles.

    Args:
        model: a fit, a model from `cdarel.load`, or a new cohort from `classify`.

    Returns:
        A bar chart, whose axis says what the other profiles hold.

    Example:
        >>> import cdarel
        >>> len(cdarel.plots.profile_shares(cdarel.fit(*cdarel.datasets.ecpe())).axes[0].patches)
        8
    """
    check_type("The model", model, Calibrated, _CALIBRATED)
    own = cohort_fit(model) if isinstance(model, Classification) else model
    classifier, space = own.calibration.classifier, own.calibration.layout.space
    if isinstance(classifier, Network):
        masks, values = classifier.common_profiles()
        shares = pd.Series(values, space.labels(masks)).nlargest(PROFILES_SHOWN)
    else:
        shares = own.class_probabilities.nlargest(PROFILES_SHOWN)
    figure, (axes,) = new_figure(0.7 + 0.22 * len(shares))
    bars = axes.barh(range(len(shares)), shares, color=BLUE)
    axes.bar_label(bars, [f"{value:.1%}" for value in shares], padding=3, fontsize=8)
    set_names(axes.yaxis, list(shares.index), inches=5, lines=1, fontfamily="monospace")
    axes.set(ylim=(len(shares) - 0.4, -0.6), xlim=(0, 1.1 * shares.max()))
    axes.xaxis.set_major_formatter(_as_percent)
    others = space.count - len(shares)
    rest = f" (the other {others:,} profiles hold {share(1 - shares.sum())})" if others else ""
    axes.set_xlabel(f"share of examinees{rest}", fontsize=9)
    return figure


@in_own_style
def items(model: Calibrated) -> Figure:
    """Plot each item's chance of success with none and with all of its attributes.

    Args:
        model: a fit, a model from `cdarel.load`, or a new cohort from `classify`.

    Returns:
        A figure with a row for each item, or each step of a graded one. Beyond 105 rows it is a
        scatter plot of the one chance against the other.

    Example:
        >>> import cdarel
        >>> len(cdarel.plots.items(cdarel.fit(*cdarel.datasets.ecpe())).axes[0].get_yticks())
        28
    """
    check_type("The model", model, Calibrated, _CALIBRATED)
    model = Model(model.calibration) if isinstance(model, Classification) else model
    table = model.items.set_axis(model.calibration.layout.ladders.names)
    count = -(-len(table) // _ITEMS_PER_PANEL)
    labels = "with none of its attributes (guess)", "with all of them (1 − slip)"
    if count > _MOST_PANELS:
        figure, (axes,) = new_figure(4.5)
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=1)
        axes.plot(table["guess"], 1 - table["slip"], ".", color=BLUE, alpha=0.6)
        axes.set(xlabel=f"success {labels[0]}", ylabel=f"success {labels[1]}")
        return figure
    rows = -(-len(table) // count)
    figure, panels = new_figure(1.1 + 0.19 * rows, count, count)
    for number, axes in enumerate(panels):
        part = table.iloc[number * rows : (number + 1) * rows]
        heights, ends = range(len(part)), (part["guess"], 1 - part["slip"])
        axes.hlines(heights, *ends, GREY)
        for end, label, colour, marker in zip(ends, labels, (ORANGE, BLUE), "so", strict=True):
            axes.plot(
                end, heights, marker, color=colour, markersize=4, label=None if number else label
            )
        set_names(axes.yaxis, list(part.index), inches=3.6 / count, lines=1, fontsize=8)
        axes.set(xlim=(-0.03, 1.03), ylim=(rows - 0.3, -0.7))
    figure.supxlabel("chance of success", fontsize=9)
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


@in_own_style
def groups(result: Assessment) -> Figure:
    """Plot each group's mastery rate, or mean level, with its interval.

    Args:
        result: from `cdarel.assess` with `group=`.

    Returns:
        A figure with a panel for each attribute and a row for each group.

    Example:
        >>> import cdarel
        >>> fit = cdarel.fit(*cdarel.datasets.ecpe())
        >>> len(cdarel.plots.groups(cdarel.assess(fit, 0, group=["odd", "even"] * 1461)).axes)
        3
    """
    check_type("The result", result, Assessment, "that of cdarel.assess")
    space, attributes = result.fit.calibration.layout.space, result.fit.attributes
    rates = result.groups[result.groups["index"] == rate_name(space)]
    names, columns = list(rates["group"].unique()), min(len(attributes), 3)
    height = 0.4 + (0.7 + 0.22 * len(names)) * -(-len(attributes) // columns)
    figure, panels = new_figure(height, len(attributes), columns, sharey=True)
    for axes, attribute, top in zip(panels, attributes, space.levels, strict=True):
        own = rates[rates["attribute"] == attribute]
        axes.hlines(range(len(own)), own["lower"], own["upper"], BLUE)
        axes.plot(own["estimate"], range(len(own)), "o", color=BLUE, markersize=4)
        axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(len(own) - 0.5, -0.5))
        set_names(axes.yaxis, names, inches=1.4, lines=1)
        set_name(axes, attribute, columns + 1)
    figure.supxlabel("mean level" if space.has_levels else "share of masters", fontsize=9)
    return figure


@in_own_style
def item_curves(fit: IrtFit, items: Any = None) -> Figure:
    """Plot fitted curves over the observed proportions correct.

    Args:
        fit: from `cdarel.irt.fit`.
        items: the names of at most 200 items; by default the first 60.

    Returns:
        A figure with a panel for each item. Larger points hold more examinees.

    Example:
        >>> import cdarel
        >>> fit = cdarel.irt.fit(cdarel.datasets.ecpe().responses)
        >>> len(cdarel.plots.item_curves(fit, ["E1", "E12"]).axes)
        2
    """
    check_type("The fit", fit, IrtFit, "the result of cdarel.irt.fit")
    known = list(fit.items.index)
    names = [check_choice("item", str(name), known) for name in several(items)]
    check_count("The number of items to plot", len(names), 0, 200)
    curves = abilities.item_curves(fit, names or known[: abilities.MOST_CURVES])
    columns = min(len(curves), 5)
    height = 0.6 + 1.4 * -(-len(curves) // columns)
    figure, panels = new_figure(height, len(curves), columns, sharex=True, sharey=True)
    for axes, (name, theta, fitted, points) in zip(panels, curves, strict=True):
        axes.plot(theta, fitted, color=BLUE, linewidth=1.2)
        ability, proportion, size = points.T
        axes.scatter(ability, proportion, 3 + 20 * size, ORANGE, linewidths=0, zorder=3)
        set_name(axes, name, columns)
    panels[0].set(xlim=(theta[0], theta[-1]), ylim=(-0.04, 1.04), yticks=[0, 0.5, 1])
    cut = f" (the first {len(curves)} of {len(known):,} items)" * (
        not names and len(known) > len(curves)
    )
    figure.supxlabel(f"ability{cut}", fontsize=9)
    figure.supylabel("chance of a right answer", fontsize=9)
    return figure


@in_own_style
def information(fit: IrtFit) -> Figure:
    """Plot the information in the items that an examinee answered, on average.

    Args:
        fit: from `cdarel.irt.fit`.

    Returns:
        A figure of that curve above the examinees' abilities, on one scale.

    Example:
        >>> import cdarel
        >>> len(cdarel.plots.information(cdarel.irt.fit(cdarel.datasets.ecpe().responses)).axes)
        2
    """
    check_type("The fit", fit, IrtFit, "the result of cdarel.irt.fit")
    figure, (top, bottom) = new_figure(3.8, 2, sharex=True, height_ratios=(2, 1))
    curve = fit.information()["information"]
    top.plot(curve.index, curve, color=BLUE)
    top.set(ylabel="test information", ylim=(0, None))
    if np.isnan(fit.reliability_interval[0]):
        top.set_title("With so few answers for each item, this curve is too high.", fontsize=9)
    edges = curve.index.to_numpy()[::2]
    bottom.stairs(abilities.ability_shares(fit, edges), edges, fill=True, color=GREY)
    bottom.yaxis.set_major_formatter(_as_percent)
    bottom.set(xlabel="ability", ylabel="examinees")
    return figure
