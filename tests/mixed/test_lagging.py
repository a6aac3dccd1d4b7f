"""In a large problem, groups that lag find their modes as a problem of their own. That changes no answer."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from simulated import KORF_FORMULA, growth, inventory

import dendrofit as dn
from dendrofit.mixed.problem import Problem

NESTED = [dn.Random(["a", "c"]), dn.Random(["a", "c"], by="plot/tree")]
CASES = {
    "heights": (dn.Curve("naslund", random=[dn.Random(["a", "b"])], variance=dn.Power("dbh")), inventory(200, 20)),
    "series": (dn.Curve(KORF_FORMULA, random=NESTED, correlation=dn.AR1("age")), growth(60, 6, phi=0.5)),
}


@pytest.mark.parametrize("case", CASES)
def test_many_plots_calibrate_as_they_do_a_few_at_a_time(case, monkeypatch):
    spec, trees = CASES[case]
    fit, plots = spec.fit(trees), pd.factorize(trees["plot"])[0]
    typical = fit.predict(trees, population="typical")["estimate"]
    odd = trees.assign(**{fit.response: typical.mask(plots % 9 == 0, 0.7 * trees[fit.response])})
    apart = [fit.calibrate(odd[plots % 5 == part], restrain=False).random_effects for part in range(5)]
    divided, take = [], Problem.take
    monkeypatch.setattr(Problem, "take", lambda *arguments: divided.append(1) or take(*arguments))

    together = fit.calibrate(odd, restrain=False).random_effects

    assert divided
    for by, effects in together.items():
        expected = pd.concat(part[by] for part in apart).loc[effects.index]
        assert_allclose((effects - expected) / expected.std(), 0, atol=1e-3)
