from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import dendrofit as dn
from dendrofit.display import Displayed
from dendrofit.models.wrapping import Wrapping
from dendrofit.reporting.notebook.card import card_of

MARKUP = '<img src=x onerror="alert(1)">'
SAVED = sorted(Path(__file__).parents[1].glob("models/format_1/**/*.json"))


class Cell(HTMLParser):
    """A notebook's output: its tags, its text, and its tables' rows."""

    def __init__(self, result):
        super().__init__()
        self.html, self.tags, self.text, self.rows = result._repr_html_(), set(), "", []
        self.feed(self.html.partition("</style>")[2])

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.rows += [[]] * (tag == "tr")
        self.is_in_table = tag in ("td", "th")

    def handle_data(self, data):
        self.text += f"{data} "
        if data.strip() and self.is_in_table:
            self.rows[-1].append(data)

    def row(self, label):
        return next(row[1:] for row in self.rows if row[0] == label)


@pytest.fixture(scope="module")
def trees():
    trees = dn.example(plots=12).drop(columns="age")
    return trees.assign(species=trees["species"].replace("Picea abies", MARKUP), stand=MARKUP)


@pytest.fixture(scope="module")
def results(trees, tmp_path_factory):
    folder = tmp_path_factory.mktemp("streamed")
    trees.to_csv(folder / "trees.csv", index=False)
    inventory = dn.read(trees.rename(columns={"dbh": MARKUP}), dbh=MARKUP)
    filled, plain = dn.impute(inventory, "naslund"), dn.Curve("meyer")
    folds = {"cv": dn.ByPlot(2), "workers": 1}
    return {
        "inventory": inventory,
        "check": dn.check(inventory),
        "imputation": filled,
        "streamed": dn.predict_file(filled.model.noting(MARKUP), folder / "trees.csv", folder / "filled.csv"),
        "summaries": filled.summaries({"volume": "0.00004*dbh^2*height"}, draws=10),
        "curve": dn.Curve("power", random=[dn.Random(["a", "b"])], covariates={"a": ["species"]}).fit(trees),
        "external": dn.External(Ridge(), folds=2).fit(trees).noting(MARKUP),
        "selected": dn.Select([plain, dn.Curve("power")], **folds).fit(trees).noting(MARKUP),
        "search": dn.search(trees.assign(**{MARKUP: trees["dbh"]}), f"height ~ a*`{MARKUP}`", workers=1),
        "comparison": dn.compare({MARKUP: plain, "undefined": dn.Curve("height ~ a*log(-dbh)")}, trees, **folds),
        "design": dn.design(trees, "naslund", most=1, draws=2, **folds),
        "study": dn.studies.two_layer_search(trees, quick=True, workers=1),
    }


def test_every_kind_of_result_has_a_card_of_its_own(results):
    kinds = [Displayed]
    for kind in kinds:
        kinds += kind.__subclasses__()

    plain = {kind for kind in kinds if card_of.dispatch(kind) is card_of.dispatch(object)}

    assert plain == {Displayed, Wrapping}


def test_results_show_tables_and_notes_and_keep_text_as_text(results):
    cells = {name: Cell(result) for name, result in results.items()}

    for name, cell in cells.items():
        assert cell.tags == {"div", "span", "b", "table", "thead", "tbody", "tr", "th", "td"}, name
        assert all(note in cell.text for note in getattr(results[name], "notes", ())[:8]), name
    for name in cells.keys() - {"curve", "design", "study"}:
        assert MARKUP in cells[name].text, name


def test_only_a_file_is_named_beside_the_title(results):
    assert (card_of(results["streamed"]).subject, card_of(results["imputation"]).subject) == ("trees.csv", "")


@pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)
def test_every_saved_model_displays(path):
    cell = Cell(dn.load(path).noting(MARKUP))

    assert cell.rows
    assert "img" not in cell.tags
    assert MARKUP in cell.text
    assert "nan" not in cell.text.split()


def test_the_figures_shown_are_the_results(results):
    def shown(name, label):
        return [float(x) for x in Cell(results[name]).row(label) if x[0] != "<"]

    curve, scores = results["curve"], results["imputation"].validation
    assert shown("curve", "b")[:2] == pytest.approx(curve.parameters.loc["b", ["estimate", "se"]].tolist(), rel=1e-4)
    assert f"{curve.aic:,.2f}" in Cell(curve).text
    assert shown("comparison", MARKUP) == pytest.approx(
        results["comparison"].leaderboard.iloc[0, :-1].tolist(), abs=1e-3
    )
    assert shown("design", "1") == pytest.approx(results["design"].rmse.loc[1].tolist(), abs=0.01)
    assert Cell(results["imputation"]).row("plot")[2] == f"{scores['rmse']['plot']:.2f}"


def test_a_large_result_gives_a_small_display(results, trees):
    search = results["search"]
    many = replace(search, table=pd.concat([search.table] * 5000), best=search.best.noting(*["long " * 1000] * 50))
    large = dn.read(pd.concat([trees.assign(species="x" * 1000)] * 50))

    cells = Cell(many), Cell(large), Cell(dn.check(large))

    assert max(len(cell.html) for cell in cells) < 15_000
    assert f"12 of {len(many.table):,} rows" in cells[0].text
    assert "more notes" in cells[0].text
    assert f"5 of {len(large):,} rows" in cells[1].text


@pytest.mark.parametrize("table", [pd.DataFrame({"unknown": ["a"]}), pd.DataFrame({"dbh": [10.0], "height": [None]})])
def test_a_nearly_empty_inventory_displays(table):
    assert "Inventory" in Cell(dn.read(table)).text
    assert "Check" in Cell(dn.check(table)).text
