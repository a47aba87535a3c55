from itertools import combinations

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from report.awkward import graded_fit_with_levels, long_named_test

import cdarel
from cdarel import CdarelError, plots

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


@pytest.fixture(scope="module")
def fit():
    answers, q = long_named_test(300, 10, 5)
    return cdarel.fit(answers, q.rename(columns={q.columns[4]: "$x^$ 100%"}), starts=1)


def test_long_names_neither_overprint_nor_leave_the_figure_under_any_settings(fit):
    ability = cdarel.irt.fit(long_named_test(300, 10, 5)[0])
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        figures = [
            plots.reliability(cdarel.assess(fit, 0)),
            plots.mastery(fit),
            plots.items(fit),
            plots.item_curves(ability),
        ]
        for figure in figures:
            FigureCanvasAgg(figure).draw()
            names = [axes.title for axes in figure.axes if axes.get_title()]
            boxes = [name.get_window_extent() for name in names or figure.axes[0].get_yticklabels()]
            assert len(boxes) >= 5
            assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
            assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 for box in boxes)
        assert matplotlib.rcParams["text.usetex"]


def test_plots_are_figures_of_the_results(fit):
    result = cdarel.assess(fit, 0)
    figure = plots.reliability(result)
    expected = [*result.attributes["accuracy"], result.pattern["accuracy"]]
    assert list(figure.axes[0].lines[0].get_xdata()) == expected
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_plots_speak_of_levels_and_steps():
    fit = graded_fit_with_levels()
    levels = plots.mastery(fit).axes[0]
    assert levels.get_xlabel() == "level"
    assert [bar.get_height() for bar in levels.patches] == pytest.approx(fit.mastery["A"].mean())
    assert plots.items(fit).axes[0].get_yticklabels()[-1].get_text() == "i19 step 2"


@pytest.mark.parametrize(
    "name", ["reliability", "mastery", "profile_shares", "items", "item_curves", "information"]
)
def test_the_wrong_kind_of_result_is_refused(name):
    with pytest.raises(CdarelError, match="not str"):
        getattr(plots, name)("fit")
