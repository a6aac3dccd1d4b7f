import re
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import dendrofit as dn
from dendrofit.reporting import imputation_report
from dendrofit.reporting.curves import representative_groups
from dendrofit.reporting.residuals import scored_points
from dendrofit.reporting.view import View

HOSTILE = "<script>alert(1)</script> $\\frac{$ 样地 {{7*7}} \"'"


def text(html, section):
    inside = re.search(f'<section id="{section}".*?</section>', html, re.DOTALL)[0]
    return " ".join(unescape(re.sub("<[^>]*>", " ", inside)).split())


def pictures(html):
    return [b64decode(data).decode() for data in re.findall('base64,([^"]*)"', html)]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    trees = dn.example()
    trees.loc[0, "height"] = 239.0
    trees.loc[trees.index[trees["height"].isna()][:25], "dbh"] = np.nan
    path = tmp_path_factory.mktemp("private_folder") / "stand.csv"
    trees.to_csv(path, index=False)
    return dn.impute(path)


@pytest.fixture(scope="module")
def html(result):
    return imputation_report(result)


def test_the_numbers_are_the_results(result, html):
    outcome = text(html, "outcome")
    assert f"{result.filled:,} heights filled in" in outcome
    assert f"{result.expected_error:.2f} m expected error" in outcome
    assert f"plot’s own curve {result.counts['plot']:,}" in outcome
    assert f"population’s curve {result.counts['population']:,}" in outcome
    for source, place in ("plot", "with"), ("population", "without"):
        score, plain = result.validation.loc[source], result.baseline.loc[source]
        assert (
            f"In plots {place} heights {score.rmse:.2f} m ({score.rmse_percent:.0f}%) "
            f"{plain.rmse:.2f} m ({plain.rmse_percent:.0f}%) {score.bias:z.2f} m {score.coverage:.0%} {score.trees:.0f}"
        ) in outcome.replace("−", "-")
    assert result.model.summary() in unescape(html)


def test_rows_to_check_are_numbered_as_in_a_spreadsheet_and_capped(result, html):
    remarks = text(html, "remarks")
    rows = np.flatnonzero(result.inventory["dbh"].isna())[:20] + 2
    assert "implausibly tall for this diameter 1 2 " in remarks
    assert f"no diameter 25 {', '.join(map(str, rows))} (the first 20 of 25)" in remarks
    assert all(note in remarks for note in result.notes)


def test_the_page_stands_alone(html):
    assert all(address.startswith("data:") for address in re.findall('(?:src|href)="([^"]*)', html))
    assert not re.search(r"<script|<link|url\(|@import|https?:|private_folder", html)
    assert len(html.encode()) < 600_000
    assert len(pictures(html)) == 1 + 6 + 4
    for svg in pictures(html):
        ids = {element.get("id") for element in ElementTree.fromstring(svg).iter()}
        assert set(re.findall(r'(?:href="|url\()#?([^")]*)', svg)) <= ids


def test_the_same_result_gives_the_same_bytes(result, html):
    assert imputation_report(result) == html


def test_the_last_example_plot_has_no_heights(result):
    rows = View(result).rows
    measured = rows.groupby("group")["y"].count()[representative_groups(rows)]
    assert (measured > 0).tolist() == [True] * 5 + [False]


def test_users_text_stays_text():
    trees = dn.example().head(300)
    trees = trees.assign(plot=HOSTILE + trees["plot"].astype(str)).rename(columns={"dbh": HOSTILE})
    html = imputation_report(dn.impute(trees, dbh=HOSTILE, validate=False))
    assert "<script" not in html
    assert f"Plot {HOSTILE}" in text(html, "curves")
    assert HOSTILE in text(html, "inputs")


def test_inches_and_feet_are_drawn_as_they_were_read():
    trees = dn.example().head(400).assign(dbh=lambda t: t["dbh"] / 2.54, height=lambda t: t["height"] / 0.3048)
    result = dn.impute(trees, "naslund", dbh_unit="in", height_unit="ft")  # one curve for all of a plot's species
    view, html = View(result), imputation_report(result)
    np.testing.assert_allclose(view.rows[["x", "y"]], trees[["dbh", "height"]])

    plot = view.rows[view.rows["group"] == 0].sort_values("x")
    curve = view.curve(result.calibrated, plot)
    np.testing.assert_allclose(curve["estimate"].iloc[[0, -1]], plot["estimate"].iloc[[0, -1]], atol=1e-3)

    hidden = scored_points(view)["population"]
    rmse = np.sqrt(np.mean((hidden["y"] - hidden["estimate"]) ** 2))
    assert rmse == pytest.approx(result.validation.loc["population", "rmse"])
    assert f"{rmse:.2f} ft" in html and "diameter (in)" in html and "(m)" not in html


def test_each_visit_has_its_own_curve():
    trees = dn.example().head(150)
    visits = pd.concat([trees.assign(year=2010), trees.assign(year=2020, height=trees["height"] + 2)])
    assert re.search(r"Plot \d+, visit 2020", imputation_report(dn.impute(visits, visit="year", validate=False)))


def test_eight_heights_and_no_plots():
    heights = [9, 11.5, 14, 15, 18.2, 19, 22, 22.5, None]
    html = imputation_report(dn.impute(pd.DataFrame({"dbh": [8, 11, 14, 17, 21, 25, 30, 34, 12], "height": heights})))
    assert "1 height filled in" in text(html, "outcome")
    assert "only 8 heights could be tested" in html
    assert len(pictures(html)) == 3


@pytest.mark.parametrize("dbh", [[20.0, 30.0], [20.0], [20.0, np.nan]])
def test_a_prediction_without_measurements_claims_no_error(result, dbh):
    html = imputation_report(dn.predict(result.model, pd.DataFrame({"plot": "A", "dbh": dbh})))
    assert "were not tested" in text(html, "outcome")
    assert 'id="residuals"' not in html


def test_growth_is_drawn_by_tree_and_its_residuals_are_not_called_hidden():
    tree, age = np.repeat(np.arange(6), 8), np.tile(np.arange(5.0, 45, 5), 6)
    dbh = (30 + 2 * tree) * (1 - np.exp(-0.05 * age)) + np.random.default_rng(1).normal(0, 0.3, 48)
    trees = pd.DataFrame({"tree": tree, "age": age, "dbh": dbh})
    model = dn.fit(trees, dn.Curve("dbh ~ a*(1 - exp(-b*age))", random=[dn.Random("a", by="tree")]))
    html = imputation_report(dn.predict(model, trees.assign(dbh=trees["dbh"].mask(age > 30))))
    assert "12 diameters filled in" in text(html, "outcome")
    assert "Tree 3 6 measured, 2 filled" in text(html, "curves")
    assert text(html, "residuals").startswith("Residuals of the calibrated fit")
    assert "were not tested" in imputation_report(dn.predict(model, trees.drop(columns="dbh")))
