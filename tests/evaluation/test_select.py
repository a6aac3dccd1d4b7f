from dataclasses import dataclass, field

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from simulated import inventory

import dendrofit as dn
from dendrofit.evaluation.refinement import Neighbourhood, OneMoreNode, Trial, best_of

TREES = inventory(plots=12, trees=10)
FLAT, NETWORK = dn.Curve("height ~ a + b/dbh^9"), dn.Network(["dbh"], epochs=5)
QUICK = {"cv": dn.ByPlot(2), "calibration": [dn.NoTrees()], "workers": 1}


@dataclass(frozen=True)
class Watched(dn.Curve):
    seen: list = field(default_factory=list, compare=False)

    def fit(self, trees, seed=0):
        self.seen.append(set(trees["plot"][trees["height"].notna()]))
        return dn.Curve().fit(trees)


def test_the_winner_is_refitted_and_saved_as_itself(tmp_path):
    fit = dn.Select([FLAT, dn.Curve("naslund")]).fit(TREES)
    fit.save(tmp_path / "best.json")

    assert fit.tried["chosen"].tolist() == [False, True]
    assert fit.calibrate(TREES).tried is fit.tried
    assert_frame_equal(fit.predict(TREES), dn.Curve("naslund").fit(TREES).predict(TREES))
    assert_frame_equal(fit.predict(TREES), dn.load(tmp_path / "best.json").predict(TREES))


def test_comparing_a_selection_is_nested():
    watched = Watched()

    dn.compare([dn.Select([watched], **QUICK)], TREES, cv=dn.ByPlot(3), workers=1)

    assert len(watched.seen) == 9
    for first, second, outer in zip(*(watched.seen[at::3] for at in range(3)), strict=True):
        assert (len(outer), first | second, first & second) == (8, outer, set())


def test_candidates_derive_dominant_height_in_the_inner_folds():
    select = dn.Select([dn.Curve("canadas1")], **QUICK)

    plain, wrapped = (x.fit(dn.stand_variables(TREES)) for x in (select, dn.WithStandHeights(select)))

    assert "dominant_height" not in select.needs(["dbh", "height"])[1]
    assert plain.tried["mse"].equals(wrapped.tried["mse"])


def test_a_failing_candidate_is_listed():
    broken = dn.Curve("height ~ a*log(-dbh)")

    assert "Failed in 2 of 2" in dn.Select([broken, FLAT], **QUICK).fit(TREES).tried["failure"][0]
    with pytest.raises(dn.FitError, match="No candidate"):
        dn.Select([broken], **QUICK).fit(TREES)


def test_a_grid_has_every_combination():
    select = dn.Select.grid(NETWORK, {"hidden": [2, (3, 3)], "l2": [0, 0.1]})

    assert [(x.hidden, x.l2) for x in select.candidates] == [((2,), 0), ((2,), 0.1), ((3, 3), 0), ((3, 3), 0.1)]
    assert len(dn.Select.two_layers(NETWORK).candidates) == 64


def test_two_layers_searches_around_the_coarse_best_once():
    tried = dn.Select.two_layers(NETWORK, sizes=[3], activations=["tanh"], reach=1, **QUICK).fit(TREES).tried

    assert tried["stage"].tolist() == [1] + [2] * 8
    assert tried["iterations"].between(1, 5).all()


def test_the_neighbourhood_is_the_published_one():
    around = Neighbourhood()([Trial(dn.Network(hidden=(3, 6)), 1, 1.0, 30, "")])

    assert [x.hidden for x in around] == [(a, b) for a in range(1, 6) for b in range(4, 9)]


def test_iterations_break_only_ties():
    trials = [Trial("slow", 1, 1.0, 90, ""), Trial("quick", 1, 1.001, 20, ""), Trial("bad", 1, 2.0, 1, "")]

    assert [best_of(trials, tie).model for tie in (0, 0.005)] == ["slow", "quick"]


def test_growth_stops_when_nodes_bring_no_gain():
    trials = [Trial(dn.Network(hidden=n), n, mse, np.nan, "") for n, mse in enumerate([3, 2, 2.1, 2.2], 1)]

    assert [[x.hidden for x in OneMoreNode()(trials[:n])] for n in (3, 4)] == [[(4,)], []]
    assert dn.Select.growing(NETWORK, most=2, **QUICK).fit(TREES).tried["stage"].tolist() == [1, 2]


@pytest.mark.parametrize(
    "make",
    [
        lambda: dn.Select([]),
        lambda: dn.Select(["naslund"]),
        lambda: dn.Select([FLAT], tie=-1),
        lambda: dn.Select.grid(NETWORK, {"nodes": [1]}),
        lambda: dn.Select([FLAT, dn.Curve("dbh ~ a*height")]).fit(TREES),
    ],
)
def test_nonsense_is_refused(make):
    with pytest.raises(dn.ModelError):
        make()
