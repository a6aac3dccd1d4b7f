import numpy as np
import pandas as pd

from dendrofit.reporting.embedding import embedded
from dendrofit.reporting.figures import Scale, curve_figure, running_mean, thinned
from dendrofit.reporting.style import SMALL, blank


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
    assert figure.axes[0].lines[-1].get_xydata().tolist() == [[20, 30]]


def test_axis_labels_are_left_to_the_browser():
    picture = embedded(blank(SMALL, "$\\frac{$", "树高")[0])
    assert picture == (embedded(blank(SMALL, "", "")[0]).address, "$\\frac{$", "树高")
