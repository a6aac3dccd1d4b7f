from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from dendrofit.reporting.canvas import Canvas, Scale
from dendrofit.reporting.embedding import embedded
from dendrofit.reporting.figures import curve_figure, running_mean, thinned
from dendrofit.reporting.style import SMALL


def elements(figure, tag):
    return ElementTree.fromstring(figure.svg()).findall(f".//{{*}}{tag}")


def ticks(figure, axis):
    """Where each number of an axis is written."""
    anchor = {"x": "middle", "y": "end"}[axis]
    return {text.text: text.get(axis) for text in elements(figure, "text") if text.get("text-anchor") == anchor}


def test_thinning_is_even_and_keeps_both_ends():
    points = pd.DataFrame({"x": np.random.default_rng(0).permutation(1001)})
    assert thinned(points, 11)["x"].tolist() == list(range(0, 1001, 100))


def test_the_running_mean_of_a_line_is_that_line():
    x = pd.Series(np.random.default_rng(0).gamma(4, 5, 500))
    trend = running_mean(x, 3 - 0.1 * x)
    assert len(trend) > 5
    np.testing.assert_allclose(trend["y"], 3 - 0.1 * trend["x"])
    assert running_mean(x[:8], x[:8]).empty


def test_a_wild_tree_is_drawn_at_the_edge():
    curve = pd.DataFrame({"x": [5, 40], "estimate": [6, 25], "lower": [4, 20], "upper": [8, 29]})
    aside = pd.DataFrame({"x": [20.0], "y": [239.0]})
    figure = curve_figure(curve, aside[:0], aside[:0], aside, Scale("x", 0, 40), Scale("y", 0, 30), SMALL)
    (mark,) = elements(figure, "use")
    assert (mark.get("x"), mark.get("y")) == (ticks(figure, "x")["20"], ticks(figure, "y")["30"])


def test_values_rise_to_the_right_and_upwards():
    figure = Canvas(SMALL, Scale("x", -1, 5), Scale("y", -1, 5))
    assert float(ticks(figure, "x")["−1"]) < float(ticks(figure, "x")["5"])
    assert float(ticks(figure, "y")["−1"]) > float(ticks(figure, "y")["5"])


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0, 47, [0, 10, 20, 30, 40]),
        (1987, 2012, range(1990, 2011, 5)),
        (-0.05, 0.03, [-0.04, -0.02, 0, 0.02]),
        (3, 3, []),
    ],
)
def test_ticks_are_round(low, high, expected):
    assert Scale("", low, high).ticks() == pytest.approx(list(expected))


def test_missing_values_break_a_line_and_a_band():
    figure, x, y = Canvas(SMALL, Scale("x", 0, 5), Scale("y", 0, 5)), np.arange(5), np.array([1, 2, np.nan, 2, np.inf])
    grid = len(elements(figure, "path"))
    figure.line(x, y, "curve", 1)
    figure.band(x, y - 1, y + 1, "band")
    figure.marks(x, y, "o", 3, fill="measured")
    line, *bands, _ = elements(figure, "path")[grid:]
    assert line.get("d").count("M") == len(bands) == 2
    assert "nan" not in figure.svg() and "inf" not in figure.svg()


def test_axis_labels_are_left_to_the_page():
    labelled, plain = (Canvas(SMALL, Scale(x, 0, 1), Scale(y, 0, 1)) for x, y in (("<b>", "树高"), ("", "")))
    assert embedded(labelled) == (embedded(plain).address, "<b>", "树高")
